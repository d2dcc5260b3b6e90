"""The step that fits a model's probabilities. It follows training, and is all that a `scores` classifier has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack

from lbjc.builder.steps.parts import Extracted, content_for
from lbjc.builder.steps.plan import plan_step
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
        """Do nothing, since the calibration clauses are evaluated only when the step runs."""

    def ingredients(self) -> tuple[dict[str, str], list[Place]]:
        session, clauses = self._session, self._unit.clauses
        trees: dict[str, object] = {
            "own:`calibrateOn` clause": clauses.calibrate_on,
            "own:`abstain` clause": clauses.abstain,
        }
        trees |= {"own:`deferto` clause": (clauses.defer_to, clauses.within)} if clauses.defer_to else {}
        return session.fingerprints.of(session.program, trees, names=[self._name], with_gold=True)

    def train(
        self,
        ingredients: Mapping[str, str],
        reached: list[Place],
        comes_first: Callable[[Place], bool],
        guiding: object,
    ) -> Work[bytes | None]:
        return self.run(None, ingredients, list(filter(comes_first, reached)))

    def run(
        self,
        model: bytes | None,
        ingredients: Mapping[str, str],
        upstream: list[Place],
        examples: Extracted | None = None,
    ) -> Work[bytes | None]:
        """Calibrate `model`, which was trained on `examples`.

        `model` is None for a `scores` classifier, or if it is stale and this build runs nothing.
        """
        from lbj._tools import calibrated

        session, name, clauses = self._session, self._name, self._unit.clauses
        assert clauses.calibrate_on is not None
        place, own = clauses.calibrate_on.span, {"tool:lbjc": lbjc_identity()}
        if clauses.has_data:
            own["own:model"] = PENDING if model is None else digest(model)
        if examples is not None:
            own["own:examples"] = examples.digest
        step = yield from plan_step(session, name, "calibrate", {**ingredients, **own}, upstream)
        content = yield from content_for(step, examples)

        def make() -> StepResult:
            counting = session.observer.counting
            with session.faults.reported(place, for_example=self._unit.span), ExitStack() as bars:
                found = calibrated(
                    session.core(name),
                    model,
                    examples and content,
                    lambda own: bars.enter_context(counting(f"{name}: calibrate", own)),
                )
            return StepResult(found.model, ", ".join(found.remarks), found.warnings)

        result = yield from step.finish(make)
        for message in result.facts if result else ():
            session.warn(
                Problem.LEARNER_WARNING.at(
                    (clauses.abstain[-1] if clauses.abstain else clauses.defer_to or clauses.calibrate_on).span,
                    message=message,
                )
            )
        return result and result.output
