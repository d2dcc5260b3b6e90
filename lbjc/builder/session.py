"""One program's steps within a build: each is planned, and then run or taken from the cache."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lbj._classifiers.stored import Unbuilt
from lbj._errors import LbjError, brief
from lbjc.analysis.program import Program
from lbjc.builder.cache import Cache
from lbjc.builder.events import Observer, Outcome, Request, Step
from lbjc.builder.fingerprints import Fingerprints, Place
from lbjc.builder.inputs import digest
from lbjc.builder.planning import PENDING, Record, in_words, reasons
from lbjc.builder.recording import recording
from lbjc.builder.workspace import Workspace
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic, Failure

_PYTHON = {"tool:the version of Python": "{}.{}".format(*sys.version_info)}


class Made(NamedTuple):
    output: bytes
    summary: str
    # JSON, for what must be said again when the step is skipped.
    facts: Any = None
    # Of the output; the session fills it in.
    digest: str = ""


@dataclass
class Session:
    program: Program
    request: Request
    workspace: Workspace
    fingerprints: Fingerprints
    observer: Observer
    outcome: Outcome
    # Trains a declaration of this program, unless it is under way. Returns those under way if it is.
    ensure: Callable[[str], list[str] | None] = field(init=False)
    steps: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.cache, self.faults = Cache(self.program.folder, self.program.package), self.workspace.faults

    def value(self, name: str) -> Any:
        return self.workspace.value(self.program, name)

    def warn(self, diagnostic: Diagnostic) -> None:
        if diagnostic not in self.outcome.warnings:
            self.outcome.warnings.append(diagnostic)
            self.observer.warn(diagnostic)

    def step(
        self, name: str, stage: str, ingredients: Mapping[str, str], upstream: Iterable[Place], make: Callable[[], Made]
    ) -> Made | None:
        """The step's result, or None if it is stale and this build runs nothing."""
        models = [place[1] for place in upstream if place[0] is self.program]
        for model in models:
            self.ensure(model)
        ingredients = {**ingredients, **_PYTHON, **dict(self._model(*place) for place in upstream)}
        key, started = f"{name} {stage}", time.perf_counter()
        self.steps.add(key)
        record, output = self.cache.read(key) or (None, b"")
        found = ["--force was given"] if self.request.force else self._reasons(record, ingredients)
        made = None
        if not found and record is not None:
            made = Made(output, record.summary, record.facts, record.output)
        elif self.request.runs_steps:
            made, observed = self._run(make, models, stage != "train" or name in self.program.rules)
            self._keep(key, Record(ingredients, observed, made.digest, made.summary, made.facts), made.output)
        if made is not None or self.request.dry_run:
            ran, seconds = bool(found and made), time.perf_counter() - started
            step = Step(
                name, stage, ran, in_words(found), seconds if ran else 0, made.summary if made else "", made is None
            )
            self.outcome.steps.append(step)
            self.observer.finished(step)
        return made

    def _model(self, program: Program, name: str) -> tuple[str, str]:
        model = self.workspace.models[program].get(name)
        return f"model:{program.package}.{name}", PENDING if model is None else digest(model)

    def _reasons(self, record: Record | None, ingredients: Mapping[str, str]) -> list[str]:
        seen = dict(record.observed) if record else {}
        called = [label.partition(".")[2] for label in seen if label.startswith("model:")]
        seen |= {key: self.workspace.inputs.digest(key) for key in seen if not key.startswith("model:")}
        # Only a step that is otherwise unchanged would still call the models that it called last time.
        if called and not reasons(record, ingredients, seen, self.program.package):
            for name in called:
                self.ensure(name)
            seen |= dict(self._model(self.program, name) for name in called)
        return reasons(record, ingredients, seen, self.program.package)

    def _run(self, make: Callable[[], Made], models: list[str], runs_users_code: bool) -> tuple[Made, dict[str, str]]:
        """Learners in a cycle need not really call each other, so their models are offered only when asked for."""
        called: list[str] = []
        while True:
            self.workspace.start_step(runs_users_code=runs_users_code)
            try:
                with recording(self.workspace.inputs) as reads:
                    self.workspace.offer_models(self.program, [*models, *called])
                    made = make()
            except Failure as failure:
                cause = failure.__cause__
                if not isinstance(cause, Unbuilt) or cause.name in called:
                    raise
                if (waiting := self.ensure(cause.name)) is not None:
                    first, cycle = (
                        failure.diagnostics[0],
                        " -> ".join([*waiting[waiting.index(cause.name) :], cause.name]),
                    )
                    raise Failure(
                        Problem.UNTRAINED_CYCLE.at(first.span, name=cause.name, cycle=cycle, notes=first.notes)
                    ) from None
                called.append(cause.name)
                continue
            observed = {read.key: self.workspace.inputs.digest(read.key) for read in reads}
            return made._replace(digest=digest(made.output)), observed | dict(
                self._model(self.program, name) for name in called
            )

    def _keep(self, key: str, record: Record, output: bytes) -> None:
        try:
            self.cache.write(key, record, output)
        except OSError as error:
            self.warn(Problem.UNWRITABLE_CACHE.at(self.program.source.whole_file, reason=error.strerror or error))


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
