import numpy as np
from numpy.typing import NDArray

from lbj._global_constraints.graphs import Adjacency

def assign(
    graph: Adjacency, gains: NDArray[np.float64], required: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[np.float64]] | None: ...

class Worm:
    def __init__(
        self,
        graph: Adjacency,
        gains: NDArray[np.float64],
        required: NDArray[np.bool_],
        prices: NDArray[np.float64],
        start: NDArray[np.int32],
        seed: int,
    ) -> None: ...
    def sweep(self) -> NDArray[np.int32]: ...
    def chances(self) -> NDArray[np.float64]: ...
