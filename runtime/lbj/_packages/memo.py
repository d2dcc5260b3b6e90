"""A bounded table of results, one for each object."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from lbj._identity import ByIdentity, key_for

__all__ = ["GENERATION", "MISSING", "TOKENS_KEPT", "ByIdentity", "Memo", "Memos", "key_for"]

MISSING: Any = object()

# A memo keeps at least this many of the latest results, and at most twice as many.
GENERATION = 32_768
# Likewise for the tokens of the sentences that results are kept for. A solution takes far more room than a label.
TOKENS_KEPT = 16_384


class Memo:
    """Drops the older of two generations when the younger is full. Threads need no lock to share it."""

    __slots__ = ("_load", "_older", "_size", "younger")

    def __init__(self, size: int = GENERATION) -> None:
        self._size, self._load = size, 0
        self.younger: dict[Hashable, Any] = {}
        self._older: dict[Hashable, Any] = {}

    def get(self, key: Hashable, weight: int = 1) -> Any:
        value = self.younger.get(key, MISSING)
        if value is MISSING:
            value = self._older.get(key, MISSING)
            if value is not MISSING:
                self.put(key, value, weight)
        return value

    def peek(self, key: Hashable) -> Any:
        """As `get`, but it does not count as a use."""
        return self.younger.get(key, self._older.get(key, MISSING))

    def put(self, key: Hashable, value: Any, weight: int = 1) -> None:
        """`weight` is how many entries it counts for."""
        if key not in self.younger:
            if self._load >= self._size:
                self._older, self.younger, self._load = self.younger, {}, 0
            self._load += weight
        self.younger[key] = value


class Memos:
    """All that one instance keeps between calls in one mode, for one version of its models."""

    __slots__ = ("by_owner", "sentences", "stamp", "version")

    def __init__(self, version: object) -> None:
        self.version = version
        # For values that cannot change, and for sentences.
        self.by_owner: dict[object, Memo] = {}
        self.sentences = Memo(TOKENS_KEPT)
        # Marks the values that are kept outside the memos, and are as old as they are.
        self.stamp = object()
