"""`cached` and `cachedin`."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable
from typing import Any

from lbj._errors import LbjError, brief
from lbj._packages.instances import Instance
from lbj._packages.memo import GENERATION, MISSING, key_for
from lbj._packages.modes import APPLICATION, Mode, current
from lbj._packages.snapshots import is_same

# A tagger that reads its previous tag recurses once for each token. Past this depth the innermost
# call is answered first, from the outermost one's frame, so the stack stays short.
_DEEPEST = 40
_LONGEST_CHAIN = 1_000_000


class _TooDeep(BaseException):
    """Unwinds to the outermost cached call. Users' `except Exception` lets it pass."""

    def __init__(self, cache: Cache, item: object, mode: Mode) -> None:
        self.call = cache, item, mode


class Cache:
    """Remembers what `compute` returns for each object, in each mode."""

    def __init__(self, instance: Instance, name: str, compute: Callable[[Any], Any]) -> None:
        self.instance, self.name, self._compute = instance, name, compute

    def get(self, item: object) -> Any:
        instance = self.instance
        memo = (instance.application if current.mode is APPLICATION else instance.memos()).by_cache[self]
        try:
            # Most calls are hits on a hashable object.
            return memo.younger[item]
        except (KeyError, TypeError):
            key = key_for(item)
        value = memo.get(key)
        if value is MISSING:
            depth = current.depth
            if depth and current.unwinding is not None:
                raise current.unwinding
            if depth >= _DEEPEST:
                current.unwinding = _TooDeep(self, item, current.mode)
                raise current.unwinding
            current.depth = depth + 1
            try:
                value = self.computed(item) if depth else self._compute_outermost(item)
            finally:
                current.depth = depth
            memo.put(key, value)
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
            calls = [(self, item, current.mode), deeper.call]
        outer = current.mode
        try:
            return _answer_innermost_first(calls)
        finally:
            current.mode = outer


def _answer_innermost_first(calls: list[tuple[Cache, object, Mode]]) -> Any:
    waiting: dict[Hashable, tuple[Cache, object, Mode]] = {key_for(call): call for call in calls}
    while True:
        cache, item, mode = next(reversed(waiting.values()))
        current.mode = mode
        memo = cache.instance.memos().by_cache[cache]
        try:
            value = cache.computed(item)
        except _TooDeep as deeper:
            if key_for(deeper.call) in waiting or len(waiting) * _DEEPEST > _LONGEST_CHAIN:
                raise LbjError(
                    f"{cache.name} needs its own answer to classify {brief(item)}, so it would never finish. "
                    "A classifier may read its answers in one direction only, such as for earlier tokens."
                ) from None
            waiting[key_for(deeper.call)] = deeper.call
            continue
        waiting.popitem()
        if not waiting:
            return value
        memo.put(key_for(item), value)


class _Itself:
    """Equal only to one that holds the very same object."""

    __slots__ = ("item",)

    def __init__(self, item: object) -> None:
        self.item = item

    def __hash__(self) -> int:
        return hash(key_for(self.item))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and is_same(self.item, other.item)

    def __repr__(self) -> str:
        return repr(self.item)


class FieldCache:
    """Keeps a classifier's results in an attribute of each object, where None means empty.

    It notes what it wrote, and for which memos. A value of its own is stale once they are dropped;
    one that the application put there stands, except in builds and tests.
    """

    def __init__(self, instance: Instance, name: str, lookup: Callable[[Any], Any], field: str) -> None:
        self._name, self._instance, self._lookup = name, instance, lookup
        *self._path, self._attribute = field.split(".")
        self._written: dict[int, tuple[object, object, object]] = {}
        self._held: dict[int, object] = {}

    def get(self, item: object) -> Any:
        mode = current.mode
        if mode.training is not None:
            return self._lookup(item)
        holder = item
        for attribute in self._path:
            holder = getattr(holder, attribute)
        stored, stamp = getattr(holder, self._attribute, None), self._instance.memos().stamp
        if stored is not None:
            written, then, _ = self._written.get(id(holder), (None, None, None))
            if written is not stored:
                return stored if mode is APPLICATION else self._lookup(item)
            if then is stamp:
                return stored
        value = self._lookup(item)
        self._write(holder, value, stamp)
        return value

    def _write(self, holder: object, value: object, stamp: object) -> None:
        try:
            setattr(holder, self._attribute, value)
        except AttributeError as error:
            raise LbjError(
                f"{self._name} cannot keep its result in .{self._attribute} of {brief(holder)}: {error}. "
                "Declare it `cached` instead."
            ) from None
        identity, written = id(holder), self._written
        try:
            written[identity] = value, stamp, weakref.ref(holder, lambda _: written.pop(identity, None))
        except TypeError:
            written[identity] = value, stamp, None
            self._hold(holder)

    def _hold(self, holder: object) -> None:
        """Keep alive an object that takes no weak references, and empty it when there are too many."""
        self._held[id(holder)] = holder
        if len(self._held) > 2 * GENERATION:
            for identity in list(self._held)[:GENERATION]:
                oldest = self._held.pop(identity, None)
                value, _, _ = self._written.pop(identity, (MISSING, None, None))
                if getattr(oldest, self._attribute, None) is value:
                    setattr(oldest, self._attribute, None)


def remembering(
    instance: Instance,
    name: str,
    compute: Callable[[Any], Any],
    cached: bool,
    field: str | None,
    *,
    by_identity: bool = False,
) -> Callable[[Any], Any]:
    """`compute`, behind the cache that its declaration asks for. Equal objects share a result, unless `by_identity`."""
    if not cached and field is None:
        return compute
    get = Cache(instance, name, (lambda own: compute(own.item)) if by_identity else compute).get
    lookup = (lambda item: get(_Itself(item))) if by_identity else get
    return lookup if field is None else FieldCache(instance, name, lookup, field).get
