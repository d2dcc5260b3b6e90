"""What a build is asked to do, and what it tells whoever is watching."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from lbj._tools import record

if TYPE_CHECKING:
    from lbj._tools import Progress
    from lbjc.diagnostics.diagnostic import Diagnostic

Item = TypeVar("Item")


@record
class Request:
    spec: Path
    defines: Mapping[str, str] = field(default_factory=dict)
    output: Path | None = None
    train: bool = True
    force: bool = False
    dry_run: bool = False
    jobs: int = 1
    scheduler: str | None = None

    @property
    def runs_steps(self) -> bool:
        return self.train and not self.dry_run


@record
class Step:
    name: str
    stage: str
    ran: bool
    reason: str
    seconds: float
    summary: str = ""
    # Whether it should have run, in a build that runs nothing.
    is_stale: bool = False


@dataclass
class Outcome:
    steps: list[Step] = field(default_factory=list)
    reports: list[str] = field(default_factory=list)
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    statements: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    # All that each test says of each classifier.
    tests: dict[str, dict[str, object]] = field(default_factory=dict)
    tuning: dict[str, dict[str, object]] = field(default_factory=dict)
    voters: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    # How many of the objects of a test also stand in the training data, if any do.
    overlap: dict[str, int] = field(default_factory=dict)
    warnings: list[Diagnostic] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    # The digests, by key, of all that was read and written.
    inputs: dict[str, str] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    # The inputs that the build may itself have changed.
    rewritable: list[str] = field(default_factory=list)

    def add_metrics(self, metrics: Mapping[str, Mapping[str, float]]) -> None:
        for name, figures in metrics.items():
            self.metrics.setdefault(name, {}).update(figures)


class Observer(Protocol):
    def counting(self, title: str, items: Iterable[Item]) -> AbstractContextManager[Iterable[Item]]:
        """The items, counted as they pass."""

    def working(self, title: str) -> AbstractContextManager[Progress]:
        """A function to be told what share of the work is done."""

    def finished(self, step: Step) -> None: ...

    def waiting(self, reason: str) -> None: ...

    def warn(self, diagnostic: Diagnostic) -> None: ...
