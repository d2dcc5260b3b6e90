"""What is believed of some objects' labels, before any model has learned them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._features.labels import Labels
from lbj._features.soft_labels import SoftLabel, SoftSet
from lbj._labelling.tags import Decoder, are_tags, runs_of, scheme_for
from lbj._records import record

# No label is ruled out altogether, or one wrong vote could leave a head with no answer.
LEAST = 1e-9
# Smaller probabilities would each cost an example, and teach nothing.
_LEAST_TAUGHT = 0.02


@record
class Beliefs:
    labels: Labels
    is_multi: bool
    # Rows of probabilities. Objects with the same probabilities may share a row.
    table: NDArray[np.float64]
    # Each object's row, or -1 if nothing is known of it.
    rows: NDArray[np.int64]

    @staticmethod
    def of_golds(name: str, known: Labels, golds: Sequence[Any], *, is_multi: bool) -> Beliefs:
        """Beliefs from a labeler's values, each of which may be a label, probabilities or None."""
        given = [_as_mapping(each, is_multi) for each in golds if each is not None]
        labels = known.joined(name, (label for _, label in {(type(key), key): 0 for each in given for key in each}))
        table = np.zeros((len(given), len(labels)))
        for row, probabilities in zip(table, given, strict=True):
            row[[labels.index(name, label) for label in probabilities]] = [*probabilities.values()]
        is_given = np.array([each is not None for each in golds], bool)
        return Beliefs(labels, is_multi, table, np.where(is_given, is_given.cumsum() - 1, -1))

    def confidences(self) -> NDArray[np.float64]:
        """The probability of each object's likeliest value. For a set it is that of its least sure label."""
        table = self.table
        by_row = np.maximum(table, 1 - table).min(axis=1, initial=1) if self.is_multi else table.max(axis=1, initial=0)
        return np.asarray(np.append(by_row, 0)[self.rows], np.float64)

    def only(self, is_kept: NDArray[np.bool_]) -> Beliefs:
        return replace(self, rows=np.where(is_kept, self.rows, -1))

    def soft_golds(self) -> list[Any]:
        values, by_row = self.labels.values, list[Any]()
        for row in self.table:
            kept = np.flatnonzero(row >= min(_LEAST_TAUGHT, row.max(initial=0)))
            shares = row[kept] if self.is_multi else row[kept] / max(row[kept].sum(), LEAST)
            pairs = zip(map(values.__getitem__, kept.tolist()), shares.tolist(), strict=True)
            by_row.append((SoftSet if self.is_multi else SoftLabel)(pairs))
        return [*map([*by_row, None].__getitem__, self.rows.tolist())]

    def weighted_golds(self) -> list[Any]:
        """Each object's likeliest value. A single label is weighted by its lead over the second likeliest."""
        values, by_row = self.labels.values, list[Any]()
        for row in self.table:
            if self.is_multi:
                by_row.append([values[each] for each in np.flatnonzero(row > 0.5).tolist()])
            else:
                second, first = np.sort(np.append(row, 0))[-2:].tolist()
                by_row.append(SoftLabel({values[row.argmax()]: max(first - second, _LEAST_TAUGHT)}))
        return [*map([*by_row, None].__getitem__, self.rows.tolist())]

    def well_formed(self, name: str, items: Sequence[Any]) -> Beliefs:
        """Adjust beliefs about tokens' tags so that the likeliest tags form whole spans. Leave others alone."""
        if self.is_multi or not are_tags(self.labels.values, items):
            return self
        decoder, rows, added = Decoder(scheme_for(name, self.labels.values)), self.rows.copy(), list[Any]()
        scores = np.log(np.maximum(np.vstack([self.table, np.zeros(len(self.labels))]), LEAST))
        likeliest = scores.argmax(axis=1)
        for run in map(np.array, runs_of(items)):
            own = self.rows[run]
            tags = decoder.best(scores[own])
            for place in np.flatnonzero((tags != likeliest[own]) & (own >= 0)).tolist():
                # The decoded tag takes the place of the likeliest.
                row, pair = self.table[own[place]].copy(), [tags[place], likeliest[own[place]]]
                row[pair] = row[pair[::-1]] + [LEAST, 0]
                rows[run[place]] = len(self.table) + len(added)
                added.append(row)
        return replace(self, table=np.vstack([self.table, *added]), rows=rows)


def _as_mapping(gold: Any, is_multi: bool) -> dict[Any, float]:
    return gold if isinstance(gold, SoftLabel | SoftSet) else dict.fromkeys(gold if is_multi else [gold], 1.0)
