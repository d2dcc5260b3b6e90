"""What a solver returns."""

from __future__ import annotations

import math
from array import array
from typing import NamedTuple


class Answer(NamedTuple):
    """The best assignment found, or None. When proved, it is optimal, or there is none."""

    assignment: array[int] | None
    is_proved: bool
    method: str
    # Unless it is proved, the most by which another assignment can beat it, as far as the method knows.
    gap: float = math.inf
    # The method may have taken two costs for equal if they differ by less than this share.
    resolution: float = 1e-12
