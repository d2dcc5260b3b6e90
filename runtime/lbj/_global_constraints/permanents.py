"""Exact sums over the matchings of a graph with a small side, by a recurrence over the subsets of that side."""

from __future__ import annotations

import math

import numpy as np

from lbj._global_constraints.base import Flags, Indexes, Numbers, grouped

# A sum in a vector costs about this share of a step in a trellis, and starting on a vector about this many steps.
_SUMS_TO_A_STEP, _STEPS_TO_START = 4, 100


class SubsetSums:
    """The ends of the larger side are *rows*, and are taken in turn. A state is the set of *columns* used so far."""

    def __init__(self, firsts: Indexes, seconds: Indexes, gains: Numbers, required: Flags) -> None:
        """The gains are finite. Each required end has a pair."""
        rows, columns = sorted((firsts, seconds), key=lambda side: -len(np.unique(side)))
        ends, self._columns = np.unique(columns, return_inverse=True)
        self._gains, self._rows = gains, [(own.tolist(), required[rows[own[0]]]) for own in grouped(rows)]
        states, needed = np.arange(2 ** len(ends)), int((1 << np.flatnonzero(required[ends])).sum())
        # Before each row, for each state: the logarithm of the sum over the ways to finish.
        self._after = [np.where(states & needed == needed, 0, -math.inf)]
        for pairs, is_required in reversed(self._rows):
            later = self._after[-1]
            self._after.append(now := np.full(len(states), -math.inf) if is_required else later.copy())
            for pair in pairs:
                free = self._half(now, pair, 0)
                np.logaddexp(free, self._half(later, pair, 1) + gains[pair], out=free)
        self._after.reverse()
        self.log_sum = float(self._after[0][0])

    @staticmethod
    def steps(firsts: Indexes, seconds: Indexes) -> float:
        columns = min(len(np.unique(firsts)), len(np.unique(seconds)), 64)
        return len(firsts) * (2.0**columns / _SUMS_TO_A_STEP + _STEPS_TO_START)

    def marginals(self) -> Numbers:
        """There must be a legal choice."""
        found, reached = np.zeros(len(self._gains)), np.zeros(len(self._after[0]))
        reached[0] = 1
        for (pairs, is_required), now, later in zip(self._rows, self._after, self._after[1:], strict=False):
            # A state that cannot be finished is never reached, so any finite number will do for it.
            now = np.where(now > -math.inf, now, 0)
            before, reached = reached, np.zeros(len(now)) if is_required else reached * np.exp(later - now)
            for pair in pairs:
                step = self._half(later, pair, 1) + self._gains[pair] - self._half(now, pair, 0)
                flow = self._half(before, pair, 0) * np.exp(step)
                self._half(reached, pair, 1)[...] += flow
                found[pair] = flow.sum()
        return found

    def drawn(self, random: np.random.RandomState) -> list[int]:
        """The pairs of one matching. There must be a legal choice."""
        state, chosen = 0, []
        for (pairs, is_required), later in zip(self._rows, self._after[1:], strict=True):
            bits = 1 << self._columns[pairs]
            totals = np.where(state & bits, -math.inf, later[state | bits] + self._gains[pairs])
            totals = np.append(totals, -math.inf if is_required else later[state])
            if (at := int(np.argmax(totals + random.gumbel(size=len(totals))))) < len(pairs):
                state |= int(bits[at])
                chosen.append(pairs[at])
        return chosen

    def _half(self, values: Numbers, pair: int, is_used: int) -> Numbers:
        """A view of the states in which the pair's column is used, or is free."""
        return values.reshape(-1, 2, 1 << self._columns[pair])[:, is_used]
