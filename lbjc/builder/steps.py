"""What the steps of a learned classifier and of an inference have in common."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from lbjc.builder.fingerprints import Place, dependencies
from lbjc.builder.grid import Recipe, distinct, grid_of, identities
from lbjc.builder.planning import PENDING
from lbjc.builder.session import Made, Session
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.training.folds import Validation
from lbjc.training.workers import Job, Work

# Raise these when the same spec and data would give other examples, or the same examples another model.
EXTRACTION_VERSION = 4
TRAINING_VERSION = 3

# Whether a model can be trained before this declaration's.
ComesFirst: TypeAlias = Callable[[Place], bool]
# Pauses whenever it has handed work to a worker, and ends with the model.
Training: TypeAlias = Generator[None, None, bytes | None]


class Steps(ABC):
    def __init__(self, session: Session, name: str, place: Span, clauses: nodes.Clauses) -> None:
        self._session, self._name, self._place, self._clauses = session, name, place, clauses
        self._learner_place = clauses.learner.span if clauses.learner else place
        self.is_trained = clauses.train_on is not None

    @abstractmethod
    def training_ingredients(self) -> tuple[dict[str, str], list[Place]]: ...

    @abstractmethod
    def train(self, ingredients: Mapping[str, str], reached: list[Place], comes_first: ComesFirst) -> Training: ...

    @abstractmethod
    def make(self) -> Made:
        """Extract the examples. Another process may be asked to."""

    @property
    def _runtime(self) -> Any:
        # Asked for each time, since the module may have been imported afresh.
        return self._session.value(self._name)

    def _faults_at(self, clause: Code | None) -> AbstractContextManager[None]:
        return self._session.faults.reported(clause.span if clause else self._place)

    def check(self) -> None:
        """Find faults in the clauses before anything is trained."""
        clauses, runtime = self._clauses, self._runtime
        places = {**vars(clauses), "prune": next(iter(clauses.prune), None)}
        grid = grid_of(runtime, identities(self._session, clauses), lambda name: self._faults_at(places.get(name)))
        self._recipes = distinct(grid)
        with self._faults_at(clauses.metric):
            _ = runtime._metric
        with self._faults_at(clauses.folds):
            self._validation = Validation(**runtime._validation()) if runtime._validation else None
        with self._faults_at(clauses.depends):
            self._depends = dependencies(self._session.workspace.inputs, runtime._depends()) if runtime._depends else {}

    def _extracted(
        self, ingredients: Mapping[str, str], upstream: Iterable[Place]
    ) -> Generator[None, None, Made | None]:
        ingredients = {**ingredients, **self._depends, "tool:lbjc's extraction": str(EXTRACTION_VERSION)}
        step = self._session.plan(self._name, "extract", ingredients, upstream).delegated()
        yield
        return step.finish(self.make)

    def _made_from(self, examples: Made | None) -> dict[str, str]:
        own = {"own:examples": examples.digest if examples else PENDING, "tool:lbjc's training": str(TRAINING_VERSION)}
        return own | self._depends

    def _trained(
        self,
        examples: Made | None,
        recipe: Recipe | None,
        task: Callable[[Recipe], Work[tuple[bytes, list[str], list[str]]]],
        *,
        is_built_in: bool,
        keeps_point: bool,
    ) -> Training:
        """The task gives the model, more to say of it, and the learner's warnings."""
        session, settings = self._session, dict.fromkeys(["own:learner", "own:rounds"], PENDING)
        if recipe is not None:
            recipe = dataclasses.replace(recipe, pruning=None, point=recipe.point if keeps_point else {})
            settings = {"own:learner": repr([recipe.run, recipe.point]), "own:rounds": str(recipe.rounds)}
        step = session.plan(self._name, "train", self._made_from(examples) | settings)

        def start() -> Job[tuple[bytes, list[str], list[str]]]:
            assert examples is not None and recipe is not None
            with self._faults_at(self._clauses.learner):
                return session.job(task(recipe), examples.output, is_alone=True)

        def make() -> Made:
            with session.observer.working(f"{self._name}: train") as progress:
                model, remarks, told = session.result(early or start(), self._learner_place, progress)
            return Made(model, ", ".join(filter(None, [str(recipe), *remarks])) or "nothing to set", told)

        early = start() if step.will_run and session.has_company else None
        yield
        made = step.finish(make, runs_users_code=not is_built_in)
        for message in made.facts if made else ():
            session.warn(Problem.LEARNER_WARNING.at(self._learner_place, message=message))
        return made and made.output
