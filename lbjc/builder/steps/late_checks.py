"""The checks of constraints that need the running program."""

from __future__ import annotations

import builtins
import contextlib
from collections.abc import Iterable, Mapping

from lbj import NotTrained
from lbj._tools import LearnedCore, Value, text_of
from lbjc.builder.steps.session import Session
from lbjc.builder.tracking.inputs import FILE
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.source import Span

_MOST_LABELS_SHOWN = 12


def check_constructors(session: Session) -> None:
    for name, span in (each for rules in session.program.rules.values() for each in rules.constructors):
        try:
            callee = session.value(name)
        except AttributeError:
            callee = getattr(builtins, name, None)
        if isinstance(callee, type) and (callee.__hash__ is None or callee.__eq__ is object.__eq__):  # type: ignore[comparison-overlap]
            session.warn(Problem.FRESH_OBJECT.at(span))


def check_labels(session: Session) -> None:
    """Warn of literal labels that training never met, or that a `scores` classifier never gave in the tests."""
    for use in (each for rules in session.program.rules.values() for each in rules.labels):
        classifier = session.core(use.classifier)
        if getattr(classifier, "declared", True) is not None:
            continue
        known: set[str] = set()
        with contextlib.suppress(NotTrained):
            if isinstance(classifier, LearnedCore) and classifier.store.load().predictor.is_open:
                continue
            known.update(map(text_of, classifier.labels() if isinstance(classifier, LearnedCore) else ()))
        known.update(*(met.get(classifier.name, ()) for met in session.labels_met.values()))
        if known and text_of(use.label) not in known:
            warn_of_label(session, use.span, use.classifier, use.label, known)


def check_odd_labels(session: Session, name: str, place: Span, labels: Iterable[Value]) -> None:
    """Warn of labels that look like slips in the data. Single characters may well differ only in case, or be spaces."""
    alike: dict[str, str] = {}
    for label in (each for each in labels if isinstance(each, str) and len(each) != 1):
        twin = alike.setdefault(label.strip().casefold() if len(label) > 2 else label.strip(), label)
        if not label.strip() or twin != label:
            fault = f"is nearly {twin!r}" if label.strip() else "is blank"
            session.warn(Problem.ODD_LABEL.at(place, name=name, label=repr(label), fault=fault))
            return


def check_params(session: Session) -> None:
    """Warn of those that an application could not evaluate without the project's files."""
    program, inputs = session.program, session.workspace.inputs
    for param in program.params:
        if not (read := session.fingerprints.read_by(program, param)):
            continue
        carried = {key for each in program.resources for key in inputs.tree(program.folder / each.path)}
        if paths := sorted(key.partition(":")[2] for key in read.keys() - carried if key.startswith(FILE)):
            session.warn(Problem.PARAM_READS_FILE.at(param.name.span, name=param.name.text, path=paths[0]))


def check_computed_labels(
    session: Session, place: Span, unknown: Mapping[str, list[str]], met: Mapping[str, list[str]]
) -> None:
    """Warn of labels that a test's formulas computed, and that their classifier never had."""
    literals = {text_of(use.label) for rules in session.program.rules.values() for use in rules.labels}
    for classifier, labels in unknown.items():
        for label in [label for label in labels if label not in literals][:_MOST_LABELS_SHOWN]:
            warn_of_label(session, place, classifier, label, set(met[classifier]))


def warn_of_label(session: Session, place: Span, classifier: str, label: Value, known: set[str]) -> None:
    shown = ", ".join(sorted(known)[:_MOST_LABELS_SHOWN]) + ", ..." * (len(known) > _MOST_LABELS_SHOWN)
    hint = suggestion(text_of(label), known)
    session.warn(Problem.UNSEEN_LABEL.at(place, name=classifier, label=repr(label), labels=shown, hint=hint))
