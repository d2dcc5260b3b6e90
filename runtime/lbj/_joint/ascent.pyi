import numpy as np
from numpy.typing import NDArray

from lbj._learners.linear.weights import Weights

class Ascent:
    def __init__(self, weights: Weights, units: NDArray[np.float32] | None) -> None: ...
    def shrink(self, l1: float, l2: float) -> None: ...
