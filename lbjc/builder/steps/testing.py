"""The `test` step of a classifier or an inference."""

from __future__ import annotations

import dataclasses
import itertools
import pickle
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from lbj import Report
from lbj._tools import (
    Digests,
    LearnedCore,
    Mode,
    Parts,
    Tested,
    brief,
    entered,
    is_candidate,
    shared_count,
    supplied,
    text_of,
)
from lbjc.analysis.program import Classifier, Constrained, Program
from lbjc.builder.figures import figures_of
from lbjc.builder.steps import expectations
from lbjc.builder.steps.late_checks import check_computed_labels
from lbjc.builder.steps.plan import Plan, plan_step
from lbjc.builder.steps.session import Part, Session, StepResult, Work
from lbjc.builder.tracking import recording
from lbjc.builder.tracking.fingerprints import dependencies
from lbjc.builder.tracking.shortcut import lbjc_identity
from lbjc.diagnostics.catalogue import Problem
from lbjc.syntax.python import Code

_MOST_SHOWN = 8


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
    def _test(self, core: Any, objects: Iterable[Any]) -> Any: ...

    @abstractmethod
    def _test_part(self, core: Any, objects: Iterable[Any]) -> Any:
        """Test one part on a worker. Returns None for candidates, whose annotations cannot be sent back."""

    @abstractmethod
    def _join_parts(self, core: Any, parts: list[Any]) -> Any:
        """Join the parts' results into what `_test` would have returned for all the data."""

    @abstractmethod
    def _measure(self, core: Any, found: Any) -> tuple[StepResult, Any]:
        """The step's result, and the report that it was made from."""

    @abstractmethod
    def _tell(self, text: str, facts: Any) -> None: ...

    def check(self) -> None:  # noqa: B027
        """Do nothing. A worker calls this on any step, but a test has no clauses to check."""

    def run(self) -> Work[None]:
        """Run the test step. It pauses once, after offering its work to a worker."""
        session, unit = self._session, self._unit
        trees: dict[str, object] = {"own:`testFrom` clause": self._clause, "own:metric": unit.clauses.metric}
        trees |= {"own:`expect` clause": unit.clauses.expectations} if unit.clauses.expectations else {}
        # A plain classifier's score does not depend on the gold values of those that it calls.
        is_plain = (
            isinstance(unit, Classifier) and unit.labeler is not None and not isinstance(unit.definition, Constrained)
        )
        ingredients, upstream = session.fingerprints.of(
            session.program,
            {**trees, "own:labels": getattr(unit, "labeler", None)},
            names=[self._name],
            with_gold=not is_plain,
        )
        if unit.clauses.depends is not None:
            with session.faults.reported(unit.clauses.depends.span):
                ingredients |= dependencies(session.workspace.inputs, session.core(self._name).clauses.depends())
        step = yield from plan_step(session, self._name, "test", ingredients | {"tool:lbjc": lbjc_identity()}, upstream)
        step.delegate()
        yield None
        if (result := (yield from step.finish(partial(self.make, step=step)))) is not None:
            self._tell(result.output.decode("utf-8", "surrogatepass"), result.facts)
            self._tell_of_overlap(step.models, *result.facts["objects"])
            session.outcome.tests |= result.facts["figures"]
            expectations.check(session, self._name, result.facts["verdicts"])
        elif unit.clauses.expectations and not session.request.dry_run:
            # `--no-train` must not write models that no test has passed.
            for name in step.models:
                session.workspace.models[session.program].pop(name, None)

    def _tell_of_overlap(self, models: Iterable[str], digests: list[str], count: int, unit: str) -> None:
        shared = shared_count(digests, [each for name in models for each in self._session.digests[name]])
        if shared:
            verb = "stands" if shared == 1 else "stand"
            self._session.outcome.reports[-1] += (
                f"\n{self._name}: {shared:,} of the {count:,} test {unit} also {verb} in the training data"
            )
            self._session.outcome.overlap[self._name] = shared

    def make(self, part: Part | None = None, step: Plan | None = None) -> StepResult:
        """Test all the data, or one `part` of it. Given the `step`, it may share the parts among workers."""
        session, core, digests = self._session, self._session.core(self._name), Digests()
        with session.faults.reported(self._clause.span, for_example=self._unit.span):
            with entered(Mode()):
                given = core.given("testFrom")
            if part is not None:
                found = self._test_part(core, map(digests.passing, supplied(given.part(part.name))))
                return StepResult(pickle.dumps(found), "", _objects(digests))
            if step is not None and isinstance(given, Parts) and (parts := self._test_on_workers(step, given.names())):
                found, objects = self._join_parts(core, [each for each, _ in parts]), [own for _, own in parts]
            else:
                with session.observer.counting(f"{self._name}: test", supplied(given)) as counted:
                    found = self._test(core, map(digests.passing, counted))
                objects = [_objects(digests)]
            result, report = self._measure(core, found)
        packed, counts, units = zip(*objects, strict=True)
        result.facts["objects"] = [*itertools.chain(*packed)], sum(counts), max(units)
        result.facts["verdicts"] = expectations.verdicts(session, self._name, report)
        return result

    def _test_on_workers(self, step: Plan, names: Sequence[str]) -> list[tuple[Any, Any]] | None:
        """Each part's result, from the workers. None if there are no workers, or if one could not test its part."""
        session, found = self._session, []
        if (delegate := session.workers.delegate_part) is None:
            return None
        with session.observer.working(f"{self._name}: test") as progress, recording.paused():
            waits = deque(delegate(step, Part(name)) for name in names[: 2 * session.workers.size])
            while waits:
                if (run := waits.popleft()()) is None or (own := pickle.loads(run.result.output)) is None:
                    return None
                found.append((own, run.result.facts))
                recording.note(run.observed)
                for message in run.notices:
                    session.notify(self._name, message)
                waits += (delegate(step, Part(name)) for name in names[len(found) + len(waits) :][:1])
                progress(len(found) / len(names))
        return found

    def _warn_of_unmet(self, unmet: Mapping[str, Mapping[str, int]]) -> None:
        for name, counts in ((name, counts) for name, counts in unmet.items() if counts):
            shown = ", ".join(map(brief, list(counts)[:_MOST_SHOWN])) + ", ..." * (len(counts) > _MOST_SHOWN)
            self._session.warn(
                Problem.UNMET_LABELS.at(self._clause.span, name=name, labels=shown, count=sum(counts.values()))
            )


def _unmet(report: Report, known: Iterable[str], *owners: Any) -> dict[str, int]:
    """The gold labels that the classifier can never predict, with their counts. Its `abstain` label counts as known."""
    known = {*known, *(text_of(each.clauses.abstain()[0]) for each in owners if each.clauses.abstain)}
    return {
        text: each.support
        for label, each in report.labels.items()
        if each.support and (text := text_of(label)) not in known
    }


def _objects(digests: Digests) -> tuple[list[str], int, str]:
    return digests.packed(), digests.count, "sentences" if digests.are_sentences else "objects"


def _has_candidates(tested: Tested) -> bool:
    return any(map(is_candidate, [*tested.objects[:1], *(each.item for each in tested.mistakes[:1])]))


class _ClassifierTest(Test):
    def _test(self, core: Any, objects: Iterable[Any]) -> Tested:
        found: Tested = core.tested_part(objects, keeps_objects=core.metric is not None and core.metric.needs_objects)
        return found

    def _test_part(self, core: Any, objects: Iterable[Any]) -> Tested | None:
        return None if _has_candidates(found := self._test(core, objects)) else found

    def _join_parts(self, core: Any, parts: list[Any]) -> Tested:
        return Tested.joined(parts)

    def _measure(self, core: Any, found: Any) -> tuple[StepResult, Any]:
        report = core.measured(core.name, core.checked(found), core.metric)
        facts = {"metrics": dict(report.metrics), "figures": figures_of(report), "unmet": {}}
        if isinstance(core, LearnedCore) and core.has_variables and not core.store.load().predictor.is_open:
            facts["unmet"] = {core.name: _unmet(report, map(text_of, core.labels()), core)}
        return StepResult(str(report).encode("utf-8", "surrogatepass"), f"{report.count:,} examples", facts), report

    def _tell(self, text: str, facts: Any) -> None:
        self._session.outcome.reports.append(text)
        self._session.outcome.add_metrics({self._name: facts["metrics"]})
        self._warn_of_unmet(facts["unmet"])


class _InferenceTest(Test):
    """The methods import what they need, so that a spec with no inference never loads it."""

    def _test(self, core: Any, objects: Iterable[Any]) -> Any:
        from lbj._tools import run_test

        return run_test(core, objects, core.metric)

    def _test_part(self, core: Any, objects: Iterable[Any]) -> Any:
        from lbj._tools import tested_part

        if (found := tested_part(core, objects)) is None:
            return None
        return None if any(_has_candidates(each) for own in found["values"].values() for each in own) else found

    def _join_parts(self, core: Any, parts: list[Any]) -> Any:
        from lbj._tools import results_of_parts

        return results_of_parts(core, parts)

    def _measure(self, core: Any, found: Any) -> tuple[StepResult, Any]:
        from lbj._tools import in_words, metrics_of, statement_number

        report = found.report
        facts = {
            "metrics": metrics_of(report),
            "figures": figures_of(report),
            "statements": [(statement_number(core, each), dataclasses.asdict(each)) for each in report.statements],
            "labels": {each: sorted(labels) for each, labels in found.labels_met.items()},
            "unknown_labels": {
                each: sorted(labels - found.labels_met[each]) for each, labels in found.unknown_labels.items()
            },
            "unmet": {
                each.name: _unmet(report.constrained[each.name], found.labels_met[each.name], each, core)
                for each in found.pairs
                if isinstance(each, LearnedCore)
            },
            "conflict": found.first_conflict,
            "infeasible": report.infeasible,
            "count": report.count,
        }
        text = str(dataclasses.replace(report, statements=[]))
        summary = f"{report.count:,} heads, solved by {in_words(report.methods)}"
        return StepResult(text.encode("utf-8", "surrogatepass"), summary, facts), report

    def _tell(self, text: str, facts: Any) -> None:
        from lbj._tools import StatementCounts, statement_table

        session, name = self._session, self._name
        statements = session.core(name).statements()
        counts = [StatementCounts(**stored) for _, stored in facts["statements"]]
        for each, (number, _) in zip(counts, facts["statements"], strict=True):
            if number is not None:
                each.line, each.text = statements[number].line, statements[number].text
        counts.sort(key=lambda each: (each.file, each.line))
        session.outcome.reports.append("\n".join([text, *statement_table(counts)]))
        session.outcome.add_metrics(facts["metrics"])
        session.outcome.statements[name] = [dataclasses.asdict(each) for each in counts]
        self._warn_of_unmet(facts["unmet"])
        met = session.labels_met[name]
        met |= facts["labels"]
        check_computed_labels(session, self._unit.span, facts["unknown_labels"], met)
        if facts["conflict"] is not None:
            notes = [line.strip() for line in facts["conflict"].split("\n")]
            figures = {"heads": facts["infeasible"], "total": facts["count"]}
            session.warn(Problem.INFEASIBLE_HEADS.at(self._clause.span, name=name, notes=notes, **figures))
