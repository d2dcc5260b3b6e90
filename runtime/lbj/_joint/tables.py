"""The weights of one classifier or factor, as an inference owns them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._errors import ModelError
from lbj._features.labels import Labels
from lbj._features.lexicon import ARRAY_NAMES, Lexicon
from lbj._features.sink import Sink
from lbj._learners.linear.fit import weight_arrays, weights_from
from lbj._learners.linear.weights import Weights
from lbj._limits import COMBINATIONS
from lbj._records import record
from lbj._storage.checks import checked
from lbj._storage.file import Arrays

UNKNOWN = -1
_ARRAYS = (*ARRAY_NAMES, "shared", "weight_counts", "weight_labels", "weights")


def combinations(name: str, labels: Sequence[Labels]) -> int:
    count = math.prod(map(len, labels))
    COMBINATIONS.check(count, name=name)
    return count


@record
class WeightTable:
    """It has a column for each combination of its variables' labels, with the last variable varying fastest."""

    labels: tuple[Labels, ...]
    lexicon: Lexicon
    weights: Weights

    @staticmethod
    def blank(name: str, labels: Sequence[Labels]) -> WeightTable:
        return WeightTable(tuple(labels), Lexicon(), Weights(combinations(name, labels)))

    def columns(self, labels: Sequence[Labels]) -> NDArray[np.int32]:
        """Its column for each combination of these labels, or UNKNOWN."""
        if len(labels) != len(self.labels):
            raise ModelError("The loaded weights are for another number of variables.")
        columns, is_known = np.zeros(1, np.int32), np.ones(1, bool)
        for own, given in zip(self.labels, labels, strict=True):
            places = np.array([own.by_text.get(text, UNKNOWN) for text in given.by_text], np.int32)
            columns = np.add.outer(columns * len(own), places).reshape(-1)
            is_known = np.logical_and.outer(is_known, places != UNKNOWN).reshape(-1)
        return np.where(is_known, columns, UNKNOWN).astype(np.int32)

    def scores(self, sink: Sink, default: float) -> NDArray[np.float64]:
        """Each column's score, and then that of a combination which it does not have. Empties the sink.

        What is stored is each weight's difference from the default.
        """
        shift = default and default * (1 + sum(strength for _, strength in self.lexicon.items(sink)))
        return self.weights.score_array(self.lexicon, sink) + shift

    def extended(self, name: str, labels: Sequence[Labels]) -> WeightTable:
        """A copy, which also has these labels."""
        wider = WeightTable.blank(
            name, [own.extended(more.values) for own, more in zip(self.labels, labels, strict=True)]
        )
        return self.copied_onto(wider.labels, self.lexicon.copy())

    def copied_onto(self, labels: tuple[Labels, ...], lexicon: Lexicon) -> WeightTable:
        """With labels that include its own, and a lexicon that starts with its own."""
        sizes, columns, values = self.weights.arrays()
        count = math.prod(map(len, labels))
        moved = WeightTable(labels, lexicon, Weights(0)).columns(self.labels)
        if UNKNOWN in moved:
            raise ModelError("The loaded weights are for labels that are not declared.")
        weights = Weights.from_arrays(count, sizes, moved[columns], values)
        if (shared := self.weights.shared) is not None:
            weights.share(np.bincount(moved, shared, count).astype(np.float32))
        return WeightTable(labels, lexicon, weights)

    def shifted(self, change: float) -> WeightTable:
        """With `change` added to each weight that is stored."""
        sizes, columns, values = self.weights.arrays()
        return self._with(self.lexicon, sizes, columns, values + np.float32(change))

    def compacted(self) -> WeightTable:
        """With the mean weights, and only the features that have any."""
        sizes, columns, values = self.weights.arrays()
        used = np.flatnonzero(sizes[1:]).astype(np.int32)
        return self._with(self.lexicon.subset(used), sizes[np.concatenate([[0], used + 1])], columns, values)

    def _with(self, lexicon: Lexicon, *arrays: Any) -> WeightTable:
        weights = Weights.from_arrays(self.weights.label_count, *arrays)
        if (shared := self.weights.shared) is not None:
            weights.share(shared)
        return WeightTable(self.labels, lexicon, weights)

    def packed(self, prefix: str) -> tuple[object, Arrays]:
        shared = {} if self.weights.shared is None else {"shared": self.weights.shared}
        arrays: Arrays = {**self.lexicon.arrays(), **shared, **weight_arrays(self.weights)}
        return [each.values for each in self.labels], {f"{prefix} {name}": array for name, array in arrays.items()}

    @staticmethod
    def unpacked(prefix: str, header: Any, arrays: Arrays, *, is_trusted: bool = False) -> WeightTable:
        own = {name: arrays[key] for name in _ARRAYS if (key := f"{prefix} {name}") in arrays}
        labels, lexicon = tuple(map(Labels.stored, header)), Lexicon.from_arrays(own, is_trusted)
        if not labels or not all(labels):
            raise ValueError("its variables or their labels are missing")
        weights = weights_from(own, combinations(prefix, labels), lexicon)
        if "shared" in own:
            weights.share(checked(own, "shared", np.float32, weights.label_count))
        return WeightTable(labels, lexicon, weights)
