"""The order of one program's steps. It does not depend on the order of the declarations."""

from __future__ import annotations

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Learned
from lbjc.builder import late_checks
from lbjc.builder.inferences import InferenceSteps
from lbjc.builder.learners import LearnerSteps
from lbjc.builder.session import Session
from lbjc.syntax import nodes


class Schedule:
    def __init__(self, session: Session) -> None:
        program = session.program
        self._session = session
        self._inferences = {
            name: InferenceSteps(session, rules.declaration)
            for name, rules in program.rules.items()
            if isinstance(rules.declaration, nodes.Inference)
        }
        learners = {
            name: LearnerSteps(session, each)
            for name, each in program.classifiers.items()
            if isinstance(each.definition, Learned)
        }
        self._steps: dict[str, LearnerSteps | InferenceSteps] = {**learners, **self._inferences}
        self._ingredients = {
            name: steps.training_ingredients() for name, steps in self._steps.items() if steps.is_trained
        }
        self._under_way: list[str] = []
        self._done: set[str] = set()
        session.ensure = self._ensure

    def run(self) -> None:
        session = self._session
        for steps in self._steps.values():
            steps.check()
        late_checks.check_constructors(session)
        for name in sorted(self._ingredients, key=lambda name: (len(reachable([name], self._upstream)), name)):
            self._ensure(name)
        for steps in self._steps.values():
            steps.test()
        session.workspace.offer_models(session.program)
        late_checks.check_labels(session, [steps.labels_met for steps in self._inferences.values()])

    def _upstream(self, name: str) -> list[str]:
        return [other for program, other in self._ingredients[name][1] if program is self._session.program]

    def _ensure(self, name: str) -> list[str] | None:
        if name in self._under_way:
            return self._under_way
        if name in self._ingredients and name not in self._done:
            program, (ingredients, reached) = self._session.program, self._ingredients[name]
            # A model that needs this one in turn cannot simply come first.
            upstream = [
                place
                for place in reached
                if place[0] is not program or name not in reachable([place[1]], self._upstream)
            ]
            self._under_way.append(name)
            model = self._steps[name].train(ingredients, upstream)
            self._done.add(self._under_way.pop())
            if model is not None:
                self._session.workspace.models[program][name] = model
        return None
