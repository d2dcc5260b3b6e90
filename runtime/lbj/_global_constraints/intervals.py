"""Spans that do not overlap, and spans that do not cross.

The ends are the boundaries between tokens, in their order. A span's first is its start, and its second its stop.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from lbj._global_constraints.base import (
    TOLERANCE,
    BranchAndCut,
    Budget,
    Draw,
    Flags,
    Found,
    GlobalConstraint,
    Numbers,
    Row,
    Rows,
    Violation,
    grouped,
    seed_from,
)
from lbj._global_constraints.charts import Chart, innermost

# A step of the limit on summing is worth so many of a chart's terms.
_TERMS_TO_A_STEP = 40


class _Intervals(GlobalConstraint):
    parameters = ("classifier", "spans")
    takes_spans = True
    nests: ClassVar[bool]

    @abstractmethod
    def _clash_with(self, chosen: Flags) -> Flags:
        """The spans that cannot be chosen beside one of these, other than themselves."""

    def holds(self, chosen: Flags) -> bool:
        return not (self._clash_with(chosen) & chosen).any()

    def violation(self, chosen: Flags) -> Violation:
        clashing = np.flatnonzero(self._clash_with(chosen) & chosen)
        is_first = np.arange(len(chosen)) == clashing[0]
        rivals = np.flatnonzero(self._clash_with(is_first) & chosen & ~is_first)
        text = f"these spans {'cross' if self.nests else 'share a token'}"
        return Violation(text, [int(clashing[0]), int(rivals[0])], len(clashing) // 2)

    def parts(self) -> Iterator[tuple[NDArray[np.intp], Self]]:
        """Split the spans into independent groups, at the boundaries that no span crosses."""
        passing = np.bincount(self.firsts + 1, minlength=self.count) - np.bincount(self.seconds, minlength=self.count)
        groups = grouped(np.cumsum(np.cumsum(passing) == 0)[self.firsts])
        return ((own, self if len(groups) == 1 else self.among(own)) for own in groups)

    def best(self, gains: Numbers, branch_and_cut: BranchAndCut) -> Found:
        return Found(self._best(gains))

    def repaired(self, point: Numbers, gains: Numbers) -> Flags | None:
        return point > 0.5 if self.holds(point > 0.5) else self._best(np.where(np.isinf(gains), gains, point - 0.25))

    def sums(self, gains: Numbers, budget: Budget) -> tuple[float, Numbers]:
        if (chart := self._chart(gains)) is None:
            return -math.inf, np.zeros(len(gains))
        budget.spend(chart.terms() / _TERMS_TO_A_STEP)
        return chart.log_sum(), np.where(gains == np.inf, 1, chart.marginals())

    def draws(self, gains: Numbers, random: np.random.RandomState) -> Iterator[Draw]:
        """Exactly and independently."""
        if (chart := self._chart(gains)) is not None:
            chart.log_sum()
            while True:
                yield Draw(chart.drawn(seed_from(random)) | (gains == np.inf))

    def log_sum_near(self, gains: Numbers, marginals: Numbers) -> float:
        return self.sums(gains, Budget(math.inf))[0]

    def _best(self, gains: Numbers) -> Flags | None:
        chart = self._chart(np.where(gains > 0, gains, -np.inf))
        return None if chart is None else chart.best() | (gains == np.inf)

    def _chart(self, gains: Numbers) -> Chart | None:
        """A chart of the spans that the forced ones leave free. None if two forced spans clash."""
        if (is_forced := gains == np.inf).any():
            if ((clashes := self._clash_with(is_forced)) & is_forced).any():
                return None
            gains = np.where(clashes | is_forced, -np.inf, gains)
        return Chart(self.count, self.firsts, self.seconds, gains, self.nests)


class Disjoint(_Intervals):
    text = "no two chosen spans share a token"
    method = "semi-Markov Viterbi"
    nests = False

    def all_rows(self, budget: Budget) -> Iterator[Row]:
        """One for each token. Those have whole corners, so a linear program needs no cuts."""
        lengths = self.seconds - self.firsts
        budget.spend(int(lengths.sum()))
        spans, tokens = _ranges(self.firsts, lengths)
        return (Row((), spans[own].tolist(), -1) for own in grouped(tokens) if len(own) > 1)

    def first_rows(self) -> Rows:
        return Rows.of(self.all_rows(Budget(math.inf)))

    def cuts(self, point: Numbers, matters: Flags) -> Rows:
        return Rows.of([])

    def _clash_with(self, chosen: Flags) -> Flags:
        started, stopped = (np.bincount(each[chosen], minlength=self.count) for each in (self.firsts, self.seconds))
        overlaps = (np.cumsum(started) - started)[self.seconds] - np.cumsum(stopped)[self.firsts]
        clashes: Flags = overlaps > chosen
        return clashes


class Nested(_Intervals):
    text = "no two chosen spans cross"
    method = "CKY"
    nests = True

    def all_rows(self, budget: Budget) -> Iterator[Row]:
        return (Row((), pair, -1) for pair in self._crossing(np.arange(len(self.firsts)), budget).tolist())

    def cuts(self, point: Numbers, matters: Flags) -> Rows:
        pairs = self._crossing(np.flatnonzero(point > TOLERANCE), Budget(math.inf))
        return Rows.of(Row((), pair, -1) for pair in pairs[point[pairs].sum(axis=1) > 1 + 2 * TOLERANCE].tolist())

    def _clash_with(self, chosen: Flags) -> Flags:
        latest, earliest = innermost(self.count, self.firsts[chosen], self.seconds[chosen])
        clashes: Flags = (earliest[self.firsts] < self.seconds) | (latest[self.seconds] > self.firsts)
        return clashes

    def _crossing(self, spans: NDArray[np.intp], budget: Budget) -> NDArray[np.intp]:
        """The pairs of these in which the second starts inside the first, and stops after it."""
        spans = spans[np.argsort(self.firsts[spans], kind="stable")]
        starts, stops = self.firsts[spans], self.seconds[spans]
        following = np.searchsorted(starts, starts, "right")
        counts = np.searchsorted(starts, stops) - following
        budget.spend(int(counts.sum()))
        ones, others = _ranges(following, counts)
        return spans[np.stack([ones, others], axis=1)[stops[others] > stops[ones]]]


def _ranges(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each number of each range: which range it is in, and the number."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - (np.cumsum(lengths) - lengths))[owners]
