from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._solving.elimination.graph import Graph

def tables_of(
    graph: Graph, places: array[int], labels: int, known: dict[Any, Any]
) -> tuple[list[tuple[NDArray[np.float64], NDArray[np.float64]]], list[int]] | None: ...
