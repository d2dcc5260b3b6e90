"""Winnow (Littlestone, 1988)."""

from __future__ import annotations

from dataclasses import dataclass

from lbj._features.examples import Examples, Task
from lbj._learners.linear import unit_rules
from lbj._learners.linear.fit import LinearFit, Stepper
from lbj._learners.linear.units import BinaryLearner
from lbj._parameters import bad_parameter, check_number


@dataclass(frozen=True)
class SparseWinnow(BinaryLearner):
    """For two labels: a mistake multiplies each weight by `promotion` or `demotion` to the power of its strength."""

    promotion: float = 2.0
    demotion: float = 0.5
    threshold: float = 16.0
    thickness: float = 0.0
    initial_weight: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "promotion", above=1)
        for name in ("demotion", "threshold", "initial_weight"):
            check_number(self, name, above=0)
        check_number(self, "thickness", least=0)
        if self.demotion >= 1:
            raise bad_parameter(self, "demotion", "less than 1")

    def _rule(self, task: Task) -> unit_rules.Rule:
        return unit_rules.Winnow(self.promotion, self.demotion, self.thickness)

    def unit_bias(self) -> float:
        return -self.threshold

    def unit_stepper(self, fit: LinearFit, examples: Examples, first_unit: int) -> Stepper:
        unit_rules.Winnow.start(fit.weights, examples, first_unit, self.initial_weight)
        return super().unit_stepper(fit, examples, first_unit)
