"""The combinations of values at which a small formula fails.

A formula's shape is a list of numbers that says nothing of which variables it is over, so one table serves a rule
at every token. It is the number of choices, their sizes, the nodes with their parts first, and the formula's sign:

    a leaf          0, its choice's place, a count, and that many values
    any other       how many parts must hold, 0, a count, and that many literals, with nodes counted from 1
"""

from __future__ import annotations

from typing import Any

import numpy as np

_MOST_BYTES = 32 * 2**20


class _Failures(dict[bytes, bytes]):
    """For each shape, the places of its failing combinations, as int32."""

    _bytes = 0

    def __missing__(self, shape: bytes) -> bytes:
        if self._bytes > _MOST_BYTES:
            self.clear()
            self._bytes = 0
        places = self[shape] = _failing(np.frombuffer(shape, np.int32).tolist())
        self._bytes += len(shape) + len(places) + 150
        return places


def _failing(shape: list[int]) -> bytes:
    sizes, at = shape[1 : 1 + shape[0]], 1 + shape[0]
    values = np.indices(sizes, sparse=True)
    truths: list[Any] = [None]
    while at < len(shape) - 1:
        wanted, place, count = shape[at : at + 3]
        parts, at = shape[at + 3 : at + 3 + count], at + 3 + count
        if wanted:
            truths.append(sum((truths[abs(part)] == (part > 0) for part in parts), np.int32(0)) >= wanted)
        else:
            truths.append(np.isin(values[place], parts))
    return np.flatnonzero(np.broadcast_to(truths[-1] != (shape[-1] > 0), sizes)).astype(np.int32).tobytes()


FAILURES = _Failures()
