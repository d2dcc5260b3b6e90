"""A diagnostic is data. `render` turns it into text."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum

from lbj._tools import record
from lbjc.diagnostics.source import Span


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@record
class Diagnostic:
    code: str
    severity: Severity
    span: Span
    message: str
    hint: str
    notes: tuple[str, ...] = ()


class Failure(Exception):
    """Stops a command. At least one of its diagnostics is an error."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*(diagnostic.message for diagnostic in diagnostics))
        self.diagnostics = diagnostics


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity is Severity.ERROR for diagnostic in diagnostics)


def in_file_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    unique = dict.fromkeys(diagnostics)
    return sorted(unique, key=lambda diagnostic: (diagnostic.span.source.path, diagnostic.span.start))
