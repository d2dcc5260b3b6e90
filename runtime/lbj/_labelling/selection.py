"""Choosing the objects that are most worth labelling.

They are taken one at a time. An object is worth more if the model is unsure of it, if it has features that the model
has not met and that other candidates share, and if it is unlike those that were taken before.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Of two objects whose features have this cosine, only one is taken.
_NEAR = 0.8
# These two were chosen on development data: what is added to each margin, and how hard likeness counts.
_LEAST_MARGIN, _LIKENESS = 0.05, 3
# The candidates are the least sure objects: so many for each that is wanted, within a lower bound.
_CANDIDATES, _FEWEST_CANDIDATES = 15, 1000


def margins(probabilities: NDArray[np.float64], *, is_multi: bool) -> NDArray[np.float64]:
    """For each row, how far the answer leads its best rival."""
    if is_multi:
        return np.asarray(np.abs(2 * probabilities - 1).min(axis=1, initial=1))
    padded = np.sort(np.pad(probabilities, [(0, 0), (2, 0)]), axis=1)
    return np.asarray(padded[:, -1] - padded[:, -2])


def most_informative(
    margins: NDArray[np.float64],
    features_of: Callable[[int], Mapping[Any, float]],
    is_new: Callable[[Any], bool],
    count: int,
) -> list[int]:
    """The indexes of up to `count` objects, best first. `features_of` takes an index, and `is_new` a feature."""
    order, features = np.argsort(margins, kind="stable"), list[Mapping[Any, float]]()
    size = max(_FEWEST_CANDIDATES, _CANDIDATES * count)
    while True:
        features += map(features_of, order[len(features) : size].tolist())
        chosen = _Candidates(features, is_new).best(margins[order[:size]], count)
        if len(chosen) == count or size >= len(order):
            return list(order[chosen].tolist())
        size *= 4


class _Candidates:
    """The candidates' features as unit vectors of tf-idf, so that a common word does not make two texts alike."""

    def __init__(self, features: Sequence[Mapping[Any, float]], is_new: Callable[[Any], bool]) -> None:
        counts, self._count = Counter(name for each in features for name in each), len(features)
        numbers, frequencies = {name: at for at, name in enumerate(counts)}, np.array([*counts.values()], np.int64)
        self._ids = np.array([numbers[name] for each in features for name in each], np.int64)
        self._bounds = np.cumsum([0, *map(len, features)])
        self._owners = np.repeat(np.arange(self._count), np.diff(self._bounds))
        weights = np.array([value for each in features for value in each.values()], float)
        weights *= np.log((1 + self._count) / frequencies)[self._ids]
        self._weights = weights / np.sqrt(self._summed(slice(None), weights**2) + 1e-30)[self._owners]
        # Each feature's entries, side by side.
        self._entries, self._starts = np.argsort(self._ids, kind="stable"), np.cumsum([0, *frequencies])
        self._novelty = np.array(
            [math.log(each) if each > 1 and is_new(name) else 0.0 for name, each in counts.items()]
        )

    def _summed(self, entries: Any, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(self._owners[entries], values, self._count).astype(np.float64)

    def best(self, margins: NDArray[np.float64], count: int) -> list[int]:
        novelty, likeness, chosen = (
            self._summed(slice(None), self._novelty[self._ids]),
            np.zeros(self._count),
            list[int](),
        )
        while len(chosen) < count and (is_left := likeness < _NEAR).any():
            worth = (1 + novelty) / (margins + _LEAST_MARGIN) * (1 - likeness) ** _LIKENESS
            chosen.append(taken := int(np.where(is_left, worth, -1).argmax()))
            own = slice(*self._bounds[taken : taken + 2])
            ids, starts = self._ids[own], self._starts[self._ids[own]]
            lengths = self._starts[ids + 1] - starts
            entries = self._entries[np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())]
            cosines = self._summed(entries, self._weights[entries] * self._weights[own].repeat(lengths))
            likeness = np.maximum(likeness, cosines if len(ids) else np.diff(self._bounds) == 0)
            novelty -= self._summed(entries, self._novelty[ids].repeat(lengths))
            self._novelty[ids], likeness[taken] = 0, 1
        return chosen
