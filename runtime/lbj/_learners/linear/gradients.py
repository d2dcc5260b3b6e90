"""Gradient descent, on a number or on a unit for each label."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from lbj._errors import TrainingError
from lbj._features.examples import Task
from lbj._learners.linear import unit_rules
from lbj._learners.linear.units import UnitLearner
from lbj._parameters import check_among, check_flag, check_number


@dataclass(frozen=True)
class _Descent(UnitLearner):
    learning_rate: float = 0.1
    loss: str | None = None

    tasks = frozenset(Task)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "learning_rate", above=0)
        check_among(self, "loss", [*unit_rules.LOSSES, None])

    def _loss_for(self, task: Task) -> str:
        if task is Task.NUMBER and self.loss not in (None, "squared"):
            raise TrainingError(f'{type(self).__name__} learns a number with loss="squared", not {self.loss!r}.')
        return self.loss or ("squared" if task is Task.NUMBER else "hinge")


@dataclass(frozen=True)
class StochasticGradientDescent(_Descent):
    """`w -= learning_rate * gradient`. The loss is by default "hinge" for labels, and "squared" for a number."""

    _: KW_ONLY
    average: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag(self, "average")

    def _rule(self, task: Task) -> unit_rules.Rule:
        return unit_rules.Gradient(self.learning_rate, self._loss_for(task), self.average)


class AdaGrad(_Descent):
    """Divides each weight's step by the root of the sum of its squared gradients (Duchi and others, 2011)."""

    keeps_tally = True

    def _rule(self, task: Task) -> unit_rules.Rule:
        return unit_rules.AdaptiveGradient(self.learning_rate, self._loss_for(task), False)
