"""Objects as JSON, whole, so that a program can tell which record is meant, or which two were linked."""

from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any

from lbj._tools import brief

# How deep to follow nested values, since a record may refer to itself or to all the others.
_DEEPEST = 4


def ends_json(item: Any) -> dict[str, Any] | None:
    """The two ends of a pair as JSON, or None for any other item. A tuple counts only if it holds two records."""
    if hasattr(item, "first") and hasattr(item, "second"):
        return {"first": whole_json(item.first), "second": whole_json(item.second)}
    if isinstance(item, tuple) and len(item) == 2 and all(isinstance(each, Mapping) for each in item):
        return {"first": whole_json(item[0]), "second": whole_json(item[1])}
    return None


def whole_json(value: Any, depth: int = _DEEPEST) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if depth == _DEEPEST and (ends := ends_json(value)):
        return ends
    if not depth:
        return brief(value)
    if isinstance(value, Mapping):
        return {str(key): whole_json(each, depth - 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [whole_json(each, depth - 1) for each in value]
    if dataclasses.is_dataclass(value):
        fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.repr}
    elif type(value).__repr__ is object.__repr__:  # type: ignore[comparison-overlap]
        fields = {name: each for name, each in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    else:
        return repr(value)
    # An object's attributes may lead to its whole document, so only its own values are given whole.
    return {name: whole_json(each, 0) for name, each in fields.items()} or repr(value)
