from array import array
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from lbj._logic.rules import Rules
from lbj._solving.elimination.graph import Graph
from lbj._solving.summing.base import Summing

class TooLarge(Exception): ...

class Trellis(Summing):
    def __init__(
        self,
        graph: Graph,
        sequence: array[int],
        measured: Sequence[int],
        meters: Sequence[Rules],
        limit: int,
        thin: Callable[[NDArray[np.float64]], NDArray[np.float64]] | None = None,
    ) -> None: ...
