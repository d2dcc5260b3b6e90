import numpy as np
from numpy.typing import NDArray

from lbj._solving.ilp.program import LinearProgram

class Rounder:
    def __init__(self, program: LinearProgram) -> None: ...
    def rounded(
        self, order: NDArray[np.int64], preferred: NDArray[np.uint8], deadline: float
    ) -> NDArray[np.float64] | None: ...
    def improved(self, costs: NDArray[np.float64], deadline: float) -> NDArray[np.float64]: ...
