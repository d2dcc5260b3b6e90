import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Rows

def loss(
    rows: Rows,
    golds: NDArray[np.int32],
    weights: NDArray[np.float64],
    table: NDArray[np.float64],
    gradient: NDArray[np.float64],
) -> float: ...
