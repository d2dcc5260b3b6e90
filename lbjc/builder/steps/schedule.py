"""The order of one program's steps. It does not depend on the order of the declarations.

A declaration's steps are a generator, which pauses whenever it has handed work to a worker. So independent ones
can take turns in this process while their work runs side by side.
"""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Learned
from lbjc.builder.events import Outcome
from lbjc.builder.steps import late_checks
from lbjc.builder.steps.calibration import CalibrationSteps
from lbjc.builder.steps.classifiers import ClassifierSteps
from lbjc.builder.steps.guidance import GuideStep, guide_ingredients
from lbjc.builder.steps.session import Session, Work
from lbjc.builder.steps.tables import TableSteps
from lbjc.builder.steps.testing import tests_of
from lbjc.builder.steps.training import Steps
from lbjc.builder.tracking.fingerprints import Place
from lbjc.syntax import nodes


def steps_of(session: Session) -> dict[str, Steps[Any] | TableSteps | CalibrationSteps]:
    steps: dict[str, Steps[Any] | TableSteps | CalibrationSteps] = {
        name: TableSteps(session, each) for name, each in session.program.tables.items()
    }
    for name, classifier in session.program.classifiers.items():
        if isinstance(classifier.definition, Learned):
            steps[name] = ClassifierSteps(session, classifier)
    for name, rules in session.program.rules.items():
        if isinstance(rules.declaration, nodes.Inference):
            # A spec with no inference need not load all that solves them.
            from lbjc.builder.steps.inferences import InferenceSteps

            steps[name] = InferenceSteps(session, rules.declaration)
    for name, unit in session.program.declarations.items():
        if unit.clauses.calibrate_on is not None and not unit.clauses.has_data:
            steps[name] = CalibrationSteps(session, name)
    return steps


class Schedule:
    def __init__(self, session: Session) -> None:
        self._session, self._steps = session, steps_of(session)
        self._ingredients = {name: steps.ingredients() for name, steps in self._steps.items() if steps.is_trained}
        self._needs = {name: set(reachable(self._upstream(name), self._upstream)) for name in self._ingredients}
        guided = (name for name, unit in session.program.declarations.items() if unit.clauses.unlabelled is not None)
        self._guides = {name: guide_ingredients(session, name) for name in guided}
        self._trainings = {name: self._driven(self._training(name)) for name in self._ingredients}
        self._under_way: list[str] = []

    def run(self) -> None:
        session = self._session
        for steps in self._steps.values():
            steps.check()
        late_checks.check_constructors(session)
        late_checks.check_params(session)
        order = self._in_order(self._needs)
        while waiting := [name for name in order if name in self._trainings]:
            ready = [name for name in waiting if not self._needs[name] & self._trainings.keys() - {name}]
            self._take_turns([self._turns(name) for name in ready or waiting[:1]])
        self._take_turns([self._driven(test.run()) for test in tests_of(session).values()])
        session.workspace.offer_models(session.program)
        late_checks.check_labels(session)

    def _take_turns(self, runs: list[Iterator[None]]) -> None:
        """Let the runs take turns, only a few at a time, since each holds its examples in memory."""
        workers, remaining = self._session.workers, iter(runs)
        size = 1 if workers.pool is None else 2 * workers.size
        self._session.runs_beside_others = min(size, len(runs)) > 1
        while batch := list(itertools.islice(remaining, size)):
            _exhaust(itertools.zip_longest(*batch))

    def _own(self, places: Iterable[Place]) -> list[str]:
        return [name for program, name in places if program is self._session.program]

    def _upstream(self, name: str) -> list[str]:
        return self._own(self._ingredients[name][1])

    def _upstream_with_guide(self, name: str) -> list[str]:
        return self._upstream(name) + self._own(self._guides[name][1] if name in self._guides else ())

    def _in_order(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: (len(self._needs[name] | {name}), name))

    def _comes_first(self, name: str, place: Place) -> bool:
        """Whether the model at `place` can be trained before `name`. It cannot if it needs `name` in turn."""
        return place[0] is not self._session.program or (place[1] != name and name not in self._needs[place[1]])

    def _training(self, name: str) -> Work[None]:
        comes_first, guiding = partial(self._comes_first, name), partial(self._guiding, name)
        model = yield from self._steps[name].train(*self._ingredients[name], comes_first, guiding)
        if model is not None:
            self._session.workspace.models[self._session.program][name] = model

    def _guiding(self, name: str, first: bytes | None, step: GuideStep) -> Work[bytes | None]:
        """A model that the guide needs may need this one in turn. It gets a first version, from labelled data alone.

        Those versions are seen only here. The final ones are trained afterwards, as any model that needs this one is.
        """
        ingredients, reached = self._guides[name]
        needed = {*reachable(self._own(reached), self._upstream)} - {name}
        is_done = {each for each in self._needs[name] if name not in self._needs[each]}
        loop = {each for each in needed - is_done if name in reachable([each], self._upstream_with_guide)}
        for each in self._in_order(needed - loop):
            yield each
        workspace = self._session.workspace
        models = workspace.models[self._session.program]
        finals = {each: models.pop(each) for each in loop & models.keys()}
        try:
            _keep(models, name, first)
            for each in self._in_order(loop):
                _keep(models, each, self._run_without_pausing(name, self._first_version(each, name, loop)))
            models.pop(name, None)
            return self._run_without_pausing(name, step(ingredients, reached))
        finally:
            for each in loop | {name}:
                _keep(models, each, finals.get(each))
            workspace.start_step(runs_users_code=False)

    def _first_version(self, name: str, guided: str, loop: set[str]) -> Work[bytes | None]:
        session = copy.copy(self._session)
        session.outcome, session.runs_beside_others = Outcome(steps=session.outcome.steps), False
        session.outcome.warnings = self._session.outcome.warnings
        # If it needs no other first version, these are the very steps that its final model starts with.
        session.on_behalf_of = guided if self._needs[name] & (loop | {guided}) - {name} else None
        steps = steps_of(session)[name]
        steps.check()
        return steps.train(*self._ingredients[name], partial(self._comes_first, name), None)

    def _run_without_pausing(self, guided: str, work: Work[bytes | None]) -> bytes | None:
        """Run `work` to its end without pausing, so that no other step can see a first version of a model."""
        answer, models = None, self._session.workspace.models[self._session.program]
        while True:
            try:
                needed = work.send(answer)
            except StopIteration as finished:
                model: bytes | None = finished.value
                return model
            if needed is None or needed in models or needed not in self._ingredients:
                answer = None
            elif guided in reachable([needed], self._upstream_with_guide):
                answer = [needed, guided]
            else:
                answer = self._provide(needed)

    def _driven(self, work: Work[None]) -> Iterator[None]:
        """Run `work`, training each model that it asks for, and pause whenever it does."""
        answer = None
        with contextlib.suppress(StopIteration):
            while True:
                if (needed := work.send(answer)) is None:
                    yield
                answer = None if needed is None else self._provide(needed)

    def _turns(self, name: str) -> Iterator[None]:
        """Advance a declaration's training one turn at a time.

        Another that needs its model may finish it between turns.
        """
        while name in self._trainings:
            self._under_way.append(name)
            if next(self._trainings[name], _FINISHED) is _FINISHED:
                del self._trainings[name]
            self._under_way.pop()
            yield

    def _provide(self, name: str) -> list[str] | None:
        if name in self._under_way:
            return self._under_way
        _exhaust(self._turns(name))
        return None


_FINISHED = object()


def _keep(models: dict[str, bytes], name: str, model: bytes | None) -> None:
    if model is None:
        models.pop(name, None)
    else:
        models[name] = model


def _exhaust(run: Iterable[object]) -> None:
    for _ in run:
        pass
