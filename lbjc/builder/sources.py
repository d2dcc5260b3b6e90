"""The objects that a clause gives."""

from collections.abc import Iterable
from typing import Any

from lbj._errors import LbjError, brief


def objects_of(name: str, clause: str, evaluate: Any) -> Iterable[Any]:
    """What a `from` or `testFrom` clause gives."""
    items = evaluate()
    if isinstance(items, str | bytes) or not (hasattr(items, "__iter__") or hasattr(items, "__getitem__")):
        raise LbjError(
            f"{name}'s `{clause}` clause gives {brief(items)}, but it needs an iterable of objects, "
            "such as read_csv(path)."
        )
    objects: Iterable[Any] = items
    return objects
