"""The steps of a learned classifier: extract, train and test."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lbj._classifiers import learned, modes
from lbj._features.examples import Task
from lbj._learners import library
from lbj._models.dataset import Dataset, check_label_count
from lbjc.analysis.program import Classifier, Learned
from lbjc.builder.fingerprints import Place, plain_text
from lbjc.builder.inputs import digest
from lbjc.builder.planning import PENDING
from lbjc.builder.session import Made, Session, objects_of
from lbjc.builder.shortcut import lbjc_identity
from lbjc.diagnostics.catalogue import Problem

# Raise these when the same spec and data would give other examples, or the same examples another model.
EXTRACTION_VERSION = 1
TRAINING_VERSION = 1


class LearnerSteps:
    def __init__(self, session: Session, classifier: Classifier) -> None:
        assert isinstance(classifier.definition, Learned)
        self._session, self._classifier, self._name = session, classifier, classifier.name
        self._features, self._clauses = classifier.definition.features, classifier.definition.clauses
        self._dataset: Dataset | None = None
        self.is_trained = self._clauses.train_on is not None

    @property
    def _runtime(self) -> learned.Learned[Any, Any]:
        # Asked for each time, since the module may have been imported afresh.
        classifier: learned.Learned[Any, Any] = self._session.value(self._name)
        return classifier

    def check(self) -> None:
        """Find faults in the clauses before anything is trained."""
        faults, clauses, runtime = self._session.faults, self._clauses, self._runtime
        with faults.reported(clauses.learner.span if clauses.learner else self._classifier.span):
            self._learner = library.describe(runtime._blank().learner)
        with faults.reported(clauses.normalizer.span if clauses.normalizer else self._classifier.span):
            _ = runtime._normalizer
        with faults.reported(clauses.rounds.span if clauses.rounds else self._classifier.span):
            self._rounds = runtime._rounds() if runtime._rounds else learned.DEFAULT_ROUNDS
            learned.check_rounds(self._name, self._rounds)
        with faults.reported(clauses.depends.span if clauses.depends else self._classifier.span):
            self._depends = self._dependencies(runtime._depends()) if runtime._depends else {}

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

    def train(self, ingredients: Mapping[str, str], upstream: Iterable[Place]) -> bytes | None:
        session = self._session
        extraction = {**ingredients, **self._depends, "tool:lbjc's extraction": str(EXTRACTION_VERSION)}
        examples = session.step(self._name, "extract", extraction, upstream, self._extract)
        if examples is not None:
            self._warn(*examples.facts)
        training = {
            "own:examples": PENDING if examples is None else examples.digest,
            "own:labels": repr(self._classifier.returns),
            "own:learner": json.dumps(self._learner),
            "own:rounds": str(self._rounds),
            "tool:lbjc's training": str(TRAINING_VERSION),
        }
        model = session.step(self._name, "train", training | self._depends, [], lambda: self._train(examples))
        self._dataset = None
        return model and model.output

    def _extract(self) -> Made:
        assert self._clauses.train_on is not None
        session, runtime = self._session, self._runtime
        with session.faults.reported(self._clauses.train_on.span, for_example=self._classifier.span):
            with modes.entered(modes.Mode(training=runtime)):
                items = objects_of(self._name, "from", runtime._train_on)
            with session.observer.counting(f"{self._name}: extract", items) as counted:
                dataset = self._dataset = runtime._extract_all(counted, runtime._blank())
            learned.check_has_examples(self._name, dataset)
        ids = dataset.examples.labels.ids
        has_one_label = runtime._task is Task.LABEL and ids.min() == ids.max()
        facts = [dataset.examples.feature_count, repr(dataset.labels.values[ids[0]]) if has_one_label else None]
        return Made(dataset.to_bytes(), _summary(dataset), facts)

    def _warn(self, feature_count: int, only_label: str | None) -> None:
        if not feature_count:
            self._session.warn(Problem.NO_FEATURES.at(self._classifier.span, name=self._name))
        if only_label is not None:
            self._session.warn(Problem.ONE_LABEL.at(self._classifier.span, name=self._name, label=only_label))

    def _train(self, examples: Made | None) -> Made:
        assert examples is not None
        session, runtime = self._session, self._runtime
        place = self._clauses.learner.span if self._clauses.learner else self._classifier.span
        with session.faults.reported(place), session.observer.working(f"{self._name}: train") as progress:
            dataset, blank = self._dataset or Dataset.from_bytes(examples.output), runtime._blank()
            check_label_count(self._name, blank.learner, dataset.labels)
            model = runtime._trained(blank, dataset, self._rounds, progress)
        rounds = "" if runtime._task is Task.NUMBER else f", {self._rounds} rounds"
        return Made(model.to_bytes(), type(model.learner).__name__ + rounds)

    def test(self) -> None:
        session, classifier = self._session, self._classifier
        if self._clauses.test_on is None:
            return
        trees = {"own:`testFrom` clause": self._clauses.test_on, "own:labels": classifier.labeler}
        ingredients, upstream = session.fingerprints.of(session.program, trees, names=[self._name])
        tested = session.step(
            self._name, "test", ingredients | self._depends | {"tool:lbjc": lbjc_identity()}, upstream, self._test
        )
        if tested is not None:
            session.outcome.reports.append(tested.output.decode("utf-8", "surrogatepass"))
            session.outcome.metrics[self._name] = tested.facts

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
