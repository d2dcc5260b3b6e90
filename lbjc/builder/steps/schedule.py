"""The order of one program's steps. It does not depend on the order of the declarations.

A declaration's steps are a generator, which pauses whenever it has handed work to a worker. So independent ones
can take turns in this process while their work runs side by side.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Learned
from lbjc.builder.steps import late_checks
from lbjc.builder.steps.calibration import CalibrationSteps
from lbjc.builder.steps.classifiers import ClassifierSteps
from lbjc.builder.steps.session import Session, Work
from lbjc.builder.steps.tables import TableSteps
from lbjc.builder.steps.testing import tests_of
from lbjc.builder.steps.training import Steps
from lbjc.syntax import nodes


def steps_of(session: Session) -> dict[str, Steps | TableSteps | CalibrationSteps]:
    steps: dict[str, Steps | TableSteps | CalibrationSteps] = {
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
        if unit.clauses.calibrate_on is not None and unit.clauses.train_on is None:
            steps[name] = CalibrationSteps(session, name)
    return steps


class Schedule:
    def __init__(self, session: Session) -> None:
        self._session, self._steps = session, steps_of(session)
        self._ingredients = {name: steps.ingredients() for name, steps in self._steps.items() if steps.is_trained}
        self._needs = {name: set(reachable(self._upstream(name), self._upstream)) for name in self._ingredients}
        self._trainings = {name: self._driven(self._training(name)) for name in self._ingredients}
        self._under_way: list[str] = []

    def run(self) -> None:
        session = self._session
        for steps in self._steps.values():
            steps.check()
        late_checks.check_constructors(session)
        late_checks.check_params(session)
        order = sorted(self._needs, key=lambda name: (len(self._needs[name] | {name}), name))
        while waiting := [name for name in order if name in self._trainings]:
            ready = [name for name in waiting if not self._needs[name] & self._trainings.keys() - {name}]
            self._side_by_side([self._turns(name) for name in ready or waiting[:1]])
        self._side_by_side([self._driven(test.run()) for test in tests_of(session).values()])
        session.workspace.offer_models(session.program)
        late_checks.check_labels(session)

    def _side_by_side(self, runs: list[Iterator[None]]) -> None:
        """Only a few at a time, since each holds its examples."""
        workers, remaining = self._session.workers, iter(runs)
        size = 1 if workers.pool is None else 2 * workers.size
        self._session.has_company = min(size, len(runs)) > 1
        while batch := list(itertools.islice(remaining, size)):
            _exhaust(itertools.zip_longest(*batch))

    def _upstream(self, name: str) -> list[str]:
        return [other for program, other in self._ingredients[name][1] if program is self._session.program]

    def _training(self, name: str) -> Work[None]:
        program = self._session.program

        def comes_first(place: tuple[object, str]) -> bool:
            # A model that needs this one in turn cannot simply come first.
            return place[0] is not program or (place[1] != name and name not in self._needs[place[1]])

        model = yield from self._steps[name].train(*self._ingredients[name], comes_first)
        if model is not None:
            self._session.workspace.models[program][name] = model

    def _driven(self, work: Work[None]) -> Iterator[None]:
        """Provide each model that it asks for, and pause when it does."""
        answer = None
        with contextlib.suppress(StopIteration):
            while True:
                if (needed := work.send(answer)) is None:
                    yield
                answer = None if needed is None else self._provide(needed)

    def _turns(self, name: str) -> Iterator[None]:
        """Another declaration that needs it may finish it between two turns."""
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


def _exhaust(run: Iterable[object]) -> None:
    for _ in run:
        pass
