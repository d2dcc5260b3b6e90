from typing import Any

import numpy as np
from numpy.typing import NDArray

def instruction_set() -> str: ...

class Chain:
    places: list[tuple[NDArray[np.float64], NDArray[np.float64]]]
    def __init__(
        self,
        places: list[tuple[NDArray[np.float64], NDArray[np.float64]]],
        sharpness: float,
        repeated: int,
        made: dict[int, Any],
    ) -> None: ...
    @property
    def repeated(self) -> int: ...
    def stretched(self, length: int) -> list[tuple[NDArray[np.float64], NDArray[np.float64]]]: ...
