from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lbj._global_constraints.graphs import Adjacency

def move_nodes(graph: Adjacency, gains: NDArray[np.float64], owners: NDArray[np.int32]) -> bool: ...

class Gibbs:
    def __init__(
        self,
        graph: Adjacency,
        gains: NDArray[np.float64],
        owners: NDArray[np.int32],
        groups: Sequence[NDArray[np.intp]],
        seed: int,
    ) -> None: ...
    def sweep(self) -> NDArray[np.int32]: ...
