"""Reading objects before they are needed."""

from collections.abc import Iterable, Iterator
from typing import Any

from lbj._errors import LbjError
from lbj._packages.contents import Contents
from lbj.data._sentences import Sentence, Token


def refusing_reuse(items: Iterable[Any], reason: str) -> Iterator[Any]:
    """The objects. One that is refilled as it is read would answer for them all, and so is refused."""
    if isinstance(items, list | tuple | Sentence):
        yield from items
        return
    last, contents = None, None
    for item in items:
        if item is last and contents is not None and not contents.is_unchanged():
            raise LbjError(
                f"{reason}, so it cannot take one {type(item).__name__} that is refilled for each object. "
                "Give it a copy each time."
            )
        last, contents = item, None
        if not isinstance(item, str | tuple | Token | Sentence):
            (contents := Contents()).add((item, getattr(item, "__dict__", None)))
        yield item
