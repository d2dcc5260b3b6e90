"""The one step of a `table`."""

from __future__ import annotations

from collections.abc import Mapping

from lbj._packages import modes
from lbjc.builder.fingerprints import Place
from lbjc.builder.session import Made, Session
from lbjc.builder.steps import TRAINING_VERSION, ComesFirst, Training
from lbjc.syntax import nodes


class TableSteps:
    is_trained = True

    def __init__(self, session: Session, table: nodes.Table) -> None:
        self._session, self._name, self._value = session, table.name.text, table.code

    def check(self) -> None:
        """It has no clauses."""

    def training_ingredients(self) -> tuple[dict[str, str], list[Place]]:
        return self._session.fingerprints.of(self._session.program, {"own:expression": self._value})

    def train(self, ingredients: Mapping[str, str], reached: list[Place], comes_first: ComesFirst) -> Training:
        ingredients = {**ingredients, "tool:lbjc's training": str(TRAINING_VERSION)}
        step = self._session.plan(self._name, "compute", ingredients, filter(comes_first, reached)).delegated()
        yield
        made = step.finish(self.make)
        return made and made.output

    def make(self) -> Made:
        with self._session.faults.reported(self._value.span), modes.entered(modes.Mode()):
            contents = self._session.value(self._name)._computed()
            return Made(contents.to_bytes(), f"{len(contents.entries):,} entries")
