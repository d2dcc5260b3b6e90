from array import array
from collections.abc import Sequence

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

class Counters:
    # How many numbers a state has.
    width: int
    def __init__(
        self,
        formulas: Formulas,
        rules: Rules,
        sequence: array[int],
        prices: Sequence[float] = (),
        as_written: bool = False,
    ) -> None: ...
