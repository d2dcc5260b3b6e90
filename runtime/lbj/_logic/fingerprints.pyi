from lbj._logic.clauses import Clauses
from lbj._logic.factors import Factors
from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

def fingerprint(formulas: Formulas, rules: Rules, factors: Factors, clauses: Clauses) -> int: ...
