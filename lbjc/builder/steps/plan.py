"""Deciding whether one step must run, and then running it or taking its result from the cache."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from lbj._tools import Content
from lbjc.builder.events import Step
from lbjc.builder.steps.session import Part, Session, StepResult, StepRun, Work
from lbjc.builder.tracking.fingerprints import Place
from lbjc.builder.tracking.inputs import FILE, UNSEEN, kind_of
from lbjc.builder.tracking.named_files import NamedFiles, as_observed, without_names, written_key
from lbjc.builder.tracking.planning import Record, in_words, reasons
from lbjc.diagnostics.catalogue import Problem

# The stages whose outputs are examples.
_EXAMPLE_STAGES = ("extract", "prune")
_PYTHON = {"tool:the version of Python": "{}.{}".format(*sys.version_info)}


def plan_step(
    session: Session, name: str, stage: str, ingredients: Mapping[str, str], upstream: Iterable[Place] = ()
) -> Work[Plan]:
    """Ask for the models that a step depends on, and then decide whether it must run."""
    upstream = list(upstream)
    models = [model for program, model in upstream if program is session.program]
    for model in models:
        yield model
    digests = dict(session.model_digest(*place) for place in upstream)
    plan = Plan(session, name, stage, {**ingredients, **session.depends(name), **_PYTHON, **digests}, models)
    for model in plan.called_before():
        yield model
    plan.decide()
    return plan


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
            self._key, self._record, maps=stage in _EXAMPLE_STAGES
        )
        self._record = None if self._output is None else self._record
        self._inherited: Mapping[str, str] = {}
        self._wait: Callable[[], StepRun | None] = lambda: None
        self._file_finders = self._make_file_finders()
        self._named_keys = [key for each in self._file_finders for key in each.in_code()]
        # For one part of the data: the key of its own file, and the keys of the other parts' files and folders.
        self._own_keys: Sequence[str] = ()
        self._other_parts_keys: Collection[str] = ()

    def _make_file_finders(self) -> list[NamedFiles]:
        """The finders of the files that the step's code names, which it may read without being seen."""
        program, fingerprints = self.session.program, self.session.fingerprints
        unit = program.declarations.get(self.name)
        trains = unit is not None and unit.clauses.learner is not None and self.stage in ("tune", "train", "guide")
        own = fingerprints.named_by_learner(program, unit.clauses) if unit and trains else None
        return [each for each in (fingerprints.named_files(self._ingredients), own) if each]

    def called_before(self) -> list[str]:
        """The models that the step called last time. Empty if it has changed since, as it may now call others."""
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
        seen |= {key: session.workspace.inputs.digest(key) for key in self._named_keys if written_key(key) not in seen}
        found = reasons(record, ingredients, seen, session.program.package)
        if with_models and not found:
            called = (label.partition(".")[2] for label in seen if kind_of(label) == "model")
            seen |= dict(session.model_digest(session.program, name) for name in called)
            found = reasons(record, ingredients, seen, session.program.package)
        return found or [f"lbjc cannot see what {means} reads" for means in self._unseen({**ingredients, **seen})]

    def _unseen(self, labels: Collection[str]) -> list[str]:
        """The means by which the step reads what lbjc cannot track. Empty if the spec declares its dependencies."""
        unit = self.session.program.declarations.get(self.name)
        # A table has no `depends` clause.
        is_declared = (
            unit.clauses.depends is not None if unit else any(kind_of(each) == FILE for each in self._ingredients)
        )
        return [] if is_declared else [each.partition(":")[2] for each in labels if kind_of(each) == UNSEEN]

    def earlier_facts(self, *, despite: Iterable[str]) -> Any:
        """The last run's facts, if only the ingredients in `despite` have changed.

        The step then inherits that run's reads.
        """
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
        messages: Sequence[str] = ()
        if not self.reasons and record is not None:
            result, messages = StepResult(self._output, record.summary, record.facts, record.output), record.notices
        elif self.will_run:
            self._output, (wait, self._wait) = None, (self._wait, lambda: None)
            result, observed, messages = wait() or (
                yield from session.run(self.name, make, self.models, runs_users_code=runs_users_code)
            )
            named = [key for each in self._file_finders for key in (*each.in_code(), *each.as_it_ran(observed))]
            named = [*self._own_keys, *(key for key in named if key not in self._other_parts_keys)]
            seen = {key: observed[key] for key in without_names(observed)}
            observed = {**self._inherited, **as_observed(session.workspace.inputs, named), **seen}
            record = self._record = Record(
                self._ingredients, observed, result.digest, result.summary, result.facts, messages
            )
            # What the cache has need not stay in memory.
            self._output = None if self._keep(record, result.output) else result.output
            self._warn_of_unseen([*self._ingredients, *observed])
        if result is not None and record is not None:
            session.observed.setdefault((self.name, self.stage), set()).update(record.observed)
        for message in messages:
            session.notify(self.name, message)
        return result

    def tell(self, summary: str | None, parts: Sequence[Plan] = ()) -> None:
        """Report the step and its parts as one. `summary` is None if the step is stale and this build runs nothing."""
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
