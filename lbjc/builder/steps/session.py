"""What one program's steps share within a build, and how a step is run and its reads recorded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from lbj._tools import Content, Progress, Unbuilt, core_of, record
from lbjc.analysis.program import Program
from lbjc.builder import notices
from lbjc.builder.events import Observer, Outcome, Request
from lbjc.builder.tracking.cache import Cache
from lbjc.builder.tracking.fingerprints import Fingerprints, dependencies
from lbjc.builder.tracking.inputs import digest
from lbjc.builder.tracking.planning import PENDING
from lbjc.builder.tracking.recording import recording
from lbjc.builder.workers import Job, Pool, Result, Task
from lbjc.builder.workspace import Workspace
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.diagnostics.source import Span

Value = TypeVar("Value")
# Steps are generators. They yield None to pause while a worker is busy, or the name of a model that they need. The
# scheduler trains that, or if it is already under way, sends back the names of all that are.
Work: TypeAlias = Generator[str | None, list[str] | None, Value]


class StepResult(NamedTuple):
    # Bytes; or for examples, which may be large, a mapped file.
    output: Any
    summary: str
    # JSON that is cached with the output, so that a skipped step can repeat its warnings and figures.
    facts: Any = None
    # The output's digest, which the session fills in.
    digest: str = ""


class StepRun(NamedTuple):
    result: StepResult
    # The digest of each file, variable and model that the step was seen to use.
    observed: dict[str, str]
    # What the runtime warned of.
    notices: list[str]


class Part(NamedTuple):
    """One of the parts of a step's data."""

    name: str
    # When the part must be extracted again: the labels and numbers that the other parts turned up.
    demands: Any = None


class PlannedStep(Protocol):
    """What another process needs to know of a `Plan`."""

    session: Session
    name: str
    stage: str
    models: list[str]


# Starts a step in another process, and returns a function that waits for its run. That returns None on any failure.
Delegate: TypeAlias = Callable[[PlannedStep, Part | None], Callable[[], StepRun | None]]


@record
class Workers:
    # The pool that runs training jobs. Without one, they run in this process.
    pool: Pool | None = None
    # `delegate` sends a step that runs the user's code to another local core. `delegate_part` sends one part of
    # such a step, and may use a cluster.
    delegate: Delegate | None = None
    delegate_part: Delegate | None = None
    is_remote: bool = False
    # How many threads an encoder may use in this process.
    threads: int = 1

    @property
    def size(self) -> int:
        return self.pool.size if self.pool else 1


@dataclass
class Session:
    program: Program
    request: Request
    workspace: Workspace
    fingerprints: Fingerprints
    observer: Observer
    outcome: Outcome
    workers: Workers
    # Whether other declarations' steps are being run beside the present one's.
    runs_beside_others: bool = False
    # The declaration whose guide needs a first model from these steps, if they are not the final ones.
    on_behalf_of: str | None = None
    steps: set[str] = field(default_factory=set)
    # What each step was seen to use, by its declaration and its stage.
    observed: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    # The labels that occur in each learner's examples.
    labels: dict[str, list[Any]] = field(default_factory=dict)
    # For each declaration, the packed digests of the objects that it was trained on.
    digests: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # The classifiers whose votes its steps have weighed.
    voted: set[str] = field(default_factory=set)
    # Where tuning left the `{{ }}` sets of each declaration.
    points: dict[str, Mapping[str, tuple[int, str]]] = field(default_factory=dict)
    # For each inference and each classifier's name, the labels that training and the test met.
    labels_met: defaultdict[str, dict[str, list[str]]] = field(default_factory=lambda: defaultdict(dict))

    _depends: dict[str, Mapping[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cache, self.faults = Cache(self.program.folder, self.program.package), self.workspace.faults

    def value(self, name: str) -> Any:
        return self.workspace.value(self.program, name)

    def warn(self, diagnostic: Diagnostic) -> None:
        if diagnostic not in self.outcome.warnings:
            self.outcome.warnings.append(diagnostic)
            self.observer.warn(diagnostic)

    def notify(self, name: str, message: str) -> None:
        """Report one of the runtime's warnings, at the declaration whose step raised it."""
        notices.tell(message, self.place_of(name), self.observer, self.outcome)

    def place_of(self, name: str) -> Span:
        table = self.program.tables.get(name)
        return table.name.span if table else self.program.declarations[name].span

    def core(self, name: str) -> Any:
        """A declaration's core. Do not keep it, since the module may be imported afresh between steps."""
        return core_of(self.value(name))

    def depends(self, name: str) -> Mapping[str, str]:
        """The ingredients that a declaration's `depends` clause stands for, if it has one."""
        unit = self.program.declarations.get(name)
        if name not in self._depends and unit and unit.clauses.depends:
            with self.faults.reported(unit.clauses.depends.span):
                self._depends[name] = dependencies(self.workspace.inputs, self.core(name).clauses.depends())
        return self._depends.get(name, {})

    def job(self, task: Task[Result], content: Content, *, is_alone: bool = False) -> Job[Result]:
        """Send a task to the pool, or keep it here.

        `is_alone` means that its step has no other task to run beside it.
        """
        stays = is_alone and not (self.runs_beside_others or self.workers.is_remote)
        # A mapped file is too large to send to a cluster.
        stays |= getattr(task, "needs_objects", False) or (self.workers.is_remote and not isinstance(content, bytes))
        return Job(task, content, None if stays else self.workers.pool, self.workspace.own_modules())

    def result(self, job: Job[Result], place: Span, progress: Progress) -> Result:
        with self.faults.reported(place):
            result = job.result(progress)
        if job.setback is not None:
            self.warn_of_setback(place, job.setback)
        return result

    def warn_of_setback(self, place: Span, cause: object) -> None:
        """Say, once, that a worker could not do some work."""
        reason = " ".join((f"{type(cause).__name__}: {cause}" if isinstance(cause, Exception) else str(cause)).split())
        if not any(each.code == Problem.RAN_HERE.code and each.span == place for each in self.outcome.warnings):
            self.warn(Problem.RAN_HERE.at(place, reason=reason[:300]))

    def model_digest(self, program: Program, name: str) -> tuple[str, str]:
        model = self.workspace.models[program].get(name)
        return f"model:{program.package}.{name}", PENDING if model is None else digest(model)

    def run(
        self, name: str, make: Callable[[], StepResult], models: list[str], *, runs_users_code: bool = True
    ) -> Work[StepRun]:
        """Call `make`, and record what it reads.

        Learners in a cycle may never call each other, so a model outside `models` is requested only when `make` calls
        it, and `make` then starts over.
        """
        called: list[str] = []
        messages: dict[str, None] = {}

        def take(message: str) -> None:
            messages[message] = None
            self.notify(name, message)

        while True:
            self.workspace.running = name, self.depends(name)
            self.workspace.start_step(runs_users_code=runs_users_code)
            try:
                with recording(self.workspace.inputs) as reads, notices.diverted(take):
                    self.workspace.offer_models(self.program, [*models, *called])
                    result = make()
            except Failure as failure:
                cause = failure.__cause__
                if not isinstance(cause, Unbuilt) or cause.name in called:
                    raise
                if (waiting := (yield cause.name)) is not None:
                    first, names = failure.diagnostics[0], [*waiting[waiting.index(cause.name) :], cause.name]
                    raise Failure(
                        Problem.UNTRAINED_CYCLE.at(
                            first.span, name=cause.name, cycle=" -> ".join(names), notes=first.notes
                        )
                    ) from None
                called.append(cause.name)
                continue
            observed = {read.key: self.workspace.inputs.digest(read.key) for read in reads}
            observed |= dict(self.model_digest(self.program, each) for each in called)
            return StepRun(result._replace(digest=digest(result.output)), observed, list(messages))
