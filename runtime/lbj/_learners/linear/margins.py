"""Learners whose step is the least change that gives a margin."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass

from lbj._features.balance import rates_of
from lbj._features.examples import Examples, Task
from lbj._learners.linear import kernels, unit_rules
from lbj._learners.linear.fit import LinearFit, OnlineLearner, Stepper
from lbj._learners.linear.units import BinaryLearner
from lbj._parameters import check_flag, check_number


@dataclass(frozen=True)
class PassiveAggressive(BinaryLearner):
    """For two labels: steps to a margin of 1, or by at most `aggressiveness` (PA-I of Crammer and others, 2006)."""

    aggressiveness: float | None = None
    _: KW_ONLY
    average: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.aggressiveness is not None:
            check_number(self, "aggressiveness", above=0)
        check_flag(self, "average")

    def _rule(self, task: Task) -> unit_rules.Rule:
        return unit_rules.SmallestStep(1, self.aggressiveness or math.inf, self.average)


@dataclass(frozen=True)
class _MIRA(OnlineLearner):
    margin: float = 1.0
    _: KW_ONLY
    average: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "margin", above=0)
        check_flag(self, "average")


@dataclass(frozen=True)
class BinaryMIRA(_MIRA, BinaryLearner):
    """For two labels: steps to the margin, by at most 1 (Crammer and Singer, 2003)."""

    def _rule(self, task: Task) -> unit_rules.Rule:
        return unit_rules.SmallestStep(self.margin, 1, self.average)


class SparseMIRA(_MIRA):
    """Steps until gold leads every rival by the margin, promoting it by at most 1 (Crammer and Singer, 2003)."""

    tasks = frozenset({Task.LABEL})

    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper:
        rates = rates_of(examples)
        return lambda order: kernels.mira(fit.weights, examples, order, rates, self.margin, self.average)


@dataclass(frozen=True)
class SparseConfidenceWeighted(BinaryLearner):
    """For two labels: keeps a variance for each weight, and moves the unsure ones most (Dredze and others, 2008)."""

    confidence: float = 2.0
    initial_variance: float = 1.0

    keeps_tally = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "confidence", above=0)
        check_number(self, "initial_variance", above=0)

    def _rule(self, task: Task) -> unit_rules.Rule:
        return unit_rules.ConfidenceWeighted(self.confidence, self.initial_variance)
