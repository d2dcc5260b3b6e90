from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._global_constraints.graphs import Adjacency

_Indexes: TypeAlias = NDArray[np.int32]
_Numbers: TypeAlias = NDArray[np.float64]

def best_arcs(
    count: int, firsts: _Indexes, seconds: _Indexes, gains: _Numbers, avoids_root: bool
) -> _Indexes | None: ...
def sum_over_trees(
    count: int, firsts: _Indexes, seconds: _Indexes, gains: _Numbers, most: float
) -> tuple[float, _Numbers, float]: ...
def random_arcs(by_second: Adjacency, gains: _Numbers, seed: int) -> _Indexes | None: ...
