"""Reading objects before they are needed."""

from collections.abc import Iterable, Iterator
from typing import Any

from lbj._errors import LbjError
from lbj._packages.snapshots import Snapshot


def unrefilled(items: Iterable[Any], reason: str) -> Iterator[Any]:
    """The objects. One that is refilled as it is read would answer for them all, and so is refused."""
    if isinstance(items, list | tuple):
        yield from items
        return
    last = None
    for item in items:
        if last is not None and last.subject is item and not last.is_unchanged():
            raise LbjError(
                f"{reason}, so it cannot take one {type(item).__name__} that is refilled for each object. "
                "Give it a copy each time."
            )
        last = Snapshot(item) if isinstance(item, dict | list) else None
        yield item
