"""Connectivity: each pair is chosen just if a path of chosen links joins its ends. The links come after the pairs."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from lbj._global_constraints.base import (
    TOLERANCE,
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
)
from lbj._global_constraints.graphs import Adjacency, components, path_cuts
from lbj._locks import cached_property


class Connects(GlobalConstraint):
    text = "a pair is chosen just if a path of chosen links joins its ends"
    method = "the best links"
    parameters = ("classifier", "pairs", "linker", "links")

    @cached_property
    def _groups(self) -> Indexes:
        """For each link, the number of the group of which at most one is chosen."""
        return np.arange(len(self.firsts) - self.split, dtype=np.int32)

    def holds(self, chosen: Flags) -> bool:
        return np.array_equal(self._with_pairs(chosen[self.split :]), chosen)

    def violation(self, chosen: Flags) -> Violation:
        wrong = np.flatnonzero(self._with_pairs(chosen[self.split :]) != chosen)
        if chosen[pair := int(wrong[0])]:
            return Violation("this pair is chosen, but no chosen links join its ends", [pair], len(wrong))
        path = self.path_between(pair, chosen & (np.arange(len(chosen)) >= self.split))
        return Violation("this pair is not chosen, but the links after it join its ends", [pair, *path], len(wrong))

    def all_rows(self, budget: Budget) -> Iterator[Row]:
        is_link = np.arange(len(self.firsts)) >= self.split
        neighbours = Adjacency(self.count, self.firsts, self.seconds, is_link).lists()
        owners = self._owners(is_link[self.split :])
        for pair in range(self.split):
            start, end = int(self.firsts[pair]), int(self.seconds[pair])
            paths: list[tuple[list[int], list[int]]] = [([start], [])]
            while paths:
                nodes, links = paths.pop()
                budget.spend(len(neighbours[nodes[-1]]))
                if nodes[-1] == end:
                    yield Row([pair], links, 1 - len(links))
                    continue
                paths += [([*nodes, on], [*links, by]) for on, by in neighbours[nodes[-1]] if on not in nodes]
            if owners[start] != owners[end]:
                yield Row((), [pair], 0)
                continue
            others = {*np.flatnonzero(owners == owners[start]).tolist()} - {start, end}
            budget.spend(2 ** min(len(others), 100))
            for chosen in (each for size in range(len(others) + 1) for each in itertools.combinations(others, size)):
                side = {start, *chosen}
                yield Row([by for node in side for on, by in neighbours[node] if on not in side], [pair], 0)

    def with_at_most_one(self, groups: Sequence[Indexes], is_possible: Flags) -> tuple[Self, list[bool]]:
        numbers, is_grouped, is_taken = self._groups.copy(), np.zeros(len(self._groups), bool), []
        for links in (each - self.split for each in groups):
            is_taken.append(int(links.min()) >= 0 and not is_grouped[links].any())
            if is_taken[-1]:
                numbers[links], is_grouped[links] = links[0], True
        found = copy.copy(self)
        found._groups = numbers  # noqa: SLF001
        return found, is_taken

    def best(self, gains: Numbers, branch_and_cut: BranchAndCut) -> Found:
        """The best links are proved to be the answer if they give each pair the value that it would have alone."""
        chosen = self._with_pairs(self._best_links(gains[self.split :]))
        losses = np.where(chosen, -gains, gains)
        if losses.max() == math.inf:
            return Found(None, False)
        return Found(chosen, bool((losses[: self.split] <= 0).all()))

    def cuts(self, point: Numbers, matters: Flags) -> Rows:
        """A path of links or pairs forces a pair. A pair needs a link out of any set that has just one of its ends."""
        is_target = matters & (np.arange(len(point)) < self.split)
        links, wanted = np.arange(self.split, len(point)), np.flatnonzero(is_target & (point > TOLERANCE))
        rows = {}
        for least in (TOLERANCE, 0.25, 0.5):
            owners = self._owners(point[links] > least)
            firsts, seconds = owners[self.firsts], owners[self.seconds]
            crossing = links[firsts[links] != seconds[links]]
            flows = np.bincount(np.append(firsts[crossing], seconds[crossing]), np.tile(point[crossing], 2), self.count)
            for sides in (firsts, seconds):
                is_short = (firsts[wanted] != seconds[wanted]) & (flows[sides[wanted]] < point[wanted] - 2 * TOLERANCE)
                # One pair for each set is enough to make it reach out.
                for side, pair in dict(zip(sides[wanted[is_short]], wanted[is_short], strict=True)).items():
                    leaving = crossing[(firsts[crossing] == side) | (seconds[crossing] == side)]
                    rows[pair, leaving.tobytes()] = Row(leaving.tolist(), [pair], 0)
        usable = np.where(is_target | (np.arange(len(point)) >= self.split), point, 0)
        return Rows(*path_cuts(self.count, self.firsts, self.seconds, usable, is_target)).joined(Rows.of(rows.values()))

    def repaired(self, point: Numbers, gains: Numbers) -> Flags | None:
        return self._with_pairs(point[self.split :] > 0.5)

    def draws(self, gains: Numbers, random: np.random.RandomState) -> Iterator[Draw]:
        """The links are drawn alone, and the pairs that they join give the weight."""
        own, pairs = gains[self.split :], np.where(np.isfinite(gains), gains, 0)[: self.split]
        while True:
            noise = random.gumbel(size=(2, len(own)))
            chosen = self._with_pairs(self._best_links(own + noise[0] - noise[1][self._groups]))
            is_legal = np.where(chosen, -gains, gains).max() < math.inf
            yield Draw(chosen, float(pairs @ chosen[: self.split]) if is_legal else -math.inf)

    def log_sum_near(self, gains: Numbers, marginals: Numbers) -> float:
        own, totals = gains[self.split :], np.zeros(len(self._groups))
        np.logaddexp.at(totals, self._groups, own)
        return float(totals[np.isfinite(totals)].sum())

    def _best_links(self, gains: Numbers) -> Flags:
        order = np.lexsort((-gains, self._groups))
        chosen = np.zeros(len(gains), bool)
        chosen[order[np.diff(self._groups[order], prepend=-1) > 0]] = True
        return chosen & (gains > 0)

    def _owners(self, links: Flags) -> Indexes:
        return components(self.count, self.firsts[self.split :], self.seconds[self.split :], links)

    def _with_pairs(self, links: Flags) -> Flags:
        owners = self._owners(links)
        return np.append(owners[self.firsts[: self.split]] == owners[self.seconds[: self.split]], links)
