"""Extracted examples, as the learners take them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._features import matrices, scratch
from lbj._records import record

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._features.lexicon import Lexicon
    from lbj._features.values import Value

ABSENT = -1


class Task(Enum):
    """What a learner predicts. The values are the return types that ask for it."""

    LABEL = "discrete"
    LABEL_SET = "discrete%"
    NUMBER = "real"


@record
class Rows:
    """A CSR matrix: row `i` has `ids[bounds[i]:bounds[i + 1]]`, ascending."""

    bounds: NDArray[np.int64]
    ids: NDArray[np.int32]
    strengths: NDArray[np.float32] | None = None  # None when all are 1
    # The feature that each row sensed first, or ABSENT. It is kept only for learners that ask.
    firsts: NDArray[np.int32] | None = None

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def owners(self) -> NDArray[np.int64]:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    def select(self, indexes: NDArray[Any]) -> Rows:
        firsts = None if self.firsts is None else self.firsts[indexes]
        return Rows(*matrices.select(self, np.ascontiguousarray(indexes, np.int64)), firsts)

    @staticmethod
    def joined(parts: Sequence[Rows]) -> Rows:
        """The rows of all the parts, in order."""
        writer = RowWriter.with_room_for(parts)
        for each in parts:
            writer.add(each, np.arange(each.ids.max(initial=0) + 1, dtype=np.int32), firsts=each.firsts)
        return writer.rows()

    def renumbered(self, new_ids: NDArray[np.int32]) -> Rows:
        """`new_ids` has a distinct id for each of its own, or ABSENT for one that is to be left out."""
        (writer := RowWriter.with_room_for([self])).add(self, new_ids)
        return writer.rows()

    def keep(self, is_kept: NDArray[np.bool_]) -> Rows:
        """The same rows, with only the entries that `is_kept` marks."""
        bounds = np.concatenate([np.zeros(1, np.int64), np.cumsum(is_kept, dtype=np.int64)])[self.bounds]
        return Rows(bounds, self.ids[is_kept], None if self.strengths is None else self.strengths[is_kept], self.firsts)

    def within(self, features: NDArray[np.int32], width: int) -> Rows:
        """The rows with only these ascending features, renumbered from 0. `width` is how many there were."""
        new_ids = np.full(width, ABSENT, np.int32)
        new_ids[features] = np.arange(len(features))
        return self if len(features) == width else self.renumbered(new_ids)


class RowWriter:
    """Joins rows, whose ids may be those of other lexicons. A large result goes to a mapped file."""

    def __init__(self, count: int, entries: int, *, has_strengths: bool) -> None:
        self._bounds, self._ids = scratch.empty(count + 1, np.int64), scratch.empty(entries, np.int32)
        self._strengths = scratch.empty(entries, np.float32) if has_strengths else None
        self._firsts: list[NDArray[np.int32] | None] = []
        self._bounds[0] = self.count = 0

    @staticmethod
    def with_room_for(parts: Sequence[Rows]) -> RowWriter:
        has_strengths = any(each.strengths is not None for each in parts)
        return RowWriter(sum(map(len, parts)), sum(len(each.ids) for each in parts), has_strengths=has_strengths)

    def add(self, rows: Rows, new_ids: NDArray[np.int32], firsts: NDArray[np.int32] | None = None) -> None:
        """`firsts` are the rows' first features, if those need no new ids."""
        matrices.write_renumbered(rows, new_ids, self._bounds[self.count :], self._ids, self._strengths)
        self.count += len(rows)
        if firsts is None and rows.firsts is not None:
            # ABSENT is -1, so it indexes the appended entry and stays ABSENT.
            firsts = np.append(new_ids, np.int32(ABSENT))[rows.firsts]
        self._firsts.append(firsts)

    def rows(self) -> Rows:
        size, firsts = self._bounds[self.count], [each for each in self._firsts if each is not None]
        strengths = None if self._strengths is None else self._strengths[:size]
        has_firsts = len(firsts) == len(self._firsts) > 0
        return Rows(
            self._bounds, self._ids[:size], strengths, scratch.concatenated(firsts, np.int32) if has_firsts else None
        )


@record
class Vocabulary:
    """What a learner's feature ids and label indexes stand for."""

    task: Task
    lexicon: Lexicon
    labels: tuple[Value, ...]

    @property
    def outputs(self) -> int:
        return 1 if self.task is Task.NUMBER else len(self.labels)


@record
class Examples:
    """Feature rows, with a row of label indexes or a number for each."""

    vocabulary: Vocabulary
    features: Rows
    labels: Rows
    numbers: NDArray[np.float64]
    # Each example's weight, or None if they all count the same.
    weights: NDArray[np.float64] | None = None
    # If any label is uncertain: for each example, labels with their probabilities. `labels` then has the likeliest.
    soft: Rows | None = None

    def __len__(self) -> int:
        return len(self.features)

    @property
    def feature_count(self) -> int:
        return len(self.vocabulary.lexicon)

    @property
    def label_count(self) -> int:
        return self.vocabulary.outputs

    def select(self, indexes: NDArray[Any]) -> Examples:
        features, weights = self.features.select(indexes), None if self.weights is None else self.weights[indexes]
        if self.vocabulary.task is Task.NUMBER:
            return replace(self, features=features, numbers=self.numbers[indexes], weights=weights)
        soft = None if self.soft is None else self.soft.select(indexes)
        return replace(self, features=features, labels=self.labels.select(indexes), weights=weights, soft=soft)

    @staticmethod
    def joined(parts: Sequence[Examples]) -> Examples:
        """Join examples of one vocabulary. A part with no weights gets the mean weight of the first that has some."""
        weights = None
        if (
            given := next((each.weights for each in parts if each.weights is not None and len(each)), None)
        ) is not None:
            weights = np.concatenate(
                [np.full(len(each), given.mean()) if each.weights is None else each.weights for each in parts]
            )
        features, labels = (Rows.joined([getattr(each, name) for each in parts]) for name in ("features", "labels"))
        soft = None
        if any(each.soft is not None for each in parts):
            soft = Rows.joined([each.labels if each.soft is None else each.soft for each in parts])
        numbers = np.concatenate([each.numbers for each in parts])
        return Examples(parts[0].vocabulary, features, labels, numbers, weights, soft)

    def used_features(self) -> NDArray[np.int32]:
        return np.flatnonzero(matrices.column_totals(self.features, self.feature_count)[0]).astype(np.int32)

    def within(self, features: NDArray[np.int32]) -> Examples:
        """The same examples, with a lexicon of only these ascending features."""
        vocabulary = replace(self.vocabulary, lexicon=self.vocabulary.lexicon.subset(features))
        return replace(self, vocabulary=vocabulary, features=self.features.within(features, self.feature_count))

    def golds(self) -> list[Any]:
        """Each example's label, set of labels or number, as its labeler gave it."""
        if self.vocabulary.task is Task.NUMBER:
            return list(self.numbers.tolist())
        labels = [self.vocabulary.labels[index] for index in self.labels.ids.tolist()]
        if self.vocabulary.task is Task.LABEL:
            return labels
        bounds = self.labels.bounds.tolist()
        return [frozenset(labels[start:end]) for start, end in itertools.pairwise(bounds)]
