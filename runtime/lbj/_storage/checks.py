"""Checking what a model file holds before the kernels, which check no bounds, are given it."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST = sys.float_info.max


def checked(
    stored: Any, name: str, dtype: type, *shape: int | None, least: float = -_LARGEST, most: float = _LARGEST
) -> NDArray[Any]:
    """The array or the number `stored[name]`. None in the shape allows any length."""
    array = np.asarray(stored[name])
    is_shaped = array.ndim == len(shape) and all(b in (a, None) for a, b in zip(array.shape, shape, strict=True))
    if array.dtype != dtype or not is_shaped:
        raise ValueError(f"its `{name}` has the wrong type or shape")
    if array.size and not least <= float(array.min()) <= float(array.max()) <= most:
        raise ValueError(f"its `{name}` is out of range")
    return array
