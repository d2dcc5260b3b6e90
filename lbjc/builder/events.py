"""What a build is asked to do, and what it tells whoever is watching."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from lbj import Report
    from lbj._inference.audit import InferenceReport
    from lbjc.diagnostics.diagnostic import Diagnostic

Item = TypeVar("Item")


@dataclass(frozen=True)
class Request:
    spec: Path
    defines: Mapping[str, str] = field(default_factory=dict)
    output: Path | None = None
    train: bool = True


@dataclass(frozen=True)
class Step:
    name: str
    stage: str
    ran: bool
    reason: str
    seconds: float
    summary: str = ""


@dataclass
class Outcome:
    steps: list[Step] = field(default_factory=list)
    reports: dict[str, Report] = field(default_factory=dict)
    inference_reports: dict[str, InferenceReport] = field(default_factory=dict)
    packages: list[Path] = field(default_factory=list)


class Observer(Protocol):
    def counting(self, title: str, items: Iterable[Item]) -> AbstractContextManager[Iterable[Item]]:
        """The items, counted as they pass."""

    def working(self, title: str) -> AbstractContextManager[Callable[[float], None]]:
        """A function to be told what share of the work is done."""

    def finished(self, step: Step) -> None: ...

    def warn(self, diagnostic: Diagnostic) -> None: ...
