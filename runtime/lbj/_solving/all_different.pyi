from array import array

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

def is_stated(formulas: Formulas, rules: Rules) -> bool: ...
def best(formulas: Formulas) -> array[int] | None: ...
