"""When two objects count as one."""

from collections.abc import Hashable
from typing import Any


class ByIdentity:
    """Stands for just this object, and keeps it alive so that its id stays its own."""

    __slots__ = ("item",)

    def __init__(self, item: object) -> None:
        self.item = item

    def __hash__(self) -> int:
        return id(self.item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByIdentity) and self.item is other.item


def key_for(item: Any) -> Hashable:
    """The same object means what it does to a `dict`; unhashable ones, inside tuples too, go by identity."""
    try:
        hash(item)
    except TypeError:
        return tuple(map(key_for, item)) if isinstance(item, tuple) else ByIdentity(item)
    key: Hashable = item
    return key
