"""Finding the statement that makes joint training slow."""

from __future__ import annotations

import time
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lbj._learners.base import Progress
from lbj._logic.problem import GroundProblem
from lbj._solving import exact
from lbj._solving.recognition import recognised

# In seconds of solving.
_BETWEEN_SAMPLES = 0.05


class Profile:
    """Now and then, it shares the time since its last look among the statements that the present problem strains."""

    def __init__(self, statements: Sequence[str], structures: Sequence[int], progress: Progress) -> None:
        """`structures` are places of statements. Each has its own algorithm, so only other rules are blamed."""
        self._statements, self._structures, self._progress = statements, structures, progress
        self._started, self._share, self._solving, self._sampled = time.monotonic(), 0.0, 0.0, -_BETWEEN_SAMPLES
        self._seconds: defaultdict[int, float] = defaultdict(float)

    def advance(self, share: float, remark: str = "") -> None:
        self._share = share
        self._progress(share)

    @contextmanager
    def solving(self, problem: GroundProblem, statements: bytes) -> Iterator[None]:
        """`statements` is as in a `HeadShape`."""
        # The first problem may be the one that never ends.
        if self._sampled < 0:
            self._sample(problem, statements)
        started = time.monotonic()
        yield
        self._solving += time.monotonic() - started
        if self._solving - self._sampled >= _BETWEEN_SAMPLES:
            self._sample(problem, statements)

    def _sample(self, problem: GroundProblem, statements: bytes) -> None:
        places, against = array("i", statements), _slowing_rules(problem)
        for place in map(places.__getitem__, against):
            if place not in self._structures:
                self._seconds[place] += (self._solving - self._sampled) / len(against)
        is_main_cost = self._sampled < 0 or 2 * self._solving > time.monotonic() - self._started
        place, self._sampled = max(self._seconds, key=self._seconds.__getitem__, default=-1), self._solving
        if is_main_cost and 0 <= place < len(self._statements):
            self._progress(self._share, f"solving is slowed most by {self._statements[place]}")


def _slowing_rules(problem: GroundProblem) -> list[int]:
    """There are none if a structure's own algorithm handles them all."""
    found = recognised(problem)
    return [] if found is not None and found.is_alone else exact.rules_against_best(problem)
