"""Learners of one yes-or-no unit."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lbj._features.examples import Examples, Task
from lbj._learners.linear import LinearFit, OnlineLearner

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class BinaryLearner(OnlineLearner):
    """Trains a unit for the second label. The first keeps no weights, so scores are `(0, s)`."""

    _tasks = frozenset({Task.LABEL})
    _most_labels = 2

    @abstractmethod
    def _unit_stepper(self, fit: LinearFit, examples: Examples, first_unit: int) -> Callable[[NDArray[np.int64]], None]:
        """Like `_stepper`, for a unit for each label from `first_unit` on."""

    def _unit_bias(self) -> float:
        return 0

    def _initial_bias(self, label: int) -> float:
        return self._unit_bias() if label else 0

    def _stepper(self, fit: LinearFit, examples: Examples) -> Callable[[NDArray[np.int64]], None]:
        return self._unit_stepper(fit, examples, 1)
