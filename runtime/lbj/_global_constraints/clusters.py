"""Clusters: just those pairs are chosen that lie within a cluster. So no cycle has exactly one pair that is not."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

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
    Rows,
    Violation,
    grouped,
    seed_from,
)
from lbj._global_constraints.graphs import Adjacency, components, path_cuts
from lbj._global_constraints.packing import inseparable, residuals
from lbj._global_constraints.partitions import Gibbs, move_nodes
from lbj._locks import cached_property

# In units of the mean positive gain. The clusters under gains that are shifted by these are moved as wholes.
_SHIFTS = (0.25, 0, -0.25, -0.5, -1)
_MOST_MERGINGS = 30
_ROUNDING = 1e-9


class Clusters(GlobalConstraint):
    text = "the chosen pairs are just those that lie within a cluster"
    method = "cutting planes"

    def holds(self, chosen: Flags) -> bool:
        return np.array_equal(self.within(self.joined_by(chosen)), chosen)

    def violation(self, chosen: Flags) -> Violation:
        owners = self.joined_by(chosen)
        missing = np.flatnonzero(self.within(owners) & ~chosen)
        pair, clusters = int(missing[0]), len(np.unique(owners[self.firsts[missing]]))
        text = "the first of these pairs is not chosen, but the others join its ends"
        return Violation(text, [pair, *self.path_between(pair, chosen)], clusters)

    def all_rows(self, budget: Budget) -> Iterator[Row]:
        """The cycles that have no chord are enough. Each is found from its least end."""
        neighbours: list[dict[int, int]] = [{} for _ in range(self.count)]
        for node, entries in enumerate(self._adjacency.lists()):
            for other, pair in entries:
                if (first := neighbours[node].setdefault(other, pair)) != pair and node < other:
                    yield from _cycle_rows([first, pair])
        paths = [[node, other] for node in range(self.count) for other in neighbours[node] if other > node]
        while paths:
            path = paths.pop()
            budget.spend(len(neighbours[path[-1]]))
            for node in neighbours[path[-1]]:
                if node <= path[0] or node in path or any(node in neighbours[each] for each in path[1:-1]):
                    continue
                if path[0] not in neighbours[node]:
                    paths.append([*path, node])
                elif node > path[1]:
                    steps = itertools.pairwise([*path, node, path[0]])
                    yield from _cycle_rows([neighbours[one][other] for one, other in steps])

    def parts(self) -> Iterator[tuple[NDArray[np.intp], Self]]:
        """Pairs that make no cycle need no rule."""
        return ((own, part) for own, part in super().parts() if len(own) >= part.count)

    def best(self, gains: Numbers, branch_and_cut: BranchAndCut) -> Found:
        """Local search finds an answer, and a bound merges the ends that no better one parts. Few are mostly left."""
        if (merged := self._without_forced(gains)) is None:
            return Found(None)
        owners, graph, gains = merged
        start = None
        for attempts_left in range(_MOST_MERGINGS, -1, -1):
            # No cluster of the best answer goes beyond what positive gains connect.
            is_kept = graph.within(blocks := graph.joined_by(gains > 0))
            graph, gains = Clusters(graph.count, graph.firsts[is_kept], graph.seconds[is_kept]), gains[is_kept]
            start = graph.improved(gains, start)
            if not (attempts_left and (is_merged := graph.surely_within(gains, start, blocks)).any()):
                break
            groups = graph.joined_by(is_merged)
            owners, (graph, gains) = groups[owners], graph.contracted(groups, gains)
            start = np.unique(start[np.unique(groups, return_index=True)[1]], return_inverse=True)[1].astype(np.int32)
        assert start is not None
        chosen, pieces = graph.within(start), sorted(grouped(blocks[graph.firsts]), key=len)
        answers = branch_and_cut([(graph.among(own), gains[own], chosen[own]) for own in pieces])
        for own, found in zip(pieces, answers, strict=True):
            chosen[own] = found.chosen
        gaps = [each.gap for each in answers if not each.is_proved]
        return Found(self.within(graph.joined_by(chosen)[owners]), not gaps, sum(gaps))

    def cuts(self, point: Numbers, matters: Flags) -> Rows:
        return Rows(*path_cuts(self.count, self.firsts, self.seconds, point, np.ones(len(point), bool)))

    def repaired(self, point: Numbers, gains: Numbers) -> Flags | None:
        if self.holds(point > 0.5):
            return point > 0.5
        if (merged := self._without_forced(gains)) is None:
            return None
        owners, graph, own_gains = merged
        rounded = graph.improved(self.contracted(owners, np.where(gains == -np.inf, gains, point - 0.5))[1])
        return self.within(graph.improved(own_gains, rounded)[owners])

    def draws(self, gains: Numbers, random: np.random.RandomState) -> Iterator[Draw]:
        """By Gibbs's sampler.

        It moves tight groups as well as single ends, which alone could never join two large ones.
        """
        if (merged := self._without_forced(gains)) is None:
            return
        owners, graph, gains = merged
        unit = float(gains[gains > 0].mean()) if (gains > 0).any() else 0.0
        groups = {each.tobytes(): each for shift in _SHIFTS for each in grouped(graph.improved(gains + shift * unit))}
        moved = [*np.arange(graph.count)[:, None], *(each for each in groups.values() if len(each) > 1)]
        # Chains that start apart show whether they mix.
        start = graph.improved(gains + unit * random.uniform(-0.5, 0.25) + random.logistic(size=len(gains)))
        sampler = Gibbs(graph._adjacency, gains, start, moved, seed_from(random))  # noqa: SLF001
        while True:
            yield Draw(self.within(sampler.sweep()[owners]))

    # Partitions, as a cluster's number for each end

    def joined_by(self, chosen: Flags) -> Indexes:
        return components(self.count, self.firsts, self.seconds, chosen)

    def within(self, owners: Indexes) -> Flags:
        is_inside: Flags = owners[self.firsts] == owners[self.seconds]
        return is_inside

    def contracted(self, owners: Indexes, gains: Numbers) -> tuple[Clusters, Numbers]:
        """With one end for each cluster, and one pair for all those between two clusters."""
        count, firsts, seconds = int(owners.max()) + 1, owners[self.firsts], owners[self.seconds]
        between = np.flatnonzero(firsts != seconds)
        keys = np.minimum(firsts, seconds)[between].astype(np.int64) * count + np.maximum(firsts, seconds)[between]
        keys, numbers = np.unique(keys, return_inverse=True)
        ends = (each.astype(np.int32) for each in np.divmod(keys, count))
        return Clusters(count, next(ends), next(ends)), np.bincount(numbers, gains[between], len(keys)).astype(float)

    def improved(self, gains: Numbers, owners: Indexes | None = None) -> Indexes:
        """Local search: it moves single ends, and then merges clusters, for as long as either gains."""
        owners = np.arange(self.count, dtype=np.int32) if owners is None else owners.copy()
        for _ in range(self.count):
            move_nodes(self._adjacency, gains, owners)
            owners = self.joined_by(self.within(owners))
            graph, between = self.contracted(owners, gains)
            if not move_nodes(graph._adjacency, between, merged := np.arange(graph.count, dtype=np.int32)):  # noqa: SLF001
                break
            owners = self.joined_by(self.within(merged[owners]))
        return owners

    def surely_within(self, gains: Numbers, owners: Indexes, blocks: Indexes) -> Flags:
        """Pairs that are within these clusters, and within those of a best partition too. No pair joins two blocks."""
        is_inside, block_of = self.within(owners), blocks[self.firsts]
        is_mistake = np.where(is_inside, gains < 0, gains > 0)
        left = residuals(self._adjacency, gains, is_mistake)
        gaps = np.bincount(block_of[is_mistake], left[is_mistake], self.count).astype(float)
        strong = inseparable(self._adjacency, np.where(gains > 0, left, 0), gaps[blocks] * (1 + _ROUNDING))
        is_sure: Flags = is_inside & (strong | (gaps[block_of] == 0))
        return is_sure

    def _without_forced(self, gains: Numbers) -> tuple[Indexes, Clusters, Numbers] | None:
        """The ends of forced pairs become one. None if that joins a pair that cannot be chosen."""
        owners = self.joined_by(gains == math.inf)
        if (gains[self.within(owners)] == -math.inf).any():
            return None
        return owners, *self.contracted(owners, gains)

    @cached_property
    def _adjacency(self) -> Adjacency:
        return Adjacency(self.count, self.firsts, self.seconds)


def _cycle_rows(pairs: list[int]) -> Iterator[Row]:
    return (Row([one], [each for each in pairs if each != one], 2 - len(pairs)) for one in pairs)
