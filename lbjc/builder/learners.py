"""The steps of a learned classifier: extract, tune, prune and train."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lbj._classifiers import learned
from lbj._classifiers.dataset import Dataset, check_label_count
from lbj._classifiers.normalizers import Shift, layers_of
from lbj._errors import LbjError
from lbj._features.examples import Task
from lbj._features.labels import Labels
from lbj._learners import library
from lbj._metrics import measures
from lbj._packages import modes
from lbjc.analysis.program import Classifier, Learned
from lbjc.builder import late_checks
from lbjc.builder.fingerprints import Place
from lbjc.builder.grid import Recipe
from lbjc.builder.inputs import digest
from lbjc.builder.planning import PENDING
from lbjc.builder.session import Made, Session
from lbjc.builder.sources import objects_of
from lbjc.builder.steps import ComesFirst, Steps, Training
from lbjc.builder.trials import ClassifierTrials
from lbjc.builder.tuning import Tuning
from lbjc.diagnostics.catalogue import Problem
from lbjc.training import tasks


class LearnerSteps(Steps):
    def __init__(self, session: Session, classifier: Classifier) -> None:
        assert isinstance(classifier.definition, Learned)
        super().__init__(session, classifier.name, classifier.span, classifier.clauses)
        self._classifier, self._features = classifier, classifier.definition.features

    def training_ingredients(self) -> tuple[dict[str, str], list[Place]]:
        classifier = self._classifier
        trees: Mapping[str, object] = {
            "own:features": (self._features, classifier.parameter.name.text),
            "own:labels": (classifier.labeler, classifier.returns),
            "own:`from` clause": self._clauses.train_on,
        }
        return self._session.fingerprints.of(self._session.program, trees)

    def train(self, ingredients: Mapping[str, str], reached: list[Place], comes_first: ComesFirst) -> Training:
        if any(recipe.learner.reads_firsts for recipe in self._recipes):
            ingredients = {**ingredients, "own:first features": "kept"}
        examples = yield from self._extracted(ingredients, filter(comes_first, reached))
        if examples is not None:
            self._check_examples(*examples.facts)
        recipe = self._tune(examples, comes_first) if self._clauses.is_validated else self._recipes[0]
        if self._clauses.prune:
            examples = self._prune(examples, recipe)
        is_built_in = recipe is not None and library.is_built_in(recipe.learner)
        # Only a learner or a normalizer that the spec must make again needs to know its point.
        keeps_point = not is_built_in or (recipe is not None and recipe.normalizer is not None)
        return (
            yield from self._trained(examples, recipe, self._task, is_built_in=is_built_in, keeps_point=keeps_point)
        )

    def make(self) -> Made:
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
        self._session.labels[self._name] = labels
        if not feature_count:
            self._session.warn(Problem.NO_FEATURES.at(self._classifier.span, name=self._name))
        if only_label is not None:
            self._session.warn(Problem.ONE_LABEL.at(self._classifier.span, name=self._name, label=only_label))
        with self._faults_at(self._clauses.learner):
            for recipe in self._recipes:
                check_label_count(self._name, recipe.learner, Labels(labels))
        if self._classifier.returns.values is None:
            late_checks.check_odd_labels(self._session, self._name, self._classifier.span, labels)
        self._check_shifts(labels)
        known = set(Labels(labels).by_text)
        for label in sorted(getattr(self._runtime._metric, "ignored", known) - known):
            assert self._clauses.metric is not None
            late_checks.warn_of_label(self._session, self._clauses.metric.span, self._name, label, known)

    def _check_shifts(self, labels: list[Any]) -> None:
        if self._clauses.normalizer is None or self._recipes[0].learner.adds_labels:
            return
        with self._faults_at(self._clauses.normalizer):
            for layer in layers_of(self._runtime._make_normalizer()):
                if isinstance(layer, Shift) and len(layer.amounts) != len(labels):
                    raise LbjError(f"Shift needs an amount for each of {', '.join(map(repr, labels))}, in that order.")

    def _made_from(self, examples: Made | None) -> dict[str, str]:
        return super()._made_from(examples) | {"own:labels": repr(self._classifier.returns)}

    def _tune(self, examples: Made | None, comes_first: ComesFirst) -> Recipe | None:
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
            with self._faults_at(clauses.learner):
                for recipe in self._recipes:
                    recipe.learner.check_available()
            return ClassifierTrials(
                session,
                self._runtime,
                classifier.span,
                clauses,
                examples.output,
                self._validation,
                metric(),
                self._recipes,
            )

        tuning = Tuning(session, self._name, self._learner_place, self._recipes, self._validation, metric())
        return tuning.best(ingredients | self._made_from(examples), filter(comes_first, reached), trials)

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

    def _task(self, recipe: Recipe) -> tasks.Training:
        recipe.learner.check_available()
        is_built_in = library.is_built_in(recipe.learner)
        # The spec's own class has been defined afresh since the recipe was made.
        learner = recipe.learner if is_built_in else self._runtime._learner_at(recipe.point)
        code = None if is_built_in else digest(repr(recipe.run))
        return tasks.Training(self._runtime._signature, learner, recipe.point, recipe.rounds, code)


def _summary(dataset: Dataset) -> str:
    parts = [f"{len(dataset.examples):,} examples", f"{dataset.examples.feature_count:,} features"]
    parts += [f"{len(dataset.labels):,} labels"] if len(dataset.labels) else []
    parts += [f"{dataset.unlabelled:,} unlabelled skipped"] if dataset.unlabelled else []
    return ", ".join(parts)
