from array import array

import numpy as np
from numpy.typing import NDArray

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules

def subtract_losses(formulas: Formulas, rules: Rules, scores: NDArray[np.float64]) -> None: ...

class Candidates:
    count: int
    def __init__(self, formulas: Formulas, owners: NDArray[np.int32], count: int) -> None: ...
    @staticmethod
    def of(formulas: Formulas, literals: NDArray[np.int32]) -> Candidates | None: ...

class Pooled:
    gains: NDArray[np.float64]
    base: float
    def __init__(self, candidates: Candidates, scores: NDArray[np.float64], is_sum: bool = False) -> None: ...
    def assignment(self, chosen: NDArray[np.bool_], kept: array[int] | None = None) -> array[int]: ...
    def marginals(self, chances: NDArray[np.float64]) -> NDArray[np.float64]: ...
