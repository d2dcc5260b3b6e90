"""The perceptrons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from lbj._features.balance import rates_of
from lbj._features.examples import Examples, Task
from lbj._learners.base import Progress
from lbj._learners.linear import kernels, unit_rules
from lbj._learners.linear.centring import centred
from lbj._learners.linear.fit import LinearFit, OnlineLearner, Stepper
from lbj._learners.linear.units import BinaryLearner
from lbj._parameters import check_flag, check_number


@dataclass(frozen=True)
class MulticlassPerceptron(OnlineLearner):
    """Promotes the gold label and demotes its best rival, unless gold wins by the margin.

    `margin` is counted in updates: at 1, gold must lead by what one update adds to its score. So
    one value suits few features and many. With `rescale`, a feature's unit does not matter.
    """

    learning_rate: float = 0.1
    margin: float = 2.0
    _: KW_ONLY
    average: bool = True
    rescale: bool = True

    tasks = frozenset({Task.LABEL})

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "learning_rate", above=0)
        check_number(self, "margin", least=0)
        check_flag(self, "average")
        check_flag(self, "rescale")

    def train_fit(
        self, fit: LinearFit, examples: Examples, rounds: Sequence[int], progress: Progress
    ) -> Iterator[LinearFit]:
        def train(moved: Examples) -> Iterator[LinearFit]:
            return OnlineLearner.train_fit(self, fit, moved, rounds, progress)

        return centred(fit, examples, train) if self.rescale else train(examples)

    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper:
        rates = rates_of(examples, fit.scales.rates(examples)) if self.rescale else None
        return lambda order: kernels.multiclass_perceptron(
            fit.weights, examples, order, rates, self.learning_rate, self.margin, self.average
        )


@dataclass(frozen=True)
class SparsePerceptron(BinaryLearner):
    """For two labels: `w += learning_rate y x` whenever `y (w.x + b - threshold) <= thickness`."""

    learning_rate: float = 0.1
    threshold: float = 0.0
    thickness: float = 0.0

    _averaged: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "learning_rate", above=0)
        check_number(self, "threshold")
        check_number(self, "thickness", least=0)

    def unit_bias(self) -> float:
        # With the threshold inside the bias, every learner decides at a score of zero.
        return -self.threshold

    def _rule(self, task: Task) -> unit_rules.Rule:
        return unit_rules.Perceptron(self.learning_rate, self.thickness, self._averaged)


class SparseAveragedPerceptron(SparsePerceptron):
    """A `SparsePerceptron` that predicts with the mean of all its weight vectors."""

    _averaged: ClassVar[bool] = True
