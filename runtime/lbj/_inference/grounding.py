"""Running constraints on heads, with each object scored once and batches filled across heads.

Grounding needs each variable's labels as soon as it meets it. An object that waits for a batch gets
a placeholder, and its head is grounded again when all its scores are in.
"""

from __future__ import annotations

import itertools
import math
import sys
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from lbj._blame import blame
from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError, SolverError, brief
from lbj._inference.grounder import Grounder
from lbj._inference.helper_calls import RunningRules
from lbj._inference.lookups import PLACEHOLDER
from lbj._inference.objective import Objective
from lbj._inference.pattern_rules import state_patterns
from lbj._inference.repeats import check_no_repeats
from lbj._inference.unknown_labels import tell_of_unknown_labels
from lbj._learners.base import Row
from lbj._locks import cached_property
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.calls import supplied, this_call
from lbj._packages.memo import key_for
from lbj._packages.results import exact_key
from lbj._solving import patience

Head = TypeVar("Head")

# A batch is run before it is full if this many heads are waiting behind it.
_MOST_WAITING = 4096
RULES_IN_FULL = 200_000


@dataclass(slots=True)
class _Request:
    item: object
    row: Row | None = None


@dataclass(frozen=True)
class Grounding(Generic[Head]):
    body: Callable[[Grounder, Head], None]
    objective: Objective
    is_test: bool = False
    # Past this many rules, those that are plain clauses are kept as no more than that.
    in_full: int = sys.maxsize
    # Seconds for grounding one head and solving it. It sets each grounder's `deadline`.
    time_limit: float | None = None
    # Whether every label scores 0. It then raises NotShaped past `in_full` rules.
    is_blank: bool = False

    @property
    def name(self) -> str:
        return self.objective.owner.name

    @cached_property
    def compact(self) -> Grounding[Head]:
        return replace(self, in_full=RULES_IN_FULL)

    def within(self, time_limit: float | None) -> Grounding[Head]:
        return self if time_limit == self.time_limit else replace(self, time_limit=time_limit)

    def again_in_full(self, head: Head, first: Grounder) -> tuple[Grounding[Head], Grounder]:
        """Ground the head again with all its statements, in the time that the first grounder has left."""
        whole = replace(self, in_full=sys.maxsize)
        self.check_alike(head, first, second := whole.one(head, first.deadline), "to keep all its statements")
        return whole, second

    def deadline(self) -> float:
        """The deadline for a head whose grounding starts now."""
        return math.inf if self.time_limit is None else time.monotonic() + self.time_limit

    def out_of_time(self, head: Head) -> SolverError:
        return SolverError(
            f"{self.name} was still scoring and grounding {brief(head)} when its time limit of {self.time_limit} s "
            "ran out. Raise the limit, or make the head smaller."
        )

    def check_alike(self, head: Head, first: Grounder, second: Grounder, purpose: str) -> None:
        if len(first.variables) != len(second.variables):
            raise ConstraintError(
                f"{self.name} ran twice on {brief(head)}, {purpose}, and met other variables the second time. "
                "Give the head lists, not iterators, and do not change it in a constraint."
            )

    def each(self, heads: Iterable[Head], positions: Iterable[int] | None = None) -> Iterator[tuple[Head, Grounder]]:
        """Each head with its formulas, in order. Errors give its position."""
        queues: dict[Scorer, dict[Hashable, _Request]] = {}
        waiting: deque[_Attempt[Head]] = deque()
        heads, objective = supplied(heads), self.objective
        if any(map(objective.batch_size, objective.owner.classifiers)):
            heads = refusing_reuse(heads, f"{self.name} scores its heads in batches")
        for head, position in zip(heads, itertools.count() if positions is None else positions, strict=False):
            waiting.append(_Attempt(self, head, position, queues, self.deadline()))
            if queues:
                _run_batches(self.objective, queues, only_full=len(waiting) < _MOST_WAITING)
            while waiting and waiting[0].is_ready():
                yield waiting.popleft().resumed().finished()
        _run_batches(self.objective, queues, only_full=False)
        while waiting:
            yield waiting.popleft().resumed().finished()

    def one(self, head: Head, deadline: float | None = None, position: int | None = None) -> Grounder:
        queues: dict[Scorer, dict[Hashable, _Request]] = {}
        with this_call():
            deadline = self.deadline() if deadline is None else deadline
            attempt = _Attempt(self, head, position, queues, deadline)
            try:
                _run_batches(self.objective, queues, only_full=False, deadline=deadline)
            except patience.OutOfTime:
                raise self.out_of_time(head) from None
            return attempt.finished()[1]


class _Attempt(Generic[Head]):
    """One head on its way to being grounded."""

    def __init__(
        self,
        grounding: Grounding[Head],
        head: Head,
        position: int | None,
        queues: dict[Scorer, dict[Hashable, _Request]],
        deadline: float,
    ) -> None:
        self._grounding, self._head, self._position, self._queues = grounding, head, position, queues
        self._requests: dict[tuple[Scorer, Hashable], _Request] = {}
        self._deadline = deadline
        self._first = self._run(self._zeros if grounding.is_blank else self._score_or_queue)
        self._time_left = deadline - time.monotonic() if deadline < math.inf else deadline

    def resumed(self) -> _Attempt[Head]:
        """The time that it waited for other heads, and for the batches that they share, does not count against it."""
        if self._time_left < math.inf:
            self._deadline = self._first.deadline = time.monotonic() + self._time_left
        return self

    def is_ready(self) -> bool:
        return all(request.row is not None for request in self._requests.values())

    def finished(self) -> tuple[Head, Grounder]:
        grounder = self._run(self._recall) if self._requests else self._first
        self._grounding.check_alike(self._head, self._first, grounder, "to batch its scores")
        # The grounder refers back to this attempt, and a cycle would keep large formulas waiting for the collector.
        del self._first
        if grounder.has_values:
            check_no_repeats(self._grounding.name, self._head, grounder)
        if grounder.unknown_labels:
            tell_of_unknown_labels(grounder)
        return self._head, grounder

    def _run(self, score: Callable[[Scorer, Any], Row]) -> Grounder:
        grounding = self._grounding
        grounder = Grounder(
            score, grounding.objective, grounding.is_test, grounding.in_full, self._deadline, grounding.is_blank
        )
        current = modes.current
        outer, outer_rules = current.mode, current.rules
        current.mode = outer.predicting or outer
        rules = current.rules = RunningRules(grounder)
        try:
            with this_call() as call:
                call.note(grounding.objective.owner.instance)
                grounding.body(grounder, self._head)
            rules.check_all()
            # A compiled chain applies the patterns of a blank head itself.
            objective = grounding.objective
            if (grounder.patterns or objective.new_tags) and objective.obeys_patterns and not grounding.is_blank:
                state_patterns(grounder)
        except patience.OutOfTime:
            raise grounding.out_of_time(self._head) from None
        except Exception as error:
            blame(error, grounding.name, self._head, self._position)
            raise
        finally:
            current.mode, current.rules = outer, outer_rules
        return grounder

    def _zeros(self, classifier: Scorer, item: object) -> Row:
        labels = self._grounding.objective.usual_labels(classifier)
        return PLACEHOLDER if labels is None else (labels, [0.0] * (len(labels) * (1 + classifier.is_multi)))

    def _score_or_queue(self, classifier: Scorer, item: object) -> Row:
        if self._deadline < math.inf:
            patience.check(self._deadline)
        if self._grounding.objective.batch_size(classifier) is None:
            return self._grounding.objective.row(classifier, item)
        # Equal objects are one variable of a head, but another head's may differ in ways that `==` does not see.
        queue = self._queues.setdefault(classifier, {})
        self._requests[classifier, key_for(item)] = queue.setdefault(exact_key(item), _Request(item))
        return PLACEHOLDER

    def _recall(self, classifier: Scorer, item: object) -> Row:
        key = key_for(item)
        if (request := self._requests.get((classifier, key))) and request.row is not None:
            return request.row
        earlier = self._first.tables.get(classifier, {}).get(key)
        return (
            self._grounding.objective.row(classifier, item) if earlier is None or earlier.row is None else earlier.row
        )


def _run_batches(
    objective: Objective, queues: dict[Scorer, dict[Hashable, _Request]], *, only_full: bool, deadline: float = math.inf
) -> None:
    for classifier, queue in queues.items():
        size = objective.batch_size(classifier) or 1
        while len(queue) >= (size if only_full else 1):
            patience.check(deadline)
            requests = [queue.pop(key) for key in list(itertools.islice(queue, size))]
            items = [request.item for request in requests]
            try:
                with modes.predicting():
                    rows = objective.rows(classifier, items)
            except Exception as error:
                blame(error, classifier.name, items)
                raise
            for request, row in zip(requests, rows, strict=True):
                request.row = row
