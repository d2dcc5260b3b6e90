"""The runtime's own Python warnings, such as a reader's, as diagnostics that a later build can repeat."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from lbjc.builder.events import Observer, Outcome
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax.packages import own_folders


@contextlib.contextmanager
def diverted(take: Callable[[str], None]) -> Iterator[None]:
    """Pass the runtime's warnings to `take`. Others are shown as usual, and the user's filters still hold."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], filename: str, *more: Any, **named: Any) -> None:
        if category is UserWarning and filename.startswith(tuple(own_folders())):
            take(str(message))
        else:
            usual(message, category, filename, *more, **named)

    # This makes Python forget what it has shown, so that each step which reads a file has that file's warning.
    with warnings.catch_warnings():
        pass
    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = usual


def tell(message: str, place: Span, observer: Observer, outcome: Outcome) -> None:
    """Report a notice once in a build, however many steps raised it."""
    notice = Problem.NOTICE.at(place, message=message)
    if not any((each.code, each.message) == (notice.code, notice.message) for each in outcome.warnings):
        outcome.warnings.append(notice)
        observer.warn(notice)
