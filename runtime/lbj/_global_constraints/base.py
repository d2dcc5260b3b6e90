"""What a global constraint must say of itself, and what it may add to be solved and summed faster.

Its candidates are numbered pairs of numbered ends. A candidate's *gain* is what choosing it adds to the objective. A
gain of infinity means that it must be chosen, and adds nothing. One of minus infinity means that it cannot be.
"""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._global_constraints.graphs import Adjacency, components

Flags: TypeAlias = NDArray[np.bool_]
Indexes: TypeAlias = NDArray[np.int32]
Numbers: TypeAlias = NDArray[np.float64]

# A point that misses a row by less than this is taken to meet it.
TOLERANCE = 1e-6


class Row(NamedTuple):
    """The chosen ones among `added`, less those among `subtracted`, number `least` or more."""

    added: Sequence[int]
    subtracted: Sequence[int]
    least: int


class Rows(NamedTuple):
    """Many, with their entries end to end."""

    bounds: Indexes
    candidates: Indexes
    signs: Indexes
    least: Indexes

    @staticmethod
    def of(rows: Iterable[Row]) -> Rows:
        listed = list(rows)
        sizes = np.array([len(side) for row in listed for side in row[:2]], np.int32)
        return Rows(
            np.concatenate([[0], np.cumsum(sizes)[1::2]]).astype(np.int32),
            np.fromiter(itertools.chain.from_iterable(side for row in listed for side in row[:2]), np.int32),
            np.repeat(np.tile(np.array([1, -1], np.int32), len(listed)), sizes),
            np.array([row.least for row in listed], np.int32),
        )

    def joined(self, more: Rows) -> Rows:
        others = (np.concatenate(pair) for pair in zip(self[1:], more[1:], strict=True))
        return Rows(np.concatenate([self.bounds, self.bounds[-1] + more.bounds[1:]]), *others)


class Found(NamedTuple):
    """The best choice found, or None. When proved, it is optimal, or there is none."""

    chosen: Flags | None
    is_proved: bool = True
    # Unless it is proved, the most by which another choice can beat it.
    gap: float = math.inf


class Draw(NamedTuple):
    chosen: Flags
    # The logarithm of what it counts for, if it was not drawn with its own probability.
    log_weight: float = 0.0
    # Numbers with the same mean as `chosen`, and less noise.
    chances: Numbers | None = None


class Violation(NamedTuple):
    """Why a choice is not legal: a few candidates that show it, and what is wrong with them."""

    text: str
    candidates: list[int]
    # In how many places the choice goes wrong, of which this is the first.
    places: int


class Fault(Exception):
    """The pairs cannot be right. `text` has `{}` in the place of the pair or the end at fault."""

    def __init__(self, text: str, *, pair: int | None = None, end: int | None = None) -> None:
        self.text, self.pair, self.end = text, pair, end


class OverBudget(Exception):
    pass


class Budget:
    def __init__(self, steps: float) -> None:
        self.steps = steps

    def spend(self, steps: float = 1) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OverBudget


# Solves some constraints by branch and cut. Each comes with its gains and a legal choice.
BranchAndCut: TypeAlias = "Callable[[Sequence[tuple[GlobalConstraint, Numbers, Flags]]], list[Found]]"


class GlobalConstraint(ABC):
    # Its rule in words, and the name of its own algorithm.
    text: ClassVar[str]
    method: ClassVar[str]
    # That algorithm may take two costs for equal if they differ by less than this share, as HiGHS does.
    resolution: ClassVar[float] = 1e-7
    # What a user passes: a classifier and its pairs, once or twice.
    parameters: ClassVar[tuple[str, ...]] = ("classifier", "pairs")
    # Whether they are spans instead, whose ends are the boundaries between tokens.
    takes_spans: ClassVar[bool] = False

    def __init__(self, count: int, firsts: Indexes, seconds: Indexes, split: int = 0) -> None:
        """There are `count` ends. If it takes two lists of pairs, `split` is where the second starts."""
        self.count, self.firsts, self.seconds, self.split = count, firsts, seconds, split

    # What defines it

    @abstractmethod
    def holds(self, chosen: Flags) -> bool: ...

    @abstractmethod
    def all_rows(self, budget: Budget) -> Iterator[Row]:
        """Rows that just the legal choices meet. They may be exponentially many."""

    def violation(self, chosen: Flags) -> Violation:
        """What is wrong with this choice of candidates, which must be an illegal one."""
        return Violation("these cannot all be chosen", np.flatnonzero(chosen).tolist(), 1)

    def path_between(self, pair: int, kept: Flags) -> list[int]:
        """The fewest of the kept candidates that join the pair's ends, whichever end of each is first."""
        neighbours = Adjacency(self.count, self.firsts, self.seconds, kept).lists()
        start, end = int(self.firsts[pair]), int(self.seconds[pair])
        came_by, queue, path = {start: (start, -1)}, [start], []
        for node in queue:
            for other, candidate in neighbours[node]:
                if other not in came_by:
                    came_by[other] = node, candidate
                    queue.append(other)
        while end != start:
            end, candidate = came_by[end]
            path.append(candidate)
        return path[::-1]

    def parts(self) -> Iterator[tuple[NDArray[np.intp], Self]]:
        """Independent constraints that together are this one, each with the indexes of its candidates.

        Raises a Fault for pairs that make no sense.
        """
        self.check_no_loops()
        owners = components(self.count, self.firsts, self.seconds)
        return ((own, self.among(own)) for own in grouped(owners[self.firsts]))

    def check_no_loops(self) -> None:
        if len(loops := np.flatnonzero(self.firsts == self.seconds)):
            raise Fault("{} pairs an end with itself", pair=int(loops[0]))

    def among(self, candidates: NDArray[np.intp]) -> Self:
        """For only these ascending candidates. Their ends are numbered afresh, in the same order."""
        ends, numbers = np.unique(np.append(self.firsts[candidates], self.seconds[candidates]), return_inverse=True)
        firsts, seconds = np.split(numbers.astype(np.int32), 2)
        return type(self)(len(ends), firsts, seconds, int((candidates < self.split).sum()))

    # The best choice

    def with_at_most_one(self, groups: Sequence[Indexes], is_possible: Flags) -> tuple[Self, list[bool]]:
        """Other rules let at most one of each group be chosen. It says which of those it will see to itself."""
        return self, [False] * len(groups)

    def needs_one_of(self, group: Indexes, is_possible: Flags) -> bool:
        """True if it knows that every legal choice has one of these."""
        return False

    @abstractmethod
    def best(self, gains: Numbers, branch_and_cut: BranchAndCut) -> Found: ...

    def first_rows(self) -> Rows:
        """The rows that a linear program starts with."""
        return Rows.of([])

    def cuts(self, point: Numbers, matters: Flags) -> Rows:
        """Rows that the point breaks. For a whole point there are some, unless `repaired` leaves all that `matters`."""
        raise NotImplementedError

    def repaired(self, point: Numbers, gains: Numbers) -> Flags | None:
        """A good legal choice that is near the point."""
        raise NotImplementedError

    # Probabilities

    def sums(self, gains: Numbers, budget: Budget) -> tuple[float, Numbers]:
        """The logarithm of the sum over the legal choices, and each candidate's probability. Both are exact."""
        raise OverBudget

    def exact_draw(self, gains: Numbers, random: np.random.RandomState) -> Flags:
        """One independent draw. It is asked only where `sums` is within its budget."""
        return next(self.draws(gains, random)).chosen

    @abstractmethod
    def draws(self, gains: Numbers, random: np.random.RandomState) -> Iterator[Draw]:
        """An endless stream of draws, which may come from a Markov chain. It is empty if no choice is legal."""

    def within_bounds(self, marginals: Numbers) -> Numbers:
        """The mean of the draws' `chances`, without any excess that noise has given it."""
        return marginals

    def log_sum_near(self, gains: Numbers, marginals: Numbers) -> float:
        """An estimate for the distribution that `draws` follow, apart from their weights. NaN if it has none."""
        return math.nan


def grouped(owners: NDArray[np.integer]) -> list[NDArray[np.intp]]:
    """The ascending indexes of each distinct owner."""
    order = np.argsort(owners, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else []


def seed_from(random: np.random.RandomState) -> int:
    return int(random.randint(0, 2**62, dtype=np.int64))
