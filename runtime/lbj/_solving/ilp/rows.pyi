from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._logic.clauses import Clauses
from lbj._logic.formulas import Formulas

def with_clauses(clauses: Clauses, formulas: Formulas, program: object) -> dict[str, Any]: ...
def decode(
    formulas: Formulas, choices: NDArray[np.int32], values: NDArray[np.int32], point: NDArray[np.float64]
) -> array[int]: ...
def shortfalls(
    bounds: NDArray[np.int32],
    columns: NDArray[np.int32],
    coefficients: NDArray[np.float64],
    lower: NDArray[np.float64],
    point: NDArray[np.float64],
    tolerance: float,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
