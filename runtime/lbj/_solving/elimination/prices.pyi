from array import array

import numpy as np
from numpy.typing import NDArray

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules
from lbj._solving.elimination.plan import Elimination

class Pricing:
    rules: Rules
    priced: list[int]
    prices: NDArray[np.float64]
    known: array[int] | None
    largest_payment: float
    def __init__(self, formulas: Formulas, kept: Rules, left_out: Rules) -> None: ...
    def settle(self, plan: Elimination, most_steps: int, deadline: float) -> None: ...
