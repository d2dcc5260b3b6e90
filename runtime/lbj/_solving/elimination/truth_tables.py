"""The combinations of values at which a small formula fails.

A formula's shape is a list of numbers that says nothing of which variables it is over, so one table serves a rule
at every token. It is the number of choices, their sizes, the nodes with their parts first, and the formula's sign:

    a leaf          0, its choice's place, a count, and that many values
    a LINEAR        -1, whether it is per unit, a count, that many literals, and then its numbers as doubles
    any other       how many parts must hold, 0, a count, and that many literals, with nodes counted from 1
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

_MOST_BYTES = 32 * 2**20


class _Node(NamedTuple):
    is_leaf: bool
    # For a leaf, its choice's place and its values. For any other node, whether it is per unit, and its literals.
    place: int
    parts: list[int]
    # Its coefficients, its bound and its scale.
    numbers: list[float]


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
    sizes, at, nodes = shape[1 : 1 + shape[0]], 1 + shape[0], []
    while at < len(shape) - 1:
        wanted, place, count = shape[at : at + 3]
        parts, at = shape[at + 3 : at + 3 + count], at + 3 + count
        numbers = [1.0] * count + [float(wanted), 1.0]
        if wanted < 0:
            numbers, at = np.frombuffer(packed, np.float64, count + 2, 4 * at).tolist(), at + 2 * (count + 2)
        nodes.append(_Node(not wanted, place, parts, numbers))
    # The values that no leaf names all behave alike, so the formula is worked out for just one of them, as -1.
    named = [
        sorted({value for node in nodes if node.is_leaf and node.place == axis for value in node.parts})
        for axis in range(len(sizes))
    ]
    truths, misses = _evaluated(nodes, [[*own, -1] for own in named])
    cells = np.nonzero(truths != (shape[-1] > 0))
    sources, places = _spread(cells, named, sizes)
    return places.astype(np.int32).tobytes(), b"" if misses is None else misses[cells][sources].tobytes()


def _evaluated(nodes: list[_Node], values: list[list[int]]) -> tuple[Any, Any]:
    """For each combination of these values: whether the last node holds, and if it is per unit, its miss."""
    truths: list[Any] = [None]
    misses = None
    for is_leaf, place, parts, (*coefficients, bound, scale) in nodes:
        if is_leaf:
            own, axes = {*parts}, [-1 if axis == place else 1 for axis in range(len(values))]
            truths.append(np.array([value in own for value in values[place]]).reshape(axes))
            continue
        total: Any = np.float64(0)
        for coefficient, part in zip(coefficients, parts, strict=True):
            total = total + coefficient * (truths[abs(part)] == (part > 0))
        truths.append(total >= bound)
        misses = (bound - total) / scale if place else None
    return truths[-1], misses


def _spread(cells: tuple[Any, ...], named: list[list[int]], sizes: list[int]) -> tuple[Any, Any]:
    """The places in the full table that these cells stand for, in order; and before them, the cell of each."""
    sources = np.arange(len(cells[0]))
    places = np.zeros(len(sources), np.int64)
    for indexes, own, size in zip(cells, named, sizes, strict=True):
        values = np.array([*own, -1])[indexes[sources]]
        is_named = values >= 0
        places = places * size + values * is_named
        if not is_named.all():
            is_other = np.ones(size, bool)
            is_other[own] = False
            others = is_other.nonzero()[0]
            places = np.concatenate([places[is_named], (places[~is_named, None] + others).reshape(-1)])
            sources = np.concatenate([sources[is_named], sources[~is_named].repeat(len(others))])
    order = places.argsort(kind="stable")
    return sources[order], places[order]


FAILURES = _Failures()
