from array import array

import numpy as np
from numpy.typing import NDArray

from lbj._solving.elimination.graph import Graph

class Summing:
    graph: Graph
    def log_sum(self, fixed: array[int] | None = None) -> float: ...
    def differentiate(
        self,
        scores: NDArray[np.float64],
        fixed: array[int] | None,
        gradient: NDArray[np.float64],
        places: NDArray[np.int64],
    ) -> float: ...
    def log_sum_under(self, scores: NDArray[np.float64]) -> float: ...
    def marginals(self) -> NDArray[np.float64]: ...
    def sample(self, random: np.random.RandomState) -> array[int]: ...
