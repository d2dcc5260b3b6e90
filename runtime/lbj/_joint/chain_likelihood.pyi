from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lbj._joint.ascent import Ascent
from lbj._joint.rounds import Columns, Trainee

class ChainLikelihood:
    rate: float
    def __init__(
        self,
        trainee: Trainee,
        columns: Columns,
        own_ascent: Ascent,
        factor_ascent: Ascent,
        shapes: Mapping[int, tuple[NDArray[np.float64], NDArray[np.int32]]],
        tables: NDArray[np.float64],
        pieces: NDArray[np.int64],
        golds: NDArray[np.int32],
        smallest: float,
    ) -> None: ...
    def take_steps(self, pieces: NDArray[np.int64]) -> None: ...
