"""Sparse vectors, such as an assignment's features."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from lbj._errors import LbjError, brief
from lbj._features.names import BIAS, key_of, name_of
from lbj._features.values import as_discrete

# The name of a classifier, a factor or a penalty; a label for each variable; a feature's key, or None for the bias.
Cell: TypeAlias = tuple[str, tuple[Any, ...], bytes | None]
Key: TypeAlias = tuple[Any, Any, str] | tuple[Any, Any] | str

# The part of a score that no weight decides. Its weight is always 1.
FIXED: Cell = ("(fixed)", (), None)


def cell_of(key: Key) -> tuple[Any, tuple[Any, ...], bytes | None]:
    if isinstance(key, str):
        return key, (), None
    if not isinstance(key, tuple) or len(key) not in (2, 3) or not isinstance(feature := (*key, BIAS)[2], str):
        raise LbjError(
            f"A weight is named [classifier, label, feature] or [factor, labels, feature], not {brief(key)}."
        )
    labels = tuple(
        as_discrete("A weight's name", label) for label in (key[1] if isinstance(key[1], tuple) else [key[1]])
    )
    return key[0], labels, None if feature == BIAS else key_of(feature)


def _key_of(cell: Cell) -> Key:
    owner, labels, key = cell
    return (
        (owner, labels[0] if len(labels) == 1 else labels, BIAS if key is None else name_of(key)) if labels else owner
    )


class Vector(Mapping[Any, float]):
    """Maps `(owner, labels, feature)` to a number. It adds, subtracts and scales, and `@` is the dot product."""

    # NumPy's scalars then leave multiplying to it.
    __array_ufunc__ = None

    def __init__(self, cells: Mapping[Cell, float] | None = None) -> None:
        self._cells = {cell: value for cell, value in (cells or {}).items() if value}

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[Key]:
        return map(_key_of, self._cells)

    def __getitem__(self, key: Key) -> float:
        """A key that the vector lacks has the value 0."""
        return self._cells.get(self._named(key), 0.0)

    def __contains__(self, key: Any) -> bool:
        return self._named(key) in self._cells

    def _named(self, key: Key) -> Cell:
        owner, labels, feature = cell_of(key)
        core = getattr(owner, "_core", owner)
        return getattr(getattr(core, "unconstrained", core), "name", owner), labels, feature

    def __repr__(self) -> str:
        return f"Vector({brief(dict(self))})"

    def __add__(self, other: Vector) -> Vector:
        if not isinstance(other, Vector):
            return NotImplemented
        total = dict(self._cells)
        for cell, value in other._cells.items():
            total[cell] = total.get(cell, 0.0) + value
        return Vector(total)

    def __radd__(self, zero: int) -> Vector:
        return self if zero == 0 else NotImplemented

    def __sub__(self, other: Vector) -> Vector:
        return self + -other

    def __neg__(self) -> Vector:
        return self * -1

    def __mul__(self, factor: float) -> Vector:
        if not isinstance(factor, numbers.Real):
            return NotImplemented
        return Vector({cell: float(factor) * value for cell, value in self._cells.items()})

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Vector:
        return self * (1 / divisor)

    def __matmul__(self, other: Vector) -> float:
        if type(other) is not Vector:
            return NotImplemented
        own = self._reader()
        return math.fsum(value * own(cell) for cell, value in other._cells.items())

    def _reader(self) -> Callable[[Cell], float]:
        return lambda cell: self._cells.get(cell, 0.0)


def cells_of(vector: Vector) -> dict[Cell, float]:
    return vector._cells  # noqa: SLF001


def vector_of(cells: dict[Cell, float]) -> Vector:
    """Its zeros are kept, since they differ from a default that is not 0."""
    vector = Vector()
    vector._cells = cells  # noqa: SLF001
    return vector
