"""A matching: no first, and no second, is in two chosen pairs.

Its rules are plain ones, so it is never a node of the formulas. The solver recognises it, however it was written.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lbj._global_constraints.assignment import Worm, assign
from lbj._global_constraints.base import (
    BranchAndCut,
    Budget,
    Draw,
    Flags,
    Found,
    GlobalConstraint,
    Indexes,
    Numbers,
    Row,
    grouped,
    seed_from,
)
from lbj._global_constraints.graphs import Adjacency
from lbj._global_constraints.permanents import SubsetSums


class Matching(GlobalConstraint):
    text = "no first, and no second, is in two chosen pairs"
    method = "assignment"
    # The algorithm only adds and compares doubles.
    resolution = 1e-12

    # The firsts that must be in a chosen pair. No end is both a first and a second.
    required: Flags | None = None
    # The gains that were last summed over, with their open pairs and their sums, since many draws may follow.
    _summed: tuple[Numbers, Indexes, SubsetSums] | None = None

    def holds(self, chosen: Flags) -> bool:
        uses = np.bincount(np.append(self.firsts[chosen], self.seconds[chosen]), minlength=self.count)
        return bool((uses <= 1).all() and (self.required is None or uses[self.required].all()))

    def all_rows(self, budget: Budget) -> Iterator[Row]:
        for ends in (self.firsts, self.seconds):
            yield from (Row((), own.tolist(), -1) for own in grouped(ends))

    def best(self, gains: Numbers, branch_and_cut: BranchAndCut) -> Found:
        if (problem := self._without_forced(gains)) is None:
            return Found(None)
        gains, required, is_open = problem
        # A first that may stay alone never takes a pair that loses.
        found = assign(self._by_first(is_open & ((gains > 0) | required[self.firsts])), gains, required)
        return Found(None if found is None else self._flags(found[0]))

    def sums(self, gains: Numbers, budget: Budget) -> tuple[float, Numbers]:
        budget.spend(SubsetSums.steps(self.firsts, self.seconds))
        chances = np.zeros(len(gains))
        if (found := self._subset_sums(gains)) is None:
            return -np.inf, chances
        chances[found[0]] = found[1].marginals()
        return found[1].log_sum, chances

    def exact_draw(self, gains: Numbers, random: np.random.RandomState) -> Flags:
        found = self._subset_sums(gains)
        assert found is not None
        return self._flags(found[0][found[1].drawn(random)])

    def draws(self, gains: Numbers, random: np.random.RandomState) -> Iterator[Draw]:
        if (problem := self._without_forced(gains)) is None:
            return
        gains, required, is_open = problem
        graph = self._by_first(is_open)
        if (best := assign(graph, gains, required)) is None:
            return
        # Chains that start apart show whether they mix.
        start = assign(graph, gains + random.logistic(size=len(gains)), required)
        assert start is not None
        worm = Worm(graph, gains, required, best[1], start[0], seed_from(random))
        while True:
            yield Draw(self._flags(worm.sweep()), chances=worm.chances())

    def within_bounds(self, marginals: Numbers) -> Numbers:
        excess = np.maximum(np.bincount(self.seconds, marginals, self.count), 1)[self.seconds]
        # The marginals of a required first add up to 1, and must go on doing so.
        return marginals / (excess if self.required is None else np.where(self.required[self.firsts], 1, excess))

    def log_sum_near(self, gains: Numbers, marginals: Numbers) -> float:
        """Bethe's approximation."""
        taken = np.bincount(self.firsts, marginals, self.count) + np.bincount(self.seconds, marginals, self.count)
        is_open = np.isfinite(gains)
        entropy = _entropy(marginals) - _entropy(1 - marginals) + _entropy(1 - taken)
        return float(marginals[is_open] @ gains[is_open]) + entropy

    def _subset_sums(self, gains: Numbers) -> tuple[Indexes, SubsetSums] | None:
        """The open pairs, and the sums over them. None if no choice is legal."""
        if (summed := self._summed) is None or summed[0] is not gains:
            if (problem := self._without_forced(gains)) is None:
                return None
            finite, required, is_open = problem
            pairs = np.flatnonzero(is_open).astype(np.int32)
            if not np.isin(np.flatnonzero(required), self.firsts[pairs]).all():
                return None
            sums = SubsetSums(self.firsts[pairs], self.seconds[pairs], finite[pairs], required)
            self._summed = summed = gains, pairs, sums
        return summed[1:] if summed[2].log_sum > -np.inf else None

    def _without_forced(self, gains: Numbers) -> tuple[Numbers, Flags, Flags] | None:
        """Gains, required firsts and open pairs, such that a forced pair has no rival. None if two are rivals."""
        required = np.zeros(self.count, bool) if self.required is None else self.required
        is_open, is_forced = gains > -np.inf, gains == np.inf
        if not is_forced.any():
            return gains, required, is_open
        uses = np.bincount(np.append(self.firsts[is_forced], self.seconds[is_forced]), minlength=self.count)
        if uses.max() > 1:
            return None
        required = required.copy()
        required[self.firsts[is_forced]] = True
        is_open &= is_forced | (uses[self.firsts] + uses[self.seconds] == 0)
        return np.where(is_forced, 0, gains), required, is_open

    def _by_first(self, kept: Flags) -> Adjacency:
        return Adjacency(self.count, self.firsts, self.seconds, kept, True)

    def _flags(self, pairs: Indexes) -> Flags:
        """`pairs` has each end's, or -1."""
        chosen = np.zeros(len(self.firsts) + 1, bool)
        chosen[pairs] = True
        return chosen[:-1]


def _entropy(chances: Numbers) -> float:
    chances = chances[chances > 0]
    return float(-chances @ np.log(chances))
