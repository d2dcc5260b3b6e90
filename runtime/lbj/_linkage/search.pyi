from typing import Any

import numpy as np
from numpy.typing import NDArray

def nearest(
    queries: Any,
    targets: Any,
    weights: NDArray[np.float32],
    norms: NDArray[np.float32],
    k: int,
    budget: int,
    shortlist: int,
) -> NDArray[np.int32]: ...
