"""The combinations of values at which a small formula fails.

A formula's shape is a list of numbers that says nothing of which variables it is over, so one table serves a rule
at every token. It is the number of choices, their sizes, the nodes with their parts first, and the formula's sign:

    a leaf          0, its choice's place, a count, and that many values
    a LINEAR        -1, whether it is per unit, a count, that many literals, and then its numbers as doubles
    any other       how many parts must hold, 0, a count, and that many literals, with nodes counted from 1
"""

from __future__ import annotations

from typing import Any

import numpy as np

_MOST_BYTES = 32 * 2**20


class _Failures(dict[bytes, tuple[bytes, bytes]]):
    """For each shape: the places of its failing combinations, as int32; and if it is per unit, its misses there."""

    _bytes = 0

    def __missing__(self, shape: bytes) -> tuple[bytes, bytes]:
        if self._bytes > _MOST_BYTES:
            self.clear()
            self._bytes = 0
        places, misses = self[shape] = _failing(shape)
        self._bytes += len(shape) + len(places) + len(misses) + 250
        return places, misses


def _failing(packed: bytes) -> tuple[bytes, bytes]:
    shape = np.frombuffer(packed, np.int32).tolist()
    sizes, at = shape[1 : 1 + shape[0]], 1 + shape[0]
    values = np.indices(sizes, sparse=True)
    truths: list[Any] = [None]
    misses = None
    while at < len(shape) - 1:
        wanted, place, count = shape[at : at + 3]
        parts, at, misses = shape[at + 3 : at + 3 + count], at + 3 + count, None
        if not wanted:
            truths.append(np.isin(values[place], parts))
            continue
        coefficients, bound, scale = [1.0] * count, float(wanted), 1.0
        if wanted < 0:
            *coefficients, bound, scale = np.frombuffer(packed, np.float64, count + 2, 4 * at).tolist()
            at += 2 * (count + 2)
        total: Any = np.float64(0)
        for coefficient, part in zip(coefficients, parts, strict=True):
            total = total + coefficient * (truths[abs(part)] == (part > 0))
        truths.append(total >= bound)
        misses = (bound - total) / scale if place else None
    places = np.flatnonzero(np.broadcast_to(truths[-1] != (shape[-1] > 0), sizes))
    amounts = b"" if misses is None else np.broadcast_to(misses, sizes).reshape(-1)[places].tobytes()
    return places.astype(np.int32).tobytes(), amounts


FAILURES = _Failures()
