"""Training and testing the learned classifiers of one running program."""

from __future__ import annotations

import time
from typing import Any

from lbj._classifiers import learned, modes
from lbj._classifiers.stored import Unbuilt
from lbj._features.examples import Task
from lbj._models.dataset import Dataset
from lbj._models.model import Model
from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Classifier, Learned
from lbjc.builder import inferences
from lbjc.builder.session import Session, objects_of
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.syntax.nodes import Clauses, Inference


class Trainer:
    def __init__(self, session: Session) -> None:
        self.models: dict[str, bytes] = {}
        self._session, self._program, self._faults = session, session.program, session.faults
        self._observer = session.observer
        self._clauses = {
            name: classifier.definition.clauses
            for name, classifier in self._program.classifiers.items()
            if isinstance(classifier.definition, Learned)
        }
        declarations = (rules.declaration for rules in self._program.rules.values())
        self._inferences = {each.name.text: each for each in declarations if isinstance(each, Inference)}

    def run(self) -> None:
        for name in self._clauses:
            self._check_learner(name)
        for inference in self._inferences.values():
            inferences.check_clauses(self._session, inference)
        inferences.check_constructors(self._session)
        for name in self._training_order():
            self._train_after_its_callees(name, [])
        for name, clauses in self._clauses.items():
            if clauses.test_on is not None:
                self._test(name, clauses)
        reports = [inferences.test(self._session, each) for each in self._inferences.values() if each.test_on]
        inferences.check_labels(self._session, reports)

    def _training_order(self) -> list[str]:
        """Each after those that it mentions. Within a cycle, only running them shows the order."""

        def upstream(name: str) -> int:
            return len(reachable([name], lambda each: self._program.mentions.get(each, ())))

        trained = [name for name, clauses in self._clauses.items() if clauses.train_on]
        trained += [name for name, inference in self._inferences.items() if inference.train_on]
        return sorted(trained, key=lambda name: (upstream(name), name))

    def _runtime(self, name: str) -> learned.Learned[Any, Any]:
        classifier: learned.Learned[Any, Any] = self._session.value(name)
        return classifier

    def _check_learner(self, name: str) -> None:
        learner = self._clauses[name].learner
        with self._faults.reported(learner.span if learner else self._program.classifiers[name].span):
            self._runtime(name)._blank()
        normalizer = self._clauses[name].normalizer
        if normalizer is not None:
            with self._faults.reported(normalizer.span):
                _ = self._runtime(name)._normalizer

    def _train_after_its_callees(self, name: str, waiting: list[str]) -> None:
        while name not in self.models:
            try:
                if name in self._inferences:
                    self.models[name] = inferences.train(self._session, self._inferences[name])
                else:
                    self._train(self._program.classifiers[name], self._clauses[name])
            except Failure as failure:
                cause = failure.__cause__
                if not isinstance(cause, Unbuilt):
                    raise
                callee, chain = cause.name, [*waiting, name]
                if callee in chain:
                    cycle = " -> ".join([*chain[chain.index(callee) :], callee])
                    first = failure.diagnostics[0]
                    problem = Problem.UNTRAINED_CYCLE.at(first.span, name=callee, cycle=cycle, notes=first.notes)
                    raise Failure(problem) from None
                self._train_after_its_callees(callee, chain)

    def _train(self, classifier: Classifier, clauses: Clauses) -> None:
        assert clauses.train_on is not None
        name, runtime = classifier.name, self._runtime(classifier.name)
        with self._faults.reported(clauses.rounds.span if clauses.rounds else classifier.span):
            rounds = runtime._rounds() if runtime._rounds else learned.DEFAULT_ROUNDS
            learned.check_rounds(name, rounds)

        started = time.perf_counter()
        with self._faults.reported(clauses.train_on.span, for_example=classifier.span):
            blank = runtime._blank()
            with modes.entered(modes.Mode(training=runtime)):
                items = objects_of(name, "from", runtime._train_on)
            with self._observer.counting(f"{name}: extract", items) as counted:
                dataset = runtime._extract_all(counted, blank)
        self._session.finish(name, "extract", started, _summary(dataset))

        started = time.perf_counter()
        place = clauses.learner.span if clauses.learner and len(dataset.examples) else clauses.train_on.span
        with self._faults.reported(place), self._observer.working(f"{name}: train") as progress:
            model = runtime._trained(blank, dataset, rounds, progress)
        self._warn_of_useless_data(classifier, dataset)
        self.models[name] = model.to_bytes()
        # From here on the build uses what an application would load.
        runtime._changed(Model.from_bytes(self.models[name], model.signature, name))
        is_exact = model.signature.task is Task.NUMBER
        self._session.finish(
            name, "train", started, type(model.learner).__name__ + ("" if is_exact else f", {rounds} rounds")
        )

    def _warn_of_useless_data(self, classifier: Classifier, dataset: Dataset) -> None:
        examples = dataset.examples
        if not examples.feature_count:
            self._observer.warn(Problem.NO_FEATURES.at(classifier.span, name=classifier.name))
        ids = examples.labels.ids
        if str(classifier.returns) == Task.LABEL.value and ids.min() == ids.max():
            label = repr(dataset.labels.values[ids[0]])
            self._observer.warn(Problem.ONE_LABEL.at(classifier.span, name=classifier.name, label=label))

    def _test(self, name: str, clauses: Clauses) -> None:
        assert clauses.test_on is not None
        started, runtime = time.perf_counter(), self._runtime(name)
        with self._faults.reported(clauses.test_on.span, for_example=self._program.classifiers[name].span):
            with modes.entered(modes.Mode()):
                items = objects_of(name, "testFrom", runtime._test_on)
            with self._observer.counting(f"{name}: test", items) as counted:
                report = self._session.outcome.reports[name] = runtime.test(counted)
        self._session.finish(name, "test", started, f"{report.count:,} examples")


def _summary(dataset: Dataset) -> str:
    parts = [f"{len(dataset.examples):,} examples", f"{dataset.examples.feature_count:,} features"]
    parts += [f"{len(dataset.labels):,} labels"] if len(dataset.labels) else []
    parts += [f"{dataset.unlabelled:,} unlabelled skipped"] if dataset.unlabelled else []
    return ", ".join(parts)
