"""Learners that train each label's unit against the rest, apart from the others."""

from __future__ import annotations

import functools
from abc import abstractmethod
from dataclasses import dataclass

from lbj._features.balance import rates_of
from lbj._features.examples import Examples, Task
from lbj._learners.linear.fit import LinearFit, OnlineLearner, Stepper
from lbj._learners.linear.unit_rules import Rule


@dataclass(frozen=True)
class UnitLearner(OnlineLearner):
    @abstractmethod
    def _rule(self, task: Task) -> Rule: ...

    def unit_stepper(self, fit: LinearFit, examples: Examples, first_unit: int) -> Stepper:
        """Like `_stepper`, for a unit for each label from `first_unit` on."""
        rule = self._rule(examples.vocabulary.task)
        return functools.partial(rule.take_steps, fit.weights, fit.tally, examples, first_unit, rates_of(examples))

    def unit_bias(self) -> float:
        return 0

    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper:
        return self.unit_stepper(fit, examples, 0)


class BinaryLearner(UnitLearner):
    """Trains a unit for the second label. The first keeps no weights, so scores are `(0, s)`."""

    tasks = frozenset({Task.LABEL})
    most_labels = 2

    def initial_bias(self, label: int) -> float:
        return self.unit_bias() if label else 0

    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper:
        return self.unit_stepper(fit, examples, 1)
