"""The build's steps for inferences, and the checks of constraints that need the running program."""

from __future__ import annotations

import builtins
import time
from collections.abc import Sequence
from typing import Any

from lbj._classifiers.learned import Learned
from lbj._errors import NotTrained
from lbj._features.values import text_of
from lbj._inference.audit import InferenceReport
from lbj._inference.inference import Inference
from lbj._logic.statements import Statement
from lbjc.builder.session import Session, objects_of
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes

_MOST_LABELS_SHOWN = 12


def check_clauses(session: Session, declaration: nodes.Inference) -> None:
    inference: Inference[Any] = session.value(declaration.name.text)
    with session.faults.reported(declaration.solver.span if declaration.solver else declaration.name.span):
        _ = inference._solver
    with session.faults.reported(
        declaration.normalizers[0][1].span if declaration.normalizers else declaration.name.span
    ):
        _ = inference._grounding


def train(session: Session, declaration: nodes.Inference) -> bytes:
    assert declaration.train_on is not None
    name, started = declaration.name.text, time.perf_counter()
    inference: Inference[Any] = session.value(name)
    with (
        session.faults.reported(declaration.train_on.span, for_example=declaration.name.span),
        session.observer.counting(f"{name}: train", objects_of(name, "from", inference._train_on)) as heads,
    ):
        counts = inference._count_gold(heads)
    for statement, breaking in counts.heads_breaking.items():
        place = _place(session, statement)
        session.observer.warn(Problem.GOLD_BREAKS_RULE.at(place, name=name, heads=breaking, total=counts.heads))
    for statement in inference._statements():
        if statement.key is not None and not counts.instances[statement.key]:
            session.observer.warn(Problem.AUTO_WITHOUT_INSTANCES.at(_place(session, statement), name=name))
    penalties = counts.penalties(name)
    inference._changed(penalties)
    weights = [f"line {each.line}: {penalties.weight(each):.3g}" for each in inference._statements() if each.key]
    session.finish(name, "train", started, ", ".join([f"{counts.heads:,} heads", *weights]))
    return penalties.to_bytes()


def test(session: Session, declaration: nodes.Inference) -> InferenceReport:
    assert declaration.test_on is not None
    name, started = declaration.name.text, time.perf_counter()
    inference: Inference[Any] = session.value(name)
    with (
        session.faults.reported(declaration.test_on.span, for_example=declaration.name.span),
        session.observer.counting(f"{name}: test", objects_of(name, "testFrom", inference._test_on)) as heads,
    ):
        report = session.outcome.inference_reports[name] = inference.test(heads)
    if report.first_conflict is not None:
        notes = [line.strip() for line in report.first_conflict.split("\n")]
        place = declaration.test_on.span
        session.observer.warn(
            Problem.INFEASIBLE_HEADS.at(place, name=name, heads=report.infeasible, total=report.count, notes=notes)
        )
    session.finish(name, "test", started, f"{report.count:,} heads")
    return report


def _place(session: Session, statement: Statement) -> Span:
    source = next(each.source for each in session.program.with_imports() if each.source.path.name == statement.file)
    return source.line_span(statement.line)


def check_constructors(session: Session) -> None:
    for name, span in (each for rules in session.program.rules.values() for each in rules.constructors):
        try:
            callee = session.value(name)
        except AttributeError:
            callee = getattr(builtins, name, None)
        if isinstance(callee, type) and (callee.__hash__ is None or callee.__eq__ is object.__eq__):  # type: ignore[comparison-overlap]
            session.observer.warn(Problem.FRESH_OBJECT.at(span))


def check_labels(session: Session, reports: Sequence[InferenceReport]) -> None:
    """Warn of literal labels that training never met, or that a `scores` classifier never gave in the tests."""
    for use in (each for rules in session.program.rules.values() for each in rules.labels):
        classifier = session.value(use.classifier)
        try:
            known = {text_of(label) for label in classifier.labels} if isinstance(classifier, Learned) else set()
        except NotTrained:
            continue
        known.update(*(report._labels_met.get(classifier, ()) for report in reports))
        if known and text_of(use.label) not in known:
            shown = ", ".join(sorted(known)[:_MOST_LABELS_SHOWN]) + ", ..." * (len(known) > _MOST_LABELS_SHOWN)
            hint = suggestion(text_of(use.label), known)
            session.observer.warn(
                Problem.UNSEEN_LABEL.at(use.span, name=use.classifier, label=repr(use.label), labels=shown, hint=hint)
            )
