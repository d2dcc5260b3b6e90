"""One program's steps within a build: each is planned, and then run or taken from the cache."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

from lbj._tools import Content, Progress, Unbuilt, core_of, record
from lbjc.analysis.program import Program
from lbjc.builder import notices
from lbjc.builder.events import Observer, Outcome, Request, Step
from lbjc.builder.tracking.cache import Cache
from lbjc.builder.tracking.fingerprints import Fingerprints, Place, dependencies
from lbjc.builder.tracking.inputs import FILE, UNSEEN, digest, kind_of
from lbjc.builder.tracking.named_files import NamedFiles, as_observed, without_names, written_key
from lbjc.builder.tracking.planning import PENDING, Record, in_words, reasons
from lbjc.builder.tracking.recording import recording
from lbjc.builder.workers import Job, Pool, Result, Task
from lbjc.builder.workspace import Workspace
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.diagnostics.source import Span

# The stages whose outputs are examples.
_OF_EXAMPLES = ("extract", "prune")
_PYTHON = {"tool:the version of Python": "{}.{}".format(*sys.version_info)}


Value = TypeVar("Value")
# Steps are generators. They yield None to pause while a worker is busy, or the name of a model that they need. The
# scheduler trains that, or if it is already under way, sends back the names of all that are.
Work: TypeAlias = Generator[str | None, list[str] | None, Value]


class StepResult(NamedTuple):
    # Bytes; or for examples, which may be large, a mapped file.
    output: Any
    summary: str
    # JSON, for what must be said again when the step is skipped.
    facts: Any = None
    # Of the output; the session fills it in.
    digest: str = ""


class StepRun(NamedTuple):
    result: StepResult
    # The digests of what it was seen to use.
    observed: dict[str, str]
    # What the runtime warned of.
    notices: list[str]


class Part(NamedTuple):
    """One of the parts of a step's data."""

    name: str
    # What the other parts have shown, if it must be extracted again.
    demands: Any = None


# Starts the work, and gives a function that waits for it. Whatever goes wrong there, that gives None.
Delegate: TypeAlias = Callable[["Plan", Part | None], Callable[[], StepRun | None]]


@record
class Workers:
    # Where training goes, if not here.
    pool: Pool | None = None
    # Has a step that runs the user's code done on another of this machine's cores; and likewise a part of one,
    # which may go to a cluster.
    delegate: Delegate | None = None
    delegate_part: Delegate | None = None
    is_remote: bool = False
    # How many this process may use for an encoder.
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
    # Those of each learner's examples.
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
        """Give a warning of the runtime's, at the declaration whose step met it."""
        notices.tell(message, self.place_of(name), self.observer, self.outcome)

    def place_of(self, name: str) -> Span:
        table = self.program.tables.get(name)
        return table.name.span if table else self.program.declarations[name].span

    def core(self, name: str) -> Any:
        """Ask for it each time, since the module may have been imported afresh."""
        return core_of(self.value(name))

    def depends(self, name: str) -> Mapping[str, str]:
        """The ingredients that a declaration's `depends` clause stands for, if it has one."""
        unit = self.program.declarations.get(name)
        if name not in self._depends and unit and unit.clauses.depends:
            with self.faults.reported(unit.clauses.depends.span):
                self._depends[name] = dependencies(self.workspace.inputs, self.core(name).clauses.depends())
        return self._depends.get(name, {})

    def plan(self, name: str, stage: str, ingredients: Mapping[str, str], upstream: Iterable[Place] = ()) -> Work[Plan]:
        """Ask for the models that a step depends on, and then decide whether it must run."""
        upstream = list(upstream)
        models = [model for program, model in upstream if program is self.program]
        for model in models:
            yield model
        digests = dict(self.model_digest(*place) for place in upstream)
        plan = Plan(self, name, stage, {**ingredients, **self.depends(name), **_PYTHON, **digests}, models)
        for model in plan.called_before():
            yield model
        plan.decide()
        return plan

    def job(self, task: Task[Result], content: Content, *, is_alone: bool = False) -> Job[Result]:
        """A task that `is_alone` gains nothing from another core."""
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
        """Learners in a cycle need not really call each other, so their models are offered only when asked for."""
        called: list[str] = []
        told: dict[str, None] = {}

        def take(message: str) -> None:
            told[message] = None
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
            return StepRun(result._replace(digest=digest(result.output)), observed, list(told))


class Plan:
    """One step, and why it must run."""

    def __init__(
        self, session: Session, name: str, stage: str, ingredients: Mapping[str, str], models: list[str]
    ) -> None:
        self.session, self.name, self.stage, self.models = session, name, stage, models
        self._title = name if session.on_behalf_of is None else f"{name}, to guide {session.on_behalf_of}"
        self._ingredients, self._key = ingredients, f"{self._title} {stage}"
        session.steps.add(self._key)
        self._record = session.cache.record_of(self._key)
        self._output: Any = self._record and session.cache.output_of(
            self._key, self._record, maps=stage in _OF_EXAMPLES
        )
        self._record = None if self._output is None else self._record
        self._inherited: Mapping[str, str] = {}
        self._wait: Callable[[], StepRun | None] = lambda: None
        self._namers = self._find_namers()
        self._named = [key for each in self._namers for key in each.in_code()]
        # The keys of the files that it reads for certain, and of those that belong to other parts.
        self._own: Sequence[str] = ()
        self._others: Collection[str] = ()

    def _find_namers(self) -> list[NamedFiles]:
        """What knows the files that it may read unseen."""
        program, fingerprints = self.session.program, self.session.fingerprints
        unit = program.declarations.get(self.name)
        trains = unit is not None and unit.clauses.learner is not None and self.stage in ("tune", "train", "guide")
        own = fingerprints.named_by_learner(program, unit.clauses) if unit and trains else None
        return [each for each in (fingerprints.named_files(self._ingredients), own) if each]

    def called_before(self) -> list[str]:
        """The models that it was seen to call last time. Only a step that is otherwise unchanged still would."""
        observed = self._record.observed if self._record else {}
        called = [label.partition(".")[2] for label in observed if kind_of(label) == "model"]
        return called if called and not self._find_reasons(self._ingredients, with_models=False) else []

    def decide(self) -> None:
        self.reasons, self._started = self._find_reasons(self._ingredients), time.perf_counter()
        self.will_run = bool(self.reasons) and self.session.request.runs_steps

    def _find_reasons(self, ingredients: Mapping[str, str], *, with_models: bool = True) -> list[str]:
        session, record = self.session, self._record
        if session.request.force:
            return ["--force was given"]
        seen = dict(record.observed) if record else {}
        seen |= {key: session.workspace.inputs.digest(key) for key in seen if kind_of(key) != "model"}
        seen |= {key: session.workspace.inputs.digest(key) for key in self._named if written_key(key) not in seen}
        found = reasons(record, ingredients, seen, session.program.package)
        if with_models and not found:
            called = (label.partition(".")[2] for label in seen if kind_of(label) == "model")
            seen |= dict(session.model_digest(session.program, name) for name in called)
            found = reasons(record, ingredients, seen, session.program.package)
        return found or [f"lbjc cannot see what {means} reads" for means in self._unseen({**ingredients, **seen})]

    def _unseen(self, labels: Collection[str]) -> list[str]:
        """The ways in which it reads that cannot be followed, unless the spec says what it depends on."""
        unit = self.session.program.declarations.get(self.name)
        # A table has no `depends` clause.
        is_told = unit.clauses.depends is not None if unit else any(kind_of(each) == FILE for each in self._ingredients)
        return [] if is_told else [each.partition(":")[2] for each in labels if kind_of(each) == UNSEEN]

    def earlier_facts(self, *, despite: Iterable[str]) -> Any:
        """The facts of its last run, if only these ingredients have changed. It then depends on what that read."""
        record = self._record
        if record is None or self._find_reasons(
            {**self._ingredients, **{each: record.ingredients[each] for each in despite}}
        ):
            return None
        self._inherited = record.observed
        return record.facts

    def delegate(self, part: Part | None = None) -> None:
        """Start it in another process, if that leaves this one free for other steps or parts."""
        workers = self.session.workers
        delegate = workers.delegate_part if part else self.session.runs_beside_others and workers.delegate
        if self.will_run and delegate:
            self._wait = delegate(self, part)

    def finish(self, make: Callable[[], StepResult], *, runs_users_code: bool = True) -> Work[StepResult | None]:
        """The step's result, or None if it is stale and this build runs nothing."""
        result = yield from self.result(make, runs_users_code=runs_users_code)
        self.tell(result and result.summary)
        return result

    def result(self, make: Callable[[], StepResult], *, runs_users_code: bool = True) -> Work[StepResult | None]:
        """Like `finish`, but the step is not reported."""
        session, record, result = self.session, self._record, None
        told: Sequence[str] = ()
        if not self.reasons and record is not None:
            result, told = StepResult(self._output, record.summary, record.facts, record.output), record.notices
        elif self.will_run:
            self._output, (wait, self._wait) = None, (self._wait, lambda: None)
            result, observed, told = wait() or (
                yield from session.run(self.name, make, self.models, runs_users_code=runs_users_code)
            )
            named = [key for each in self._namers for key in (*each.in_code(), *each.as_it_ran(observed))]
            named = [*self._own, *(key for key in named if key not in self._others)]
            seen = {key: observed[key] for key in without_names(observed)}
            observed = {**self._inherited, **as_observed(session.workspace.inputs, named), **seen}
            record = self._record = Record(
                self._ingredients, observed, result.digest, result.summary, result.facts, told
            )
            # What the cache has need not stay in memory.
            self._output = None if self._keep(record, result.output) else result.output
            self._warn_of_unseen([*self._ingredients, *observed])
        if result is not None and record is not None:
            session.observed.setdefault((self.name, self.stage), set()).update(record.observed)
        for message in told:
            session.notify(self.name, message)
        return result

    def tell(self, summary: str | None, parts: Sequence[Plan] = ()) -> None:
        """Report the step, as one with its parts. It has no summary if it is stale, and this build runs nothing."""
        session, stale = self.session, [each for each in parts if each.reasons]
        if summary is not None or session.request.dry_run:
            found = list(dict.fromkeys(reason for each in (self, *stale) for reason in each.reasons))
            ran = any(each.will_run for each in (self, *stale))
            seconds = time.perf_counter() - self._started if ran else 0
            step = Step(self._title, self.stage, ran, in_words(found), seconds, summary or "", summary is None)
            session.outcome.steps.append(step)
            session.observer.finished(step)

    def _warn_of_unseen(self, labels: Collection[str]) -> None:
        table, place = self.session.program.tables.get(self.name), self.session.place_of(self.name)
        hint = "name the file in a `Path` param, and use that" if table else None
        for means in self._unseen(labels) if self.stage != "test" else ():
            self.session.warn(Problem.UNSEEN_READS.at(place, name=self.name, means=means, hint=hint))

    def _keep(self, record: Record, output: Content) -> bool:
        try:
            self.session.cache.write(self._key, record, output)
        except OSError as error:
            place = self.session.program.source.whole_file
            self.session.warn(Problem.UNWRITABLE_CACHE.at(place, reason=error.strerror or error))
            return False
        return True
