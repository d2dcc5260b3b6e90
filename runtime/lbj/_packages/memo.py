"""A bounded table of results, one for each object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

MISSING: Any = object()

# A memo keeps at least this many of the latest results, and at most twice as many.
GENERATION = 32_768


class _ByIdentity:
    """Stands for an unhashable object, and keeps it alive so that its id stays its own."""

    __slots__ = ("item",)

    def __init__(self, item: object) -> None:
        self.item = item

    def __hash__(self) -> int:
        return id(self.item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and self.item is other.item


def key_for(item: Any) -> Hashable:
    """The same object means what it does to a `dict`; unhashable ones, inside tuples too, go by identity."""
    try:
        hash(item)
    except TypeError:
        return tuple(map(key_for, item)) if isinstance(item, tuple) else _ByIdentity(item)
    key: Hashable = item
    return key


class Memo:
    """Drops the older of two generations when the younger is full. Threads need no lock to share it."""

    __slots__ = ("_older", "_size", "younger")

    def __init__(self, size: int = GENERATION) -> None:
        self._size = size
        self.younger: dict[Hashable, Any] = {}
        self._older: dict[Hashable, Any] = {}

    def get(self, key: Hashable) -> Any:
        value = self.younger.get(key, MISSING)
        if value is MISSING:
            value = self._older.get(key, MISSING)
            if value is not MISSING:
                self.put(key, value)
        return value

    def put(self, key: Hashable, value: Any) -> None:
        if len(self.younger) >= self._size:
            self._older, self.younger = self.younger, {}
        self.younger[key] = value


class Memos:
    """All that one instance's caches hold in one mode, for one version of its models."""

    __slots__ = ("by_cache", "stamp", "version")

    def __init__(self, version: object) -> None:
        self.version = version
        self.by_cache: defaultdict[object, Memo] = defaultdict(Memo)
        # Marks the values that are kept outside the memos, and are as old as they are.
        self.stamp = object()
