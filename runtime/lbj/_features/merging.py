"""Merging rows that were extracted apart, each with a lexicon of its own.

Keys are added in the order of the parts, so they get the ids that one pass over all the objects would give them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._features import settling
from lbj._features.examples import Rows, RowWriter
from lbj._features.lexicon import Lexicon

# As kinds.pyx stores them: the bit that says that a name's numbers are real.
_IS_REAL = 0x80


def kinds_in(lexicon: Lexicon) -> list[int]:
    """Which of the lexicon's names have real numbers and which discrete, as a list for JSON."""
    return [] if (kinds := lexicon.kinds_array()) is None else list(kinds.tolist())


def kinds_to_force(own: Sequence[int], everywhere: Iterable[int]) -> list[int]:
    """The names that a part took as discrete, but that must be real because another part found them so."""
    discrete = {each | _IS_REAL for each in own if not each & _IS_REAL}
    return sorted(discrete.intersection(everywhere))


def with_kinds(lexicon: Lexicon, kinds: Iterable[int]) -> Lexicon:
    """A copy of the lexicon, with these kinds added. A name that has both kinds is real."""
    if not (kinds := [*kinds]):
        return lexicon.copy()
    return Lexicon.from_arrays(
        lexicon.arrays() | {"number_kinds": np.array(sorted({*kinds, *kinds_in(lexicon)}), np.uint64)}, True
    )


class Merger:
    """Merges one part at a time, so that only one part's lexicon is in memory beside the merged one."""

    def __init__(self, extents: Sequence[tuple[int, int, bool]]) -> None:
        """`extents` has each part's number of rows, its number of entries, and whether it has strengths."""
        counts, entries, strengths = zip(*extents, strict=True)
        self._writer = RowWriter(sum(counts), sum(entries), has_strengths=any(strengths))
        self._lexicon, self._kinds = Lexicon(), set[int]()
        # For each part: where its rows end, and the bases that it has subtracted, by the merged ids.
        self._parts: list[tuple[int, dict[int, float]]] = []

    @property
    def count(self) -> int:
        return self._writer.count

    def add(self, lexicon: Lexicon, rows: Rows) -> None:
        new_ids, (ids, bases) = self._lexicon.add_all(lexicon), lexicon.bases_arrays()
        self._writer.add(rows, new_ids)
        self._kinds.update(kinds_in(lexicon))
        self._parts.append((self.count, dict(zip(new_ids[ids].tolist(), bases.tolist(), strict=True))))

    def merged(self) -> tuple[Lexicon, Rows]:
        rows, lexicon = self._writer.rows(), with_kinds(self._lexicon, self._kinds) if self._kinds else self._lexicon
        if not (based := sorted({each for _, bases in self._parts for each in bases})):
            return lexicon, rows
        ids, bases = np.array(based, np.int32), np.array([self._rebased(rows, each) for each in based])
        return Lexicon.from_arrays(lexicon.arrays() | {"base_ids": ids, "bases": bases}, True), rows

    def _rebased(self, rows: Rows, feature: int) -> float:
        """Give a feature one base in all the rows, as `settling.bases_for` would choose it, and return that."""
        assert rows.strengths is not None
        starts, columns = [0, *(end for end, _ in self._parts)], list[tuple[Any, NDArray[np.float64]]]()
        if len({bases.get(feature) for _, bases in self._parts}) == 1:
            return self._parts[0][1][feature]
        for start, (end, bases) in zip(starts, self._parts, strict=False):
            places = rows.bounds[start] + np.flatnonzero(rows.ids[rows.bounds[start] : rows.bounds[end]] == feature)
            columns.append((places, rows.strengths[places].astype(np.float64) + bases.get(feature, 0)))
        places, values = (np.concatenate(each) for each in zip(*columns, strict=True))
        least, spread = float(values.min()), float(np.ptp(values))
        base = (least - spread * (len(values) < len(rows))) * (spread < settling.NARROW * abs(least))
        rows.strengths[places] = values - base
        return base
