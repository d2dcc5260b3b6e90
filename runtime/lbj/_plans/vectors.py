"""Computing vectors: checked, in batches, and from a store where there is one."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._blame import blame
from lbj._errors import FeatureError, brief
from lbj._features.blocks import first_infinite
from lbj._features.sink import Sink
from lbj._features.values import as_numbers
from lbj._locks import cached_property
from lbj._packages.ahead import refusing_reuse
from lbj._packages.results import exact_key
from lbj._parameters import is_count
from lbj._plans.nodes import Column

Vector: TypeAlias = "NDArray[np.float32]"
Compute: TypeAlias = Callable[[list[Any]], list["Vector | None"]]


class Keeper(Protocol):
    def __call__(self, arguments: list[Any], compute: Compute, /) -> list[Vector | None]:
        """The vector of each argument. It calls `compute` once, for those that it does not have."""


class _Ready(threading.local):
    vectors: Mapping[Hashable, Vector | None] = {}


class Vectors:
    """As a function, it senses an object's vector."""

    def __init__(
        self,
        name: str,
        body: Callable[[Any], Any],
        batch_size: Callable[[], object] | None,
        keeper: Callable[[], Keeper | None],
        argument: Callable[[Any], Any] | None = None,
    ) -> None:
        """`argument` makes what the body takes, and what its result is kept by, of an object."""
        self.name, self._body, self._make_batch_size = name, body, batch_size
        self._keeper, self._argument = keeper, argument
        self._ready, self._length = _Ready(), 0

    @cached_property
    def batch_size(self) -> int | None:
        size: Any = self._make_batch_size and self._make_batch_size()
        if self._make_batch_size is None or is_count(size):
            return size and int(size)
        raise FeatureError(f"{self.name}'s batch size must be a whole number, 1 or more, not {brief(size)}.")

    def __call__(self, item: object, sink: Sink, /) -> None:
        if (vector := self.one(item)) is not None:
            sink.vector(self.name, vector)

    def one(self, item: object) -> Vector | None:
        argument, ready = item if self._argument is None else self._argument(item), self._ready.vectors
        if ready and (key := exact_key(argument)) in ready:
            return ready[key]
        return self._kept([argument])[0]

    def ready(self) -> tuple[Mapping[Hashable, Vector | None], Callable[[Any], Any] | None]:
        """Those that are prepared, by their arguments' exact keys; and what makes an argument of an object."""
        return self._ready.vectors, self._argument

    @contextlib.contextmanager
    def prepared(self, items: list[Any]) -> Iterator[None]:
        """Within this, and on this thread, their vectors are ready."""
        earlier = self._ready.vectors
        arguments = items if self._argument is None else map(self._argument, items)
        missing = {exact_key(each): each for each in arguments}
        ready = {key: earlier[key] for key in missing if key in earlier} if earlier else {}
        for key in ready:
            del missing[key]
        ready.update(zip(missing, self._kept([*missing.values()]) if missing else (), strict=True))
        self._ready.vectors = ready
        try:
            yield
        finally:
            self._ready.vectors = earlier

    def _kept(self, arguments: list[Any]) -> list[Vector | None]:
        if (keeper := self._keeper()) is None:
            return self._computed(arguments)
        found = keeper(arguments, self._computed)
        for argument, vector in zip(arguments, found, strict=True):
            if vector is not None and len(vector) != self._length:
                self._check_length(len(vector), argument)
        return found

    def _computed(self, arguments: list[Any]) -> list[Vector | None]:
        if (size := self.batch_size) is None:
            return [self._checked(self._body(each), each) for each in arguments]
        return [each for at in range(0, len(arguments), size) for each in self._of_batch(arguments[at : at + size])]

    def _of_batch(self, arguments: list[Any]) -> list[Vector | None]:
        result = self._body(list(arguments))
        if isinstance(result, Mapping | str) or not isinstance(result, Iterable):
            raise FeatureError(f"{self.name} takes a batch, so it must return a row for each, not {brief(result)}.")
        table = as_numbers(result, np.float32) if hasattr(result, "shape") else None
        rows = list(result if table is None or not table.ndim else table)
        if len(rows) != len(arguments):
            raise FeatureError(
                f"{self.name} returned {len(rows)} rows for {len(arguments)} objects, which start with "
                f"{brief(arguments[0])}."
            )
        if table is not None and table.shape[1:] == (self._length or -1,) and first_infinite(table.ravel()) < 0:
            return rows
        return [*map(self._checked, rows, arguments)]

    def _checked(self, result: object, argument: object) -> Vector | None:
        if result is None:
            return None
        vector = as_numbers(result, np.float32)
        if vector is None or vector.ndim != 1 or not len(vector):
            given = brief(result) if vector is None else f"an array of shape {vector.shape}"
            raise FeatureError(f"{self.name} gave {given} for {brief(argument)}, but a vector is one row of numbers.")
        if (place := first_infinite(vector)) >= 0:
            raise FeatureError(
                f"{self.name} gave {vector[place]} as number {place} of its vector for {brief(argument)}. "
                "Each must be finite as a float32."
            )
        self._check_length(len(vector), argument)
        return vector

    def _check_length(self, length: int, argument: object) -> None:
        if self._length not in (0, length):
            raise FeatureError(
                f"{self.name} gave {length} numbers for {brief(argument)}, but {self._length} before. "
                "A vector always has one length."
            )
        self._length = length


class Need(NamedTuple):
    """A plan asks for the vector of what these columns, in turn, make of an object."""

    path: tuple[Column, ...]
    vectors: Vectors


def ahead(needs: Sequence[Need], items: Iterable[Any], size: int, name: str) -> Iterator[Any]:
    """Yields the objects, each while the vectors that it needs are ready. An error blames the declaration `name`."""
    remaining = refusing_reuse(items, f"{name} computes vectors in batches")
    while chunk := list(itertools.islice(remaining, size)):
        wanted: dict[Vectors, list[Any]] = {}
        for path, vectors in needs:
            parts = chunk
            for column in path:
                parts = column.of_each(parts)
            wanted.setdefault(vectors, []).extend(parts)
        with contextlib.ExitStack() as stack:
            try:
                for vectors, parts in wanted.items():
                    stack.enter_context(vectors.prepared(parts))
            except Exception as error:
                blame(error, name, chunk)
                raise
            yield from chunk
