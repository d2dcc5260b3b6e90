from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Flags: TypeAlias = NDArray[np.bool_]
_Indexes: TypeAlias = NDArray[np.int32]

def check_ends(count: int, firsts: _Indexes, seconds: _Indexes) -> None: ...
def components(count: int, firsts: _Indexes, seconds: _Indexes, kept: _Flags | None = None) -> _Indexes: ...
def path_cuts(
    count: int, firsts: _Indexes, seconds: _Indexes, point: NDArray[np.float64], is_target: _Flags
) -> tuple[_Indexes, _Indexes, _Indexes, _Indexes]: ...

class Adjacency:
    count: int
    def __init__(
        self, count: int, firsts: _Indexes, seconds: _Indexes, kept: _Flags | None = None, is_directed: bool = False
    ) -> None: ...
    def reached(self, source: int) -> _Flags: ...
    def lists(self) -> list[list[tuple[int, int]]]: ...
