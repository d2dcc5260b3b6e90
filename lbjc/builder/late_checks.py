"""The checks of constraints that need the running program."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping

from lbj._classifiers.learned import Learned
from lbj._errors import NotTrained
from lbj._features.values import text_of
from lbjc.builder.session import Session
from lbjc.diagnostics.catalogue import Problem, suggestion

_MOST_LABELS_SHOWN = 12


def check_constructors(session: Session) -> None:
    for name, span in (each for rules in session.program.rules.values() for each in rules.constructors):
        try:
            callee = session.value(name)
        except AttributeError:
            callee = getattr(builtins, name, None)
        if isinstance(callee, type) and (callee.__hash__ is None or callee.__eq__ is object.__eq__):  # type: ignore[comparison-overlap]
            session.warn(Problem.FRESH_OBJECT.at(span))


def check_labels(session: Session, met_in_tests: Iterable[Mapping[str, list[str]]]) -> None:
    """Warn of literal labels that training never met, or that a `scores` classifier never gave in the tests."""
    for use in (each for rules in session.program.rules.values() for each in rules.labels):
        classifier = session.value(use.classifier)
        if getattr(classifier, "_declared", True) is not None:
            continue
        try:
            known = {text_of(label) for label in classifier.labels} if isinstance(classifier, Learned) else set()
        except NotTrained:
            continue
        known.update(*(met.get(classifier.name, ()) for met in met_in_tests))
        if known and text_of(use.label) not in known:
            shown = ", ".join(sorted(known)[:_MOST_LABELS_SHOWN]) + ", ..." * (len(known) > _MOST_LABELS_SHOWN)
            hint = suggestion(text_of(use.label), known)
            session.warn(
                Problem.UNSEEN_LABEL.at(use.span, name=use.classifier, label=repr(use.label), labels=shown, hint=hint)
            )
