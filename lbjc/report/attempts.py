"""Keeping one part's failure from costing the whole page."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from lbjc.builder.events import Observer
from lbjc.diagnostics.diagnostic import Failure, Severity
from lbjc.inspection.built import Built
from lbjc.report.findings import Missing

Made = TypeVar("Made")


class Attempts:
    def __init__(self, built: Built, observer: Observer) -> None:
        self._built, self._observer = built, observer
        self._told: set[str] = set()

    def __call__(self, make: Callable[[], Made]) -> Made | Missing:
        """Runs the user's code in the spec's folder. What it raises becomes a line on the page, and a warning."""
        try:
            with self._built.in_spec_folder(), self._built.reported():
                return make()
        except Failure as failure:
            diagnostic = failure.diagnostics[0]
            if diagnostic.message not in self._told:
                self._told.add(diagnostic.message)
                self._observer.warn(dataclasses.replace(diagnostic, severity=Severity.WARNING))
            return Missing(diagnostic.message)
