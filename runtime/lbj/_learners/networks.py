"""Learners that train one binary unit for each label, against the rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lbj._errors import TrainingError, brief
from lbj._features.examples import Examples, Task
from lbj._learners.linear import LinearFit, OnlineLearner
from lbj._learners.perceptrons import SparseAveragedPerceptron
from lbj._learners.units import BinaryLearner

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class _Network(OnlineLearner):
    base: BinaryLearner = field(default_factory=SparseAveragedPerceptron)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.base, BinaryLearner):
            raise TrainingError(
                f"{type(self).__name__}'s base must be a binary learner, such as "
                f"SparseAveragedPerceptron(), not {brief(self.base)}."
            )
        # The units share one order, which either learner may have been told about.
        object.__setattr__(self, "shuffle", self.shuffle and self.base.shuffle)
        object.__setattr__(self, "seed", self.seed or self.base.seed)

    def _initial_bias(self, label: int) -> float:
        return self.base._unit_bias()

    def _stepper(self, fit: LinearFit, examples: Examples) -> Callable[[NDArray[np.int64]], None]:
        return self.base._unit_stepper(fit, examples, 0)


@dataclass(frozen=True)
class SparseNetworkLearner(_Network):
    """One `base` unit for each label. Predicts the label whose unit scores highest."""

    _tasks = frozenset({Task.LABEL})


@dataclass(frozen=True)
class MultiLabelLearner(_Network):
    """One `base` unit for each label. Predicts every label whose unit scores above zero."""

    _tasks = frozenset({Task.LABEL_SET})
