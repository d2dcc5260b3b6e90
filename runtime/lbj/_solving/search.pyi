from array import array

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

def search(
    formulas: Formulas, rules: Rules, scored: bool, budget: int, deadline: float, patient_until: float
) -> tuple[array[int] | None, bool]: ...
