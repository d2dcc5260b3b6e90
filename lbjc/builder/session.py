"""One program, running inside a build."""

from __future__ import annotations

import operator
import time
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from lbj._errors import LbjError, brief
from lbjc.analysis.program import Program
from lbjc.builder.events import Observer, Outcome, Step
from lbjc.builder.faults import Faults

_REASON = "every build starts afresh"


@dataclass(frozen=True)
class Session:
    program: Program
    module: ModuleType
    faults: Faults
    observer: Observer
    outcome: Outcome

    def value(self, name: str) -> Any:
        """What a module-level name, which may have dots, is bound to."""
        return operator.attrgetter(name)(self.module)

    def finish(self, name: str, stage: str, started: float, summary: str) -> None:
        step = Step(name, stage, True, _REASON, time.perf_counter() - started, summary)
        self.outcome.steps.append(step)
        self.observer.finished(step)


def objects_of(name: str, clause: str, evaluate: Any) -> Iterable[Any]:
    """What a `from` or `testFrom` clause gives."""
    items = evaluate()
    if isinstance(items, str | bytes) or not (hasattr(items, "__iter__") or hasattr(items, "__getitem__")):
        raise LbjError(
            f"{name}'s `{clause}` clause gives {brief(items)}, but it needs an iterable of objects, "
            "such as read_csv(path)."
        )
    objects: Iterable[Any] = items
    return objects
