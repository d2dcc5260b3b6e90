from array import array

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

def is_lone_distinct(formulas: Formulas, rules: Rules) -> bool: ...
def best(formulas: Formulas, deadline: float) -> tuple[array[int] | None, bool]: ...
