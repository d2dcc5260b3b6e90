"""The step that fits a model's probabilities. It follows training, and is all that a `scores` classifier has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack

from lbjc.builder.steps.session import Session, StepResult, Work
from lbjc.builder.tracking.fingerprints import Place
from lbjc.builder.tracking.inputs import digest
from lbjc.builder.tracking.planning import PENDING
from lbjc.builder.tracking.shortcut import lbjc_identity
from lbjc.diagnostics.catalogue import Problem


class CalibrationSteps:
    is_trained = True

    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name, self._unit = session, name, session.program.declarations[name]

    def check(self) -> None:
        """Its clauses are evaluated only when it runs."""

    def ingredients(self) -> tuple[dict[str, str], list[Place]]:
        session, clauses = self._session, self._unit.clauses
        trees = {"own:`calibrateOn` clause": clauses.calibrate_on, "own:`abstain` clause": clauses.abstain}
        return session.fingerprints.of(session.program, trees, names=[self._name], with_gold=True)

    def train(
        self,
        ingredients: Mapping[str, str],
        reached: list[Place],
        comes_first: Callable[[Place], bool],
        guiding: object,
    ) -> Work[bytes | None]:
        return self.run(None, ingredients, list(filter(comes_first, reached)))

    def run(self, model: bytes | None, ingredients: Mapping[str, str], upstream: list[Place]) -> Work[bytes | None]:
        """`model` is what training gave. It is None too if that is stale, and this build runs nothing."""
        from lbj._tools import calibrated

        session, name, clauses = self._session, self._name, self._unit.clauses
        assert clauses.calibrate_on is not None
        place, own = clauses.calibrate_on.span, {"tool:lbjc": lbjc_identity()}
        if clauses.train_on is not None:
            own["own:model"] = PENDING if model is None else digest(model)
        step = yield from session.plan(name, "calibrate", {**ingredients, **own}, upstream)

        def make() -> StepResult:
            counting = session.observer.counting
            with session.faults.reported(place, for_example=self._unit.span), ExitStack() as bars:
                found = calibrated(
                    session.core(name), model, lambda own: bars.enter_context(counting(f"{name}: calibrate", own))
                )
            return StepResult(found.model, ", ".join(found.remarks), found.warnings)

        result = yield from step.finish(make)
        for message in result.facts if result else ():
            session.warn(
                Problem.LEARNER_WARNING.at(clauses.abstain[-1].span if clauses.abstain else place, message=message)
            )
        return result and result.output
