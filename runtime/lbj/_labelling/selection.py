"""Choosing the objects that are most worth labelling: those of which a model is least sure, without near duplicates."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Two objects whose features have this cosine teach much the same.
_NEAR = 0.6
# The rarity of a feature is judged among at least so many candidates.
_FEWEST_CANDIDATES = 1000


def margins(probabilities: NDArray[np.float64], *, is_multi: bool) -> NDArray[np.float64]:
    """For each row, how far the answer leads its best rival."""
    if is_multi:
        return np.asarray(np.abs(2 * probabilities - 1).min(axis=1, initial=1))
    padded = np.sort(np.pad(probabilities, [(0, 0), (2, 0)]), axis=1)
    return np.asarray(padded[:, -1] - padded[:, -2])


def most_informative(
    margins: NDArray[np.float64], features_of: Callable[[int], Mapping[Any, float]], count: int
) -> list[int]:
    """The indexes of up to `count` objects, best first. `features_of` takes an index."""
    order, features = np.argsort(margins, kind="stable").tolist(), list[Mapping[Any, float]]()
    size = max(_FEWEST_CANDIDATES, 3 * count)
    while True:
        features += map(features_of, order[len(features) : size])
        chosen = _distinct(_unit_vectors(features), count)
        if len(chosen) == count or size >= len(order):
            return [order[each] for each in chosen]
        size *= 4


_Vector = tuple[NDArray[np.int64], NDArray[np.float64]]


def _unit_vectors(features: Sequence[Mapping[Hashable, float]]) -> list[_Vector]:
    """By tf-idf, so that a common word does not make two texts alike."""
    counts = Counter(name for each in features for name in each)
    numbers = {name: number for number, name in enumerate(counts)}
    rarity = np.array([math.log((1 + len(features)) / each) for each in counts.values()])
    found = []
    for each in features:
        ids = np.fromiter(map(numbers.__getitem__, each), np.int64, len(each))
        weights = np.fromiter(each.values(), np.float64, len(each)) * rarity[ids]
        found.append((ids, weights / (np.linalg.norm(weights) or 1)))
    return found


def _distinct(vectors: Sequence[_Vector], count: int) -> list[int]:
    """In order, each that is not near one which was taken before it."""
    sizes = [len(ids) for ids, _ in vectors]
    ids, weights = (
        np.concatenate([np.zeros(0, kind), *(each[at] for each in vectors)])
        for at, kind in enumerate((np.int64, np.float64))
    )
    # Each feature's entries, side by side.
    order = np.argsort(ids, kind="stable")
    owners, weights = np.repeat(np.arange(len(vectors)), sizes)[order], weights[order]
    bounds = np.searchsorted(ids[order], np.arange(ids.max(initial=0) + 2))
    is_near, chosen = np.zeros(len(vectors), bool), list[int]()
    for index, (own, strengths) in enumerate(vectors):
        if len(chosen) < count and not is_near[index]:
            chosen.append(index)
            lengths = bounds[own + 1] - bounds[own]
            entries = np.repeat(bounds[own] - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
            cosines = np.bincount(owners[entries], weights[entries] * strengths.repeat(lengths), len(vectors))
            is_near |= cosines >= _NEAR if len(own) else np.equal(sizes, 0)
    return chosen
