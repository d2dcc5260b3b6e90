"""Learners that train one binary unit for each label, against the rest."""

from __future__ import annotations

from dataclasses import dataclass

from lbj._features.examples import Examples, Task
from lbj._learners.linear.fit import LinearFit, OnlineLearner, Stepper
from lbj._learners.linear.perceptrons import SparseAveragedPerceptron
from lbj._learners.linear.units import UnitLearner
from lbj._parameters import bad_parameter

_PERCEPTRON = SparseAveragedPerceptron()


@dataclass(frozen=True)
class _Network(OnlineLearner):
    base: UnitLearner = _PERCEPTRON

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.base, UnitLearner):
            raise bad_parameter(self, "base", "a binary learner, such as SparseAveragedPerceptron()")
        # The units share one order, which either learner may have been told about.
        object.__setattr__(self, "shuffle", self.shuffle and self.base.shuffle)
        object.__setattr__(self, "seed", self.seed or self.base.seed)

    @property
    def keeps_tally(self) -> bool:  # type: ignore[override]
        return self.base.keeps_tally

    def initial_bias(self, label: int) -> float:
        return self.base.unit_bias()

    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper:
        return self.base.unit_stepper(fit, examples, 0)


class SparseNetworkLearner(_Network):
    """One `base` unit for each label. Predicts the label whose unit scores highest."""

    tasks = frozenset({Task.LABEL})


class MultiLabelLearner(_Network):
    """One `base` unit for each label. Predicts every label whose unit scores above zero."""

    tasks = frozenset({Task.LABEL_SET})
