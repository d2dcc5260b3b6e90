"""A tree: each second has exactly one chosen pair, from its parent, and there is no cycle.

In a part, the end 0 stands for all the roots.
"""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lbj._global_constraints.arborescences import best_arcs, random_arcs, sum_over_trees
from lbj._global_constraints.base import (
    TOLERANCE,
    BranchAndCut,
    Budget,
    Draw,
    Fault,
    Flags,
    Found,
    GlobalConstraint,
    Indexes,
    Numbers,
    Row,
    Rows,
    Violation,
    grouped,
    seed_from,
)
from lbj._global_constraints.graphs import Adjacency, components

# A step of the limit on summing is worth so many of the elimination's.
_SUMS_TO_A_STEP = 40
_ROOT = 0


class Tree(GlobalConstraint):
    text = "each second has one chosen pair, from its parent, and there is no cycle"
    method = "Chu-Liu-Edmonds"
    # The algorithm only subtracts and compares doubles.
    resolution = 1e-12

    # Whether only one pair may leave the root, as in a dependency tree.
    has_one_top = False

    def holds(self, chosen: Flags) -> bool:
        has_parents = (np.bincount(self.seconds[chosen], minlength=self.count)[1:] == 1).all()
        return bool(has_parents and self._reached(chosen).all())

    def violation(self, chosen: Flags) -> Violation:
        parents = np.bincount(self.seconds[chosen], minlength=self.count)
        if len(odd := np.flatnonzero(parents[1:] != 1) + 1):
            is_own, has_any = self.seconds == odd[0], parents[odd[0]] > 0
            text = "this second has several parents" if has_any else "none of the pairs to this second is chosen"
            return Violation(text, np.flatnonzero(is_own & chosen if has_any else is_own).tolist(), len(odd))
        arc_to = dict(zip(self.seconds[chosen].tolist(), np.flatnonzero(chosen).tolist(), strict=True))
        is_lost = ~self._reached(chosen)
        node, steps = int(np.argmax(is_lost)), dict[int, int]()
        while node not in steps:
            steps[node] = len(steps)
            node = int(self.firsts[arc_to[node]])
        # Each cycle, with all that hangs from it, is one component of the ends that no root reaches.
        cycles = len(np.unique(components(self.count, self.firsts, self.seconds, chosen)[is_lost]))
        return Violation("these pairs make a cycle", [arc_to[each] for each in steps][steps[node] :][::-1], cycles)

    def all_rows(self, budget: Budget) -> Iterator[Row]:
        budget.spend(2 ** min(self.count, 100))
        yield from self._parent_rows()
        for size in range(2, self.count):
            for nodes in itertools.combinations(range(1, self.count), size):
                is_inside = np.isin(np.arange(self.count), nodes)
                yield Row(np.flatnonzero(is_inside[self.seconds] & ~is_inside[self.firsts]).tolist(), (), 1)

    def parts(self) -> Iterator[tuple[NDArray[np.intp], Self]]:
        self.check_no_loops()
        is_root = np.bincount(self.seconds, minlength=self.count) == 0
        numbers = np.where(is_root, _ROOT, np.cumsum(~is_root)).astype(np.int32)
        whole = type(self)(int(numbers.max(initial=0)) + 1, numbers[self.firsts], numbers[self.seconds])
        if len(lost := np.flatnonzero(~whole._reached(None)[numbers])):  # noqa: SLF001
            hint = "" if is_root.any() else ". A root is an end that is never a second, and there is none"
            raise Fault("no root can reach {}" + hint, end=int(lost[0]))
        owners = components(whole.count, whole.firsts, whole.seconds, whole.firsts != _ROOT)
        groups = grouped(owners[whole.seconds])
        return ((own, whole if len(groups) == 1 else whole.among(own)) for own in groups)

    def with_at_most_one(self, groups: Sequence[Indexes], is_possible: Flags) -> tuple[Self, list[bool]]:
        is_top, found = [self.needs_one_of(each, is_possible) for each in groups], copy.copy(self)
        found.has_one_top = any(is_top)
        return found, [top or not np.ptp(self.seconds[each]) for each, top in zip(groups, is_top, strict=True)]

    def needs_one_of(self, group: Indexes, is_possible: Flags) -> bool:
        return np.array_equal(group, np.flatnonzero((self.firsts == _ROOT) & is_possible))

    def best(self, gains: Numbers, branch_and_cut: BranchAndCut) -> Found:
        return Found(self._best(self._without_forced(gains)))

    def first_rows(self) -> Rows:
        return Rows.of(self._parent_rows())

    def cuts(self, point: Numbers, matters: Flags) -> Rows:
        """Some arc must enter each set of nodes. It looks among the cycles that the root does not reach."""
        rows = {}
        for least in (TOLERANCE, 0.25, 0.5):
            kept = (point > least) & ~self._reached(point > least)[self.seconds]
            # What hangs from a cycle is no part of it.
            while (is_tail := kept & (np.bincount(self.firsts[kept], minlength=self.count) == 0)[self.seconds]).any():
                kept &= ~is_tail
            owners = components(self.count, self.firsts, self.seconds, kept)
            inside = np.flatnonzero(owners[self.firsts] == owners[self.seconds])
            for own in (inside[each] for each in grouped(owners[self.firsts[inside]])):
                most = int((owners == owners[self.firsts[own[0]]]).sum()) - 1
                if point[own].sum() > most + 2 * TOLERANCE:
                    rows[own.tobytes()] = Row((), own.tolist(), -most)
        return Rows.of(rows.values())

    def repaired(self, point: Numbers, gains: Numbers) -> Flags | None:
        gains = self._without_forced(gains)
        return self._best(point + gains / (4 * self.count * (1 + np.abs(gains[np.isfinite(gains)]).max(initial=0))))

    def sums(self, gains: Numbers, budget: Budget) -> tuple[float, Numbers]:
        """By the matrix-tree theorem."""
        gains, handicap = self._without_forced(gains), 0.0
        if self.has_one_top:
            if (best := self._best(gains)) is None:
                return -math.inf, np.zeros(len(gains))
            # With this much off each arc from the root, all the trees that have two are lost in rounding.
            free = best_arcs(self.count, self.firsts, self.seconds, gains, False)
            assert free is not None
            handicap = float(gains[free].sum() - gains[best].sum()) + self.count * math.log(len(gains) + 1) + 40
            gains = gains - handicap * (self.firsts == _ROOT)
        budget.spend(self.count**2)
        total, marginals, sums = sum_over_trees(
            self.count, self.firsts, self.seconds, gains, _SUMS_TO_A_STEP * budget.steps
        )
        budget.spend(sums / _SUMS_TO_A_STEP)
        return total + handicap, marginals

    def draws(self, gains: Numbers, random: np.random.RandomState) -> Iterator[Draw]:
        """Exactly and independently, by Wilson's walks.

        Those can be trapped in a strong cycle. One parent after another is then drawn from its marginals.
        """
        if self._best(gains := self._without_forced(gains)) is None:
            return
        by_second = Adjacency(self.count, self.seconds, self.firsts, None, True)
        usual = self.sums(gains, Budget(math.inf))[1] if self.has_one_top else None
        while True:
            left = gains.copy()
            if usual is not None:
                self._settle(left, self.firsts == _ROOT, usual, random)
            # The node is chosen without regard to the walk, which would bias the draw.
            order = iter(random.permutation(self.count - 1) + 1)
            while (arcs := random_arcs(by_second, left, seed_from(random))) is None:
                marginals = sum_over_trees(self.count, self.firsts, self.seconds, left, math.inf)[1]
                self._settle(left, self.seconds == next(order), marginals, random)
            yield Draw(self._flags(arcs))

    def log_sum_near(self, gains: Numbers, marginals: Numbers) -> float:
        return self.sums(gains, Budget(math.inf))[0]

    def _settle(self, gains: Numbers, is_rival: Flags, marginals: Numbers, random: np.random.RandomState) -> None:
        """Draw the one arc that is chosen among these, and rule out its rivals."""
        rivals = np.flatnonzero(is_rival)
        arc = random.choice(rivals, p=marginals[rivals] / marginals[rivals].sum())
        gains[is_rival | (self.seconds == self.seconds[arc])] = -np.inf
        gains[arc] = 0

    def _best(self, gains: Numbers) -> Flags | None:
        arcs = best_arcs(self.count, self.firsts, self.seconds, gains, self.has_one_top)
        is_legal = arcs is not None and not (self.has_one_top and (self.firsts[arcs] == _ROOT).sum() > 1)
        return self._flags(arcs) if arcs is not None and is_legal else None

    def _without_forced(self, gains: Numbers) -> Numbers:
        """The rivals of a forced arc are ruled out, even if they are forced too."""
        if not (is_forced := gains == np.inf).any():
            return gains
        others = np.bincount(self.seconds[is_forced], minlength=self.count)[self.seconds] - is_forced
        return np.where(others > 0, -np.inf, np.where(is_forced, 0, gains))

    def _parent_rows(self) -> Iterator[Row]:
        for own in grouped(self.seconds):
            yield from (Row(own.tolist(), (), 1), Row((), own.tolist(), -1))

    def _reached(self, kept: Flags | None) -> Flags:
        return Adjacency(self.count, self.firsts, self.seconds, kept, True).reached(_ROOT)

    def _flags(self, arcs: Indexes) -> Flags:
        chosen = np.zeros(len(self.firsts), bool)
        chosen[arcs] = True
        return chosen
