"""Extracted examples, as the learners take them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Task(Enum):
    """What a learner predicts. The values are the return types that ask for it."""

    LABEL = "discrete"
    LABEL_SET = "discrete%"
    NUMBER = "real"


@dataclass(frozen=True)
class Rows:
    """A CSR matrix: row `i` has `ids[bounds[i]:bounds[i + 1]]`, ascending."""

    bounds: NDArray[np.int64]
    ids: NDArray[np.int32]
    strengths: NDArray[np.float32] | None = None  # None when all are 1

    def __len__(self) -> int:
        return len(self.bounds) - 1


@dataclass(frozen=True)
class Examples:
    """Feature rows, with a row of label indexes or a number for each."""

    features: Rows
    feature_count: int
    labels: Rows
    label_count: int
    numbers: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.features)
