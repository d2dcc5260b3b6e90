"""Learners that train each label's unit against the rest, apart from the others."""

from __future__ import annotations

import functools
from abc import abstractmethod
from dataclasses import dataclass

from lbj._features.examples import Examples, Task
from lbj._learners.linear import LinearFit, OnlineLearner, Stepper
from lbj._learners.unit_rules import Rule


@dataclass(frozen=True)
class UnitLearner(OnlineLearner):
    @abstractmethod
    def _rule(self, task: Task) -> Rule: ...

    def _unit_stepper(self, fit: LinearFit, examples: Examples, first_unit: int) -> Stepper:
        """Like `_stepper`, for a unit for each label from `first_unit` on."""
        rule = self._rule(examples.vocabulary.task)
        return functools.partial(rule.take_steps, fit.weights, fit.tally, examples, first_unit)

    def _unit_bias(self) -> float:
        return 0

    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper:
        return self._unit_stepper(fit, examples, 0)


class BinaryLearner(UnitLearner):
    """Trains a unit for the second label. The first keeps no weights, so scores are `(0, s)`."""

    _tasks = frozenset({Task.LABEL})
    _most_labels = 2

    def _initial_bias(self, label: int) -> float:
        return self._unit_bias() if label else 0

    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper:
        return self._unit_stepper(fit, examples, 1)
