from array import array

from lbj._logic.formulas import Formulas, Rules

def search(
    formulas: Formulas, rules: Rules, scored: bool, budget: int, patience: float
) -> tuple[array[int] | None, bool]: ...
