"""`cached` and `cachedin`."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from lbj._errors import LbjError, brief
from lbj._packages.calls import this_call
from lbj._packages.instances import Instance
from lbj._packages.memo import GENERATION, MISSING
from lbj._packages.modes import APPLICATION, Mode, current
from lbj._packages.results import Results, exact_key, write_result
from lbj.data._word_rules import CHOSEN, WordRule

# A tagger that reads its previous tag recurses once for each token. Past this depth the innermost
# call is answered first, from the outermost one's frame, so the stack stays short.
_DEEPEST = 40
_LONGEST_CHAIN = 1_000_000


class _TooDeep(BaseException):
    """Unwinds to the outermost cached call. Users' `except Exception` lets it pass."""

    def __init__(self, cache: Cache, item: object, mode: Mode, results: Results) -> None:
        self.call = cache, item, mode, results, CHOSEN.get()


class Cache:
    """Keeps what `compute` returns for each object, for as long as `Results` allows."""

    def __init__(self, instance: Instance, name: str, compute: Callable[[Any], Any]) -> None:
        self.name, self._compute = name, compute
        # A result from elsewhere would hide from the rules that it called one of their classifiers.
        self._usual, self._for_rules = Results(instance, GENERATION), Results(instance, GENERATION)

    @property
    def results(self) -> Results:
        return self._usual if (rules := current.rules) is None or rules.is_predicting else self._for_rules

    def get(self, item: object) -> Any:
        results = self._usual if current.rules is None else self.results
        with this_call() as call:
            memo, key = results.memo_for(item), exact_key(item)
            value = results.recall(memo, key)
            if value is MISSING:
                depth, reads = current.depth, call.unsteady_reads
                if depth and current.unwinding is not None:
                    raise current.unwinding
                if depth >= _DEEPEST:
                    current.unwinding = _TooDeep(self, item, current.mode, results)
                    raise current.unwinding
                current.depth = depth + 1
                try:
                    value = self.computed(item) if depth else self._compute_outermost(item)
                finally:
                    current.depth = depth
                results.keep(memo, key, value, reads)
            return value

    def computed(self, item: object) -> Any:
        current.unwinding = None
        value = self._compute(item)
        if current.unwinding is not None:
            # A bare `except:` in the body swallowed it, so the value is not to be trusted.
            raise current.unwinding
        return value

    def _compute_outermost(self, item: object) -> Any:
        try:
            return self.computed(item)
        except _TooDeep as deeper:
            calls = [(self, item, current.mode, self.results, CHOSEN.get()), deeper.call]
        outer, rule = current.mode, CHOSEN.get()
        try:
            return _answer_innermost_first(calls)
        finally:
            current.mode = outer
            CHOSEN.set(rule)


def _answer_innermost_first(calls: list[tuple[Cache, object, Mode, Results, WordRule | None]]) -> Any:
    waiting = {exact_key(call): call for call in calls}
    while True:
        cache, item, current.mode, results, rule = next(reversed(waiting.values()))
        CHOSEN.set(rule)
        memo, reads = results.memo_for(item), this_call().unsteady_reads
        try:
            value = cache.computed(item)
        except _TooDeep as deeper:
            if exact_key(deeper.call) in waiting or len(waiting) * _DEEPEST > _LONGEST_CHAIN:
                raise LbjError(
                    f"{cache.name} needs its own answer to classify {brief(item)}, so it would never finish. "
                    "A classifier may read its answers in one direction only, such as for earlier tokens."
                ) from None
            waiting[exact_key(deeper.call)] = deeper.call
            continue
        waiting.popitem()
        if not waiting:
            return value
        results.keep(memo, exact_key(item), value, reads)


class FieldCache:
    """Keeps a classifier's results in an attribute of each object, where None means empty.

    It notes what it wrote, and never believes that, since the object may have changed. A value that the application
    put there stands, except in builds and tests.
    """

    def __init__(self, instance: Instance, name: str, lookup: Callable[[Any], Any], field: str) -> None:
        self._name, self._instance, self._lookup = name, instance, lookup
        *self._path, self._attribute = field.split(".")
        self._written: dict[int, tuple[object, object]] = {}
        self._held: dict[int, object] = {}

    def get(self, item: object) -> Any:
        mode = current.mode
        if mode.training is not None:
            return self._lookup(item)
        holder = item
        for attribute in self._path:
            holder = getattr(holder, attribute)
        stored = getattr(holder, self._attribute, None)
        if stored is not None and self._written.get(id(holder), (None,))[0] is not stored:
            return stored if mode is APPLICATION else self._lookup(item)
        with this_call():
            if (value := self._lookup(item)) is not stored:
                self._write(holder, value)
        return value

    def _write(self, holder: object, value: object) -> None:
        try:
            write_result(self._instance, holder, self._attribute, value)
        except AttributeError as error:
            raise LbjError(
                f"{self._name} cannot keep its result in .{self._attribute} of {brief(holder)}: {error}. "
                "Declare it `cached` instead."
            ) from None
        identity, written = id(holder), self._written
        try:
            written[identity] = value, weakref.ref(holder, lambda _: written.pop(identity, None))
        except TypeError:
            written[identity] = value, None
            self._hold(holder)

    def _hold(self, holder: object) -> None:
        """Keep alive an object that takes no weak references, and empty it when there are too many."""
        self._held[id(holder)] = holder
        if len(self._held) > 2 * GENERATION:
            for identity in list(self._held)[:GENERATION]:
                oldest = self._held.pop(identity, None)
                value, _ = self._written.pop(identity, (MISSING, None))
                if getattr(oldest, self._attribute, None) is value:
                    setattr(oldest, self._attribute, None)


def remembering(
    instance: Instance, name: str, compute: Callable[[Any], Any], cached: bool, field: str | None
) -> Callable[[Any], Any]:
    """`compute`, behind the cache that its declaration asks for."""
    if not cached and field is None:
        return compute
    lookup = Cache(instance, name, compute).get
    return lookup if field is None else FieldCache(instance, name, lookup, field).get
