from array import array

from lbj._logic.factors import Factors
from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

def search(formulas: Formulas, rules: Rules, factors: Factors, width: int) -> array[int] | None: ...
