"""The one step of a `table`."""

from __future__ import annotations

from collections.abc import Mapping

from lbj._tools import Mode, entered, outside_call
from lbjc.builder.steps.plan import plan_step
from lbjc.builder.steps.session import Session, StepResult, Work
from lbjc.builder.steps.training import TRAINING_VERSION, ComesFirst
from lbjc.builder.tracking.fingerprints import Place
from lbjc.syntax import nodes


class TableSteps:
    is_trained = True

    def __init__(self, session: Session, table: nodes.Table) -> None:
        self._session, self._name, self._value = session, table.name.text, table.code

    def check(self) -> None:
        """It has no clauses."""

    def ingredients(self) -> tuple[dict[str, str], list[Place]]:
        return self._session.fingerprints.of(self._session.program, {"own:expression": self._value})

    def train(
        self, ingredients: Mapping[str, str], reached: list[Place], comes_first: ComesFirst, guiding: object
    ) -> Work[bytes | None]:
        ingredients = {**ingredients, "tool:lbjc's training": str(TRAINING_VERSION)}
        step = yield from plan_step(self._session, self._name, "compute", ingredients, filter(comes_first, reached))
        step.delegate()
        yield None
        result = yield from step.finish(self.make)
        return result and result.output

    def make(self) -> StepResult:
        with self._session.faults.reported(self._value.span), entered(Mode()):
            contents = outside_call(self._session.core(self._name).computed)
            return StepResult(contents.to_bytes(), f"{len(contents.entries):,} entries")
