"""The `test` step of a classifier or an inference."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from lbj._inference.audit import StatementCounts, in_words, statement_table
from lbj._packages import modes
from lbjc.analysis.program import Classifier, Program
from lbjc.builder.fingerprints import dependencies
from lbjc.builder.inferences import statement_number
from lbjc.builder.late_checks import check_computed_labels
from lbjc.builder.session import Made, Session
from lbjc.builder.shortcut import lbjc_identity
from lbjc.builder.sources import objects_of
from lbjc.diagnostics.catalogue import Problem
from lbjc.syntax.python import Code


def tests_of(session: Session) -> dict[str, Test]:
    program = session.program
    return {
        name: (_ClassifierTest if name in program.classifiers else _InferenceTest)(session, name, clause)
        for name, clause in tested(program).items()
    }


def tested(program: Program) -> dict[str, Code]:
    """The declarations that have a `testFrom` clause, with it."""
    return {name: unit.test_on for name, unit in program.declarations.items() if unit.test_on is not None}


class Test(ABC):
    def __init__(self, session: Session, name: str, clause: Code) -> None:
        self._session, self._name, self._clause = session, name, clause
        self._unit = session.program.declarations[name]

    @abstractmethod
    def _measure(self, runtime: Any, objects: Iterable[Any]) -> Made: ...

    @abstractmethod
    def _tell(self, text: str, facts: Any) -> None: ...

    def run(self) -> Iterator[None]:
        """Pauses once it may have handed its work to a worker."""
        session, unit = self._session, self._unit
        trees = {"own:`testFrom` clause": self._clause, "own:metric": unit.clauses.metric}
        # A plain classifier's score does not depend on the gold values of those that it calls.
        is_plain = isinstance(unit, Classifier) and unit.labeler is not None
        ingredients, upstream = session.fingerprints.of(
            session.program,
            {**trees, "own:labels": getattr(unit, "labeler", None)},
            names=[self._name],
            with_gold=not is_plain,
        )
        if unit.clauses.depends is not None:
            with session.faults.reported(unit.clauses.depends.span):
                ingredients |= dependencies(session.workspace.inputs, session.value(self._name)._depends())
        step = session.plan(self._name, "test", ingredients | {"tool:lbjc": lbjc_identity()}, upstream).delegated()
        yield
        if (made := step.finish(self.make)) is not None:
            self._tell(made.output.decode("utf-8", "surrogatepass"), made.facts)

    def make(self) -> Made:
        session, runtime = self._session, self._session.value(self._name)
        with session.faults.reported(self._clause.span, for_example=self._unit.span):
            with modes.entered(modes.Mode()):
                objects = objects_of(self._name, "testFrom", runtime._test_on)
            with session.observer.counting(f"{self._name}: test", objects) as counted:
                return self._measure(runtime, counted)


class _ClassifierTest(Test):
    def _measure(self, runtime: Any, objects: Iterable[Any]) -> Made:
        report = runtime.test(objects)
        return Made(str(report).encode("utf-8", "surrogatepass"), f"{report.count:,} examples", dict(report.metrics))

    def _tell(self, text: str, facts: Any) -> None:
        self._session.outcome.reports.append(text)
        self._session.outcome.add_metrics({self._name: facts})


class _InferenceTest(Test):
    def _measure(self, runtime: Any, objects: Iterable[Any]) -> Made:
        report = runtime.test(objects)
        facts = {
            "metrics": report._metrics(),
            "statements": [(statement_number(runtime, each), dataclasses.asdict(each)) for each in report.statements],
            "labels": {each: sorted(labels) for each, labels in report._labels_met.items()},
            "strangers": {
                each: sorted(labels - report._labels_met[each]) for each, labels in report._strangers.items()
            },
            "conflict": report._first_conflict,
            "infeasible": report.infeasible,
            "count": report.count,
        }
        text = str(dataclasses.replace(report, statements=[]))
        summary = f"{report.count:,} heads, solved by {in_words(report.methods)}"
        return Made(text.encode("utf-8", "surrogatepass"), summary, facts)

    def _tell(self, text: str, facts: Any) -> None:
        session, name = self._session, self._name
        statements = session.value(name)._statements()
        counts = [StatementCounts(**stored) for _, stored in facts["statements"]]
        for each, (number, _) in zip(counts, facts["statements"], strict=True):
            if number is not None:
                each.line, each.text = statements[number].line, statements[number].text
        counts.sort(key=lambda each: (each.file, each.line))
        session.outcome.reports.append("\n".join([text, *statement_table(counts)]))
        session.outcome.add_metrics(facts["metrics"])
        session.outcome.statements[name] = [dataclasses.asdict(each) for each in counts]
        met = session.labels_met[name]
        met |= facts["labels"]
        check_computed_labels(session, self._unit.span, facts["strangers"], met)
        if facts["conflict"] is not None:
            notes = [line.strip() for line in facts["conflict"].split("\n")]
            figures = {"heads": facts["infeasible"], "total": facts["count"]}
            session.warn(Problem.INFEASIBLE_HEADS.at(self._clause.span, name=name, notes=notes, **figures))
