"""The `extract` step of a declaration whose data is in parts. Each part has a shard of its own in the cache."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lbj._tools import Content, Trainer
from lbjc.builder.steps.plan import Plan
from lbjc.builder.steps.session import Part, StepResult, Work
from lbjc.builder.tracking.inputs import FILE, FOLDER, digest
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure

# How many parts are started ahead for each worker. It is few, since each returns a whole shard.
_AHEAD = 2
# Garbage is collected after a part whose shard has more bytes than this.
_LARGE_SHARD_BYTES = 1 << 18


class Extracted(NamedTuple):
    """A step's examples. Only a later step that must run asks for their content."""

    digest: str
    facts: Any
    content: Callable[[], Work[Content]]

    @staticmethod
    def of(result: StepResult) -> Extracted:
        def content() -> Work[Content]:
            yield from ()
            output: Content = result.output
            return output

        return Extracted(result.digest, result.facts, content)


def content_for(step: Plan, examples: Extracted | None) -> Work[Content]:
    """The examples' content, or empty bytes if the step will not run."""
    if not step.will_run or examples is None:
        return b""
    return (yield from examples.content())


def free_imports(result: StepResult) -> None:
    """Collect garbage after a large part.

    Each part imports the spec afresh, and the earlier imports are reference cycles that keep their lexicons alive.
    """
    if len(result.output) > _LARGE_SHARD_BYTES:
        gc.collect()


@contextlib.contextmanager
def _noting_part(part: str) -> Iterator[None]:
    """Add the part's name to any failure, since examples are numbered from the start of their part."""
    try:
        yield
    except Failure as failure:
        noted = (dataclasses.replace(each, notes=(*each.notes, f"in the part {part}")) for each in failure.diagnostics)
        raise Failure(*noted) from failure.__cause__


class _PartPlan(Plan):
    """A step, for one part of its data. Its output is read only if the shards are merged."""

    def __init__(self, whole: Plan, part: Part, own: Sequence[str], others: Collection[str]) -> None:
        """`own` has the key of this part's file. `others` has the keys of all the parts' files and folders."""
        vars(self).update(vars(whole))
        self.part, self._own_keys, self._other_parts_keys = part, own, others
        self._key = f"{self._key} {part.name}" + " again" * (part.demands is not None)
        self._ingredients = {**self._ingredients, "own:other parts' labels and numbers": repr(part.demands)}
        self._record, self._output, self._wait = self.session.cache.record_of(self._key), None, lambda: None
        self._named_keys = [*own, *(key for key in self._named_keys if key not in others)]
        self.session.steps.add(self._key)

    def shard(self) -> Content | None:
        """The part's cached shard. If that is missing or damaged, return None and mark the step to run."""
        if self._output is None and self._record is not None:
            self._output = self.session.cache.output_of(self._key, self._record, maps=True)
        if self._output is None:
            self.reasons, self.will_run = ["a shard is damaged or gone"], True
        found: Content | None = self._output
        return found

    def release_shard(self) -> None:
        self._output = None

    def drop_shard(self) -> None:
        self.session.cache.drop_output(self._key)
        self.release_shard()


class PartSteps:
    def __init__(self, whole: Plan, trainer: Callable[[], Trainer], make: Callable[[Part], StepResult]) -> None:
        self._whole, self._session, self._trainer, self._make = whole, whole.session, trainer, make
        # For each part, its latest plan, whose shard is the one to merge.
        self._plans: dict[str, _PartPlan] = {}
        self._facts: dict[str, Any] = {}
        self._merged: Content | None = None

    def extract(self, names: Sequence[str], are_files: bool) -> Work[Extracted | None]:
        """Extract every part. Returns None if any part is stale and this build runs nothing."""
        keys = self._keys_of(names if are_files else ())
        results = yield from self._run([*map(Part, names)], *keys)
        firsts = dict(self._plans)
        if results is not None:
            demands = self._trainer().demands([each.facts for each in results.values()])
            again = [Part(name, own) for name, own in zip(names, demands, strict=True) if own is not None]
            for each in again if self._session.request.runs_steps else ():
                # The second extraction replaces this shard, so only the first one's facts need stay cached.
                self._plans[each.name].drop_shard()
            more = yield from self._run(again, *keys)
            results = None if more is None else results | more
        plans = [*firsts.values(), *self._plans.values()]
        if results is None:
            self._whole.tell(None, plans)
            return None
        summary, self._facts = self._trainer().summed_up({name: each.facts for name, each in results.items()})
        fresh = len({each.part.name for each in plans if each.will_run})
        self._whole.tell(f"{summary}; {fresh:,} of {len(names):,} part{'s' * (len(names) != 1)} read", plans)
        facts = self._facts | {"digests": [own for each in results.values() for own in each.facts["digests"]]}
        return Extracted(digest(repr([each.digest for each in results.values()])), facts, self._content)

    def _keys_of(self, files: Sequence[str]) -> tuple[dict[str, str], set[str]]:
        """The key of each part's file, and the set of all those keys and their folders' keys.

        The spec's pattern names the whole set, but a part depends only on its own file.
        """
        inputs = self._session.workspace.inputs
        folders = {folder for name in files for folder in Path(name).parents}
        own = {name: inputs.key(FILE, name) for name in files}
        return own, {*own.values(), *(inputs.key(FOLDER, each) for each in folders)}

    def _run(
        self, parts: Sequence[Part], files: Mapping[str, str], others: set[str]
    ) -> Work[dict[str, StepResult] | None]:
        for part in parts:
            plan = self._plans[part.name] = _PartPlan(self._whole, part, [files[part.name]] if files else [], others)
            yield from plan.called_before()
            plan.decide()
        return (yield from self._finish([self._plans[part.name] for part in parts]))

    def _finish(self, plans: Sequence[_PartPlan]) -> Work[dict[str, StepResult] | None]:
        """Each shard goes to the cache as it comes, so a build that is killed loses only those under way."""
        session, results, started = self._session, dict[str, StepResult](), 0
        total = len(waiting := deque(each for each in plans if each.will_run))
        with (
            session.observer.working(f"{self._whole.name}: extract") if total else contextlib.nullcontext() as progress
        ):
            for plan in plans:
                while waiting and started < _AHEAD * session.workers.size:
                    (ahead := waiting.popleft()).delegate(ahead.part)
                    started += 1
                with _noting_part(plan.part.name):
                    if (result := (yield from plan.result(partial(self._make, plan.part)))) is not None:
                        results[plan.part.name] = result._replace(output=None)
                if plan.will_run and result is not None:
                    started -= 1
                    free_imports(result)
                if progress is not None:
                    progress(1 - (len(waiting) + started) / total)
        return results if len(results) == len(plans) else None

    def _content(self) -> Work[Content]:
        session, plans = self._session, self._plans.values()
        if self._merged is None:
            if lost := [each for each in plans if each.shard() is None]:
                yield from self._finish(lost)
                self._whole.tell(f"{len(lost):,} of {len(plans):,} parts read again", lost)
            if len(shards := [own for each in plans if (own := each.shard()) is not None]) < len(plans):
                place, reason = session.place_of(self._whole.name), "what was just written there cannot be read back"
                raise Failure(Problem.UNWRITABLE_OUTPUT.at(place, path=session.cache.folder, reason=reason))
            with session.observer.working(f"{self._whole.name}: merge"):
                self._merged = self._trainer().merged(shards, self._facts)
            for each in plans:
                each.release_shard()
        return self._merged
