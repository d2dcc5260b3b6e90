"""Classifiers whose result is a vector."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from lbj._classifiers.base import ClassifierCore
from lbj._packages import modes
from lbj._packages.memo import GENERATION
from lbj._packages.results import Results
from lbj._plans.vectors import Compute, Keeper, Need, Vector, Vectors, ahead


class VectorCore(ClassifierCore):
    def __init__(
        self,
        *head: Any,
        compute: Callable[[Any], Any],
        batch_size: Callable[[], object] | None = None,
        stored: bool = False,
        cached: bool = False,
        **declaration: Any,
    ) -> None:
        super().__init__(*head, returns="vector", **declaration)
        self._is_stored, self._results = stored, Results(self.instance, GENERATION) if cached else None
        # For each mode that it is called in, the one that its body runs in, which shows whether the body itself asks.
        self._body_modes: weakref.WeakKeyDictionary[modes.Mode, modes.Mode] = weakref.WeakKeyDictionary()
        self.sense = self._vectors = Vectors(self.name, compute, batch_size, self._keeper)
        self.compute = self._copy_for

    def _keeper(self) -> Keeper | None:
        store = self.package.vector_store(self.name) if self._is_stored else None
        if store:
            return functools.partial(self._from_store, store)
        return None if self._results is None else self._results.each

    def _from_store(self, store: Callable[..., Any], arguments: list[Any], compute: Compute) -> list[Vector | None]:
        outer = modes.current.mode
        if (inner := self._body_modes.get(outer)) is None:
            inner = self._body_modes[outer] = modes.Mode(outer.training)
        with modes.entered(inner):
            found: list[Vector | None] = store(arguments, compute, inner)
        outer.was_asked |= inner.was_asked
        return found

    def _copy_for(self, item: object) -> Vector | None:
        return None if (vector := self._vectors.one(item)) is None else vector.copy()

    def batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int = 1) -> list[Any]:
        size = self._vectors.batch_size
        return super().batch(ahead([Need((), self._vectors)], items, size, self.name) if size else items, positions)
