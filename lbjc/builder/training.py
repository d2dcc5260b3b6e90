"""Training and testing the learned classifiers of one running program."""

from __future__ import annotations

import time
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import lbj
from lbj._classifiers import learned, modes
from lbj._errors import brief
from lbj._features.examples import Task
from lbj._models.dataset import Dataset
from lbj._models.model import Model
from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Classifier, Learned, Program
from lbjc.builder.events import Observer, Outcome, Step
from lbjc.builder.faults import Faults
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.syntax.nodes import Clauses

_REASON = "every build starts afresh"


class Trainer:
    def __init__(
        self, program: Program, module: ModuleType, faults: Faults, observer: Observer, outcome: Outcome
    ) -> None:
        self.models: dict[str, bytes] = {}
        self._program, self._module = program, module
        self._faults, self._observer, self._outcome = faults, observer, outcome
        self._clauses = {
            name: classifier.definition.clauses
            for name, classifier in program.classifiers.items()
            if isinstance(classifier.definition, Learned)
        }

    def run(self) -> None:
        for name in self._clauses:
            self._check_learner(name)
        for name in self._training_order():
            self._train_after_its_callees(name, [])
        for name, clauses in self._clauses.items():
            if clauses.test_on is not None:
                self._test(name, clauses)

    def _training_order(self) -> list[str]:
        """Each after those that it mentions. Within a cycle, only running them shows the order."""

        def upstream(name: str) -> int:
            return len(reachable([name], lambda each: self._program.mentions.get(each, ())))

        trained = [name for name, clauses in self._clauses.items() if clauses.train_on is not None]
        return sorted(trained, key=lambda name: (upstream(name), name))

    def _runtime(self, name: str) -> learned.Learned[Any, Any]:
        classifier: learned.Learned[Any, Any] = getattr(self._module, name)
        return classifier

    def _check_learner(self, name: str) -> None:
        learner = self._clauses[name].learner
        with self._faults.reported(learner.span if learner else self._program.classifiers[name].span):
            self._runtime(name)._blank()

    def _train_after_its_callees(self, name: str, waiting: list[str]) -> None:
        while name not in self.models:
            try:
                self._train(self._program.classifiers[name], self._clauses[name])
            except Failure as failure:
                cause = failure.__cause__
                if not isinstance(cause, learned.Untrained):
                    raise
                callee, chain = cause.classifier.name, [*waiting, name]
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
                items = _objects(name, "from", runtime._train_on)
            with self._observer.counting(f"{name}: extract", items) as counted:
                dataset = runtime._extract_all(counted, blank)
        self._finish(name, "extract", started, _summary(dataset))

        started = time.perf_counter()
        place = clauses.learner.span if clauses.learner and len(dataset.examples) else clauses.train_on.span
        with self._faults.reported(place), self._observer.working(f"{name}: train") as progress:
            model = runtime._trained(blank, dataset, rounds, progress)
        self._warn_of_useless_data(classifier, dataset)
        self.models[name] = model.to_bytes()
        # From here on the build uses what an application would load.
        runtime._changed(Model.from_bytes(self.models[name], model.signature, name))
        is_exact = model.signature.task is Task.NUMBER
        self._finish(name, "train", started, type(model.learner).__name__ + ("" if is_exact else f", {rounds} rounds"))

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
                items = _objects(name, "testFrom", runtime._test_on)
            with self._observer.counting(f"{name}: test", items) as counted:
                report = self._outcome.reports[name] = runtime.test(counted)
        self._finish(name, "test", started, f"{report.count:,} examples")

    def _finish(self, name: str, stage: str, started: float, summary: str) -> None:
        step = Step(name, stage, True, _REASON, time.perf_counter() - started, summary)
        self._outcome.steps.append(step)
        self._observer.finished(step)


def _objects(name: str, clause: str, evaluate: Any) -> Iterable[Any]:
    items = evaluate()
    if isinstance(items, str | bytes) or not (hasattr(items, "__iter__") or hasattr(items, "__getitem__")):
        raise lbj.LbjError(
            f"{name}'s `{clause}` clause gives {brief(items)}, but it needs an iterable of objects, "
            "such as read_csv(path)."
        )
    objects: Iterable[Any] = items
    return objects


def _summary(dataset: Dataset) -> str:
    parts = [f"{len(dataset.examples):,} examples", f"{dataset.examples.feature_count:,} features"]
    parts += [f"{len(dataset.labels):,} labels"] if len(dataset.labels) else []
    parts += [f"{dataset.unlabelled:,} unlabelled skipped"] if dataset.unlabelled else []
    return ", ".join(parts)
