"""Cutting examples into folds, and the interval around the folds' mean score."""

from __future__ import annotations

import math
import numbers
import statistics
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lbj._errors import TrainingError, brief
from lbj._parameters import is_count
from lbj._records import record
from lbj._training.pruning import check_word


@record
class Validation:
    folds: int
    split: str = "random"
    alpha: float = 0.05

    def __post_init__(self) -> None:
        if not is_count(self.folds, 2):
            raise TrainingError(f"`cval` takes a whole number of folds, 2 or more, not {brief(self.folds)}.")
        check_word("cval", self.split, ("random", "sequential", "kth", "manual"))
        if not isinstance(self.alpha, numbers.Real) or not 0 < self.alpha < 1:
            raise TrainingError(f"`alpha` is a probability between 0 and 1, such as 0.05, not {brief(self.alpha)}.")

    def assign(self, count: int, marks: Sequence[int], unit_starts: Sequence[int] = ()) -> NDArray[np.int64]:
        """Each example's fold. The examples of a unit stay together, if there are enough units."""
        if self.folds > count:
            raise TrainingError(f"`cval` asks for {self.folds:,} folds, but there are only {count:,} examples.")
        if self.split == "manual":
            starts = sorted({0, *marks} - {count})
            if len(starts) != self.folds:
                raise TrainingError(
                    f"`cval` asks for {self.folds} folds, but the reader gave {len(starts)}. "
                    "Have it yield lbj.FOLD between them."
                )
            return np.repeat(np.arange(self.folds), np.diff([*starts, count]))
        starts = sorted({0, *unit_starts} - {count})
        sizes = np.diff([*starts, count]) if len(starts) >= self.folds else np.ones(count, np.int64)
        places = np.random.RandomState(0).permutation(len(sizes)) if self.split == "random" else np.arange(len(sizes))
        return np.repeat(places % self.folds if self.split == "kth" else places * self.folds // len(sizes), sizes)

    def half_width(self, scores: Sequence[float]) -> float:
        """The half-width of the Student-t interval around the mean."""
        return _t_quantile(1 - self.alpha, len(scores) - 1) * statistics.stdev(scores) / math.sqrt(len(scores))


def _t_quantile(mass: float, freedom: int) -> float:
    """The t that has this much of the distribution between -t and t. SciPy is too much to install for it."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, freedom) < mass else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """The finite series for whole degrees of freedom, where `angle` is `atan(t / sqrt(freedom))`."""
    is_odd, total = freedom % 2, 0.0
    term = math.cos(angle) if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= (power + 1) / (power + 2) * math.cos(angle) ** 2
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total
