"""A metric of the clusters that chosen pairs make."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from lbj._errors import LbjError
from lbj._features.examples import Task
from lbj._identity import key_for
from lbj._metrics.chosen import is_chosen
from lbj._metrics.measures import Metric
from lbj.data._pairs import ends_of


@dataclass(frozen=True)
class BCubed(Metric):
    """The B-cubed F1 of the clusters that the chosen pairs join. The objects are pairs, and each end counts once."""

    tasks = frozenset({Task.LABEL})
    needs_objects = True
    name = "b_cubed"

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        if not len(gold):
            raise LbjError("A metric needs at least one example.")
        if len(objects) != len(gold):
            raise LbjError("BCubed needs the pair that each label is for, as its third argument.")
        places: dict[Hashable, int] = {}
        edges = [[places.setdefault(key_for(end), len(places)) for end in ends_of("BCubed", each)] for each in objects]
        truths, guesses = (_components(len(places), edges, labels) for labels in (gold, predicted))
        true_sizes, guessed_sizes = Counter(truths), Counter(guesses)
        overlaps = Counter(zip(truths, guesses, strict=True)).items()
        precision = math.fsum(size**2 / guessed_sizes[guess] for (_, guess), size in overlaps) / len(places)
        recall = math.fsum(size**2 / true_sizes[truth] for (truth, _), size in overlaps) / len(places)
        return 2 * precision * recall / (precision + recall)


def _components(count: int, edges: Sequence[Sequence[int]], labels: Sequence[Any]) -> list[int]:
    """For each end, the one that stands for all the ends that chosen edges connect it to."""
    parents = list(range(count))

    def root(end: int) -> int:
        while parents[end] != end:
            parents[end] = parents[parents[end]]
            end = parents[end]
        return end

    for (first, second), label in zip(edges, labels, strict=True):
        if is_chosen(label):
            parents[root(first)] = root(second)
    return [*map(root, range(count))]
