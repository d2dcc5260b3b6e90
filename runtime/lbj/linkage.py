"""Linking records: which pairs are worth comparing, and how alike their fields are. It needs the `linkage` extra."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable
from typing import Any

from lbj._linkage.fields import Field, reader_of
from lbj.data._pairs import Pair, ends_of

__all__ = ["Similarity", "similar_pairs"]


def similar_pairs(left: Iterable[Any], right: Iterable[Any] | None, field: Field, k: int = 10) -> list[Pair]:
    """For each record, the `k` most like it on the other side, as `Pair`s. With `right=None`, within `left`.

    `field` is a key, a list of keys or a function of a record.
    """
    found: list[Pair] = _module("blocking").similar_pairs(left, right, reader_of("similar_pairs", field), k)
    return found


def Similarity(pair: Any, field: Field, /) -> dict[str, float]:
    """The usual measures of how alike the pair's two ends are in a field, for text, codes and numbers."""
    read, (first, second) = reader_of("Similarity", field), ends_of("Similarity", pair)
    found: dict[str, float] = _module("measures").measures(read(first), read(second))
    return found


@functools.cache
def _module(name: str) -> Any:
    """Imported at its first use, so that an editor can describe these functions without the extra."""
    try:
        return importlib.import_module(f"lbj._linkage.{name}")
    except ModuleNotFoundError as error:
        message = f"{error}. lbj.linkage needs the `linkage` extra. Install it: pip install rapidfuzz scipy"
        raise ModuleNotFoundError(message, name=error.name) from None
