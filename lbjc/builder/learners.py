"""The steps of a learned classifier: extract, tune, prune, train and test."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from lbj._classifiers import learned, modes
from lbj._features.examples import Task
from lbj._learners import library, recipes
from lbj._metrics import measures
from lbj._models.dataset import Dataset, check_label_count
from lbj._models.labels import Labels
from lbjc.analysis.program import Classifier, Learned
from lbjc.builder.fingerprints import Place, plain_text
from lbjc.builder.inputs import digest
from lbjc.builder.planning import PENDING
from lbjc.builder.session import Made, Session, objects_of
from lbjc.builder.shortcut import lbjc_identity
from lbjc.builder.trials import ClassifierTrials
from lbjc.builder.tuning import Recipe, Tuning, distinct, identities
from lbjc.diagnostics.catalogue import Problem
from lbjc.syntax.python import Code
from lbjc.training import tasks
from lbjc.training.folds import Validation
from lbjc.training.pruning import Pruning
from lbjc.training.workers import Job

# Raise these when the same spec and data would give other examples, or the same examples another model.
EXTRACTION_VERSION = 2
TRAINING_VERSION = 2


def training_version() -> dict[str, str]:
    return {"tool:lbjc's training": str(TRAINING_VERSION)}


class LearnerSteps:
    def __init__(self, session: Session, classifier: Classifier) -> None:
        assert isinstance(classifier.definition, Learned)
        self._session, self._classifier, self._name = session, classifier, classifier.name
        self._features, self._clauses = classifier.definition.features, classifier.definition.clauses
        self._learner_place = self._clauses.learner.span if self._clauses.learner else classifier.span
        self.is_trained, self.is_tested = self._clauses.train_on is not None, self._clauses.test_on is not None
        self.makers = {"extract": self._extract, "test": self._test}

    @property
    def _runtime(self) -> learned.Learned[Any, Any]:
        # Asked for each time, since the module may have been imported afresh.
        classifier: learned.Learned[Any, Any] = self._session.value(self._name)
        return classifier

    def _faults_at(self, clause: Code | None) -> AbstractContextManager[None]:
        return self._session.faults.reported(clause.span if clause else self._classifier.span)

    def check(self) -> None:
        """Find faults in the clauses before anything is trained."""
        clauses, runtime = self._clauses, self._runtime
        identity = identities(self._session, clauses)
        with self._faults_at(clauses.learner):
            grid = recipes.grid(self._settings)
            found = [Recipe(point, learner, identity(learner, point), *rest) for point, (learner, *rest) in grid]
        self._recipes = distinct(found)
        with self._faults_at(clauses.normalizer):
            _ = runtime._normalizer
        with self._faults_at(clauses.metric):
            _ = runtime._metric
        with self._faults_at(clauses.folds):
            self._validation = Validation(**runtime._validation()) if runtime._validation else None
        with self._faults_at(clauses.depends):
            self._depends = self._dependencies(runtime._depends()) if runtime._depends else {}

    def _settings(self) -> tuple[Any, Any, Any]:
        """The learner, the rounds and the pruning."""
        clauses, runtime = self._clauses, self._runtime
        with self._faults_at(clauses.learner):
            learner = runtime._chosen_learner()
        with self._faults_at(clauses.rounds):
            rounds = runtime._rounds() if runtime._rounds else learned.DEFAULT_ROUNDS
            learned.check_rounds(self._name, rounds)
        with self._faults_at(next(iter(clauses.prune), None)):
            pruning = Pruning(*runtime._prune()) if runtime._prune else None
            if pruning is not None:
                pruning.check(runtime._task)
        return learner, int(rounds) if learner._takes_rounds else 1, pruning

    def _dependencies(self, value: object) -> dict[str, str]:
        inputs = self._session.workspace.inputs
        found = {"own:`depends` value": digest(plain_text(value, inputs.folder) or repr(value))}
        for each in value if isinstance(value, list | tuple | set | frozenset) else [value]:
            if isinstance(each, Path) or (isinstance(each, str) and each and os.path.exists(each)):  # noqa: PTH110 (never raises)
                found |= inputs.tree(Path(each))
        return found

    def training_ingredients(self) -> tuple[dict[str, str], list[Place]]:
        classifier = self._classifier
        trees: Mapping[str, object] = {
            "own:features": (self._features, classifier.parameter.name.text),
            "own:labels": (classifier.labeler, classifier.returns),
            "own:`from` clause": self._clauses.train_on,
        }
        return self._session.fingerprints.of(self._session.program, trees)

    def train(
        self, ingredients: Mapping[str, str], reached: list[Place], comes_first: Callable[[Place], bool]
    ) -> Generator[None, None, bytes | None]:
        session = self._session
        extraction = {**ingredients, **self._depends, "tool:lbjc's extraction": str(EXTRACTION_VERSION)}
        if any(recipe.learner._reads_firsts for recipe in self._recipes):
            extraction["own:first features"] = "kept"
        step = session.plan(self._name, "extract", extraction, filter(comes_first, reached)).delegated()
        yield
        examples = step.finish(self._extract)
        if examples is not None:
            self._check_examples(*examples.facts)
        recipe = self._tune(examples, comes_first) if self._clauses.is_validated else self._recipes[0]
        if self._clauses.prune:
            examples = self._prune(examples, recipe)
        return (yield from self._train(examples, recipe))

    def _extract(self) -> Made:
        assert self._clauses.train_on is not None
        session, runtime = self._session, self._runtime
        with session.faults.reported(self._clauses.train_on.span, for_example=self._classifier.span):
            with modes.entered(modes.Mode(training=runtime)):
                items = objects_of(self._name, "from", runtime._train_on)
            with session.observer.counting(f"{self._name}: extract", items) as counted:
                dataset = runtime._extract_all(counted, None, [recipe.learner for recipe in self._recipes])
            learned.check_has_examples(self._name, dataset)
        ids = dataset.examples.labels.ids
        has_one_label = runtime._task is Task.LABEL and ids.min() == ids.max()
        only_label = repr(dataset.labels.values[ids[0]]) if has_one_label else None
        facts = [dataset.examples.feature_count, only_label, dataset.labels.values]
        return Made(dataset.to_bytes(), _summary(dataset), facts)

    def _check_examples(self, feature_count: int, only_label: str | None, labels: list[Any]) -> None:
        if not feature_count:
            self._session.warn(Problem.NO_FEATURES.at(self._classifier.span, name=self._name))
        if only_label is not None:
            self._session.warn(Problem.ONE_LABEL.at(self._classifier.span, name=self._name, label=only_label))
        with self._faults_at(self._clauses.learner):
            for recipe in self._recipes:
                check_label_count(self._name, recipe.learner, Labels(labels))

    def _made_from(self, examples: Made | None) -> dict[str, str]:
        own = {"own:examples": examples.digest if examples else PENDING, "own:labels": repr(self._classifier.returns)}
        return own | self._depends | training_version()

    def _tune(self, examples: Made | None, comes_first: Callable[[Place], bool]) -> Recipe | None:
        session, clauses, classifier = self._session, self._clauses, self._classifier
        trees = {
            "own:`tuneOn` clause": clauses.tune_on or clauses.train_on,
            "own:metric": clauses.metric,
            "own:labeler": classifier.labeler,
        }
        ingredients, reached = session.fingerprints.of(session.program, trees, names=[self._name])

        def metric() -> measures.Metric:
            return self._runtime._metric or measures.DEFAULTS[self._runtime._task]

        def trials() -> ClassifierTrials:
            assert examples is not None
            self._check_available(self._recipes)
            return ClassifierTrials(
                session, self._runtime, classifier.span, clauses, examples.output, self._validation, metric()
            )

        tuning = Tuning(session, self._name, self._learner_place, self._recipes, self._validation, metric())
        return tuning.best(ingredients | self._made_from(examples), filter(comes_first, reached), trials)

    def _check_available(self, chosen: list[Recipe]) -> None:
        with self._faults_at(self._clauses.learner):
            for recipe in chosen:
                recipe.learner._check_available()

    def _prune(self, examples: Made | None, recipe: Recipe | None) -> Made | None:
        def make() -> Made:
            assert examples and recipe and recipe.pruning
            dataset, before = tasks.pruned(examples.output, recipe.pruning)
            kept = dataset.examples.feature_count
            return Made(dataset.to_bytes(), f"{kept:,} of {before:,} features kept", before > 0 == kept)

        ingredients = self._made_from(examples) | {"own:pruning": str(recipe.pruning) if recipe else PENDING}
        pruned = self._session.plan(self._name, "prune", ingredients).finish(make, runs_users_code=False)
        if pruned is not None and pruned.facts:
            self._session.warn(Problem.ALL_PRUNED.at(self._clauses.prune[-1].span, name=self._name))
        return pruned

    def _train(self, examples: Made | None, recipe: Recipe | None) -> Generator[None, None, bytes | None]:
        session = self._session
        is_built_in = recipe is not None and library.is_whole(library.describe(recipe.learner))
        # Only a learner that the spec must make again needs to know its point.
        point = {} if is_built_in or recipe is None else recipe.point
        settings = {
            "own:learner": recipe and recipe.identity + repr(point),
            "own:rounds": recipe and str(recipe.rounds),
        }
        step = session.plan(
            self._name, "train", self._made_from(examples) | {k: v or PENDING for k, v in settings.items()}
        )

        def start() -> Job[tuple[bytes, list[str]]]:
            assert examples and recipe
            self._check_available([recipe])
            task = tasks.Training(
                self._runtime._signature, self._runtime._learner_at(recipe.point), point, recipe.rounds
            )
            return session.job(task, examples.output, is_alone=True)

        early = start() if step.will_run and session.has_company else None
        yield

        def make() -> Made:
            assert recipe is not None
            with session.observer.working(f"{self._name}: train") as progress:
                model, told = session.result(early or start(), self._learner_place, progress)
            return Made(model, str(dataclasses.replace(recipe, pruning=None)), told)

        made = step.finish(make, runs_users_code=not is_built_in)
        for message in made.facts if made else ():
            session.warn(Problem.LEARNER_WARNING.at(self._learner_place, message=message))
        return made and made.output

    def test(self) -> Iterator[None]:
        session, clauses = self._session, self._clauses
        trees = {
            "own:`testFrom` clause": clauses.test_on,
            "own:labels": self._classifier.labeler,
            "own:metric": clauses.metric,
        }
        ingredients, upstream = session.fingerprints.of(session.program, trees, names=[self._name])
        ingredients |= self._depends | {"tool:lbjc": lbjc_identity()}
        step = session.plan(self._name, "test", ingredients, upstream).delegated()
        yield
        if (tested := step.finish(self._test)) is not None:
            session.outcome.reports.append(tested.output.decode("utf-8", "surrogatepass"))
            session.outcome.add_metrics({self._name: tested.facts})

    def _test(self) -> Made:
        assert self._clauses.test_on is not None
        session, runtime = self._session, self._runtime
        with session.faults.reported(self._clauses.test_on.span, for_example=self._classifier.span):
            with modes.entered(modes.Mode()):
                items = objects_of(self._name, "testFrom", runtime._test_on)
            with session.observer.counting(f"{self._name}: test", items) as counted:
                report = runtime.test(counted)
        return Made(str(report).encode("utf-8", "surrogatepass"), f"{report.count:,} examples", dict(report.metrics))


def _summary(dataset: Dataset) -> str:
    parts = [f"{len(dataset.examples):,} examples", f"{dataset.examples.feature_count:,} features"]
    parts += [f"{len(dataset.labels):,} labels"] if len(dataset.labels) else []
    parts += [f"{dataset.unlabelled:,} unlabelled skipped"] if dataset.unlabelled else []
    return ", ".join(parts)
