"""Classifiers of text in any script, and rules for taggers.

In a feature expression the classifiers are compiled. Elsewhere they are plain functions.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from lbj._classifiers.candidates import candidates
from lbj._features.sink import Sink, discrete_value
from lbj._metrics.tags import spans_in
from lbj._plans.library import checked_mapping, reading_of
from lbj._plans.nodes import Column
from lbj._plans.phrases import Phrases
from lbj._plans.raw_text import gap_before, matcher_for
from lbj._plans.spelling import checked_text, composed, key_in, lower, shape_of
from lbj.data._positions import distance_of, length_of, order_of

if TYPE_CHECKING:
    from lbj._inference.patterns import Patterns
    from lbj._inference.sequences import BIO, Chain

__all__ = [
    "BIO",
    "Chain",
    "CharNGrams",
    "Distance",
    "Embedding",
    "Gap",
    "Length",
    "Listed",
    "Lookup",
    "Lower",
    "Matches",
    "NGrams",
    "Order",
    "Patterns",
    "Prefixes",
    "Shape",
    "Suffixes",
    "Word",
    "candidates",
    "spans",
]

_LISTS_KEPT = 32
# By the identity and the size of each collection, which is kept alive.
_lists: dict[tuple[int, int], tuple[object, Phrases]] = {}


def Word(text: str | None, /) -> str | None:
    """The string itself, in Unicode's composed form."""
    return None if text is None else composed(checked_text("Word", text))


def Lower(text: str | None, /) -> str | None:
    """The string in lower case."""
    return None if text is None else lower(checked_text("Lower", text))


def Shape(text: str | None, /) -> str | None:
    """Its runs of capitals, other letters and digits: `Covid-19` is `Xx-d`."""
    return None if text is None else shape_of(checked_text("Shape", text))


def Prefixes(text: str | None, least: int, most: int, /) -> dict[str, float]:
    """Its first characters, for each length in the range."""
    return _counts("Prefixes", text, least, most)


def Suffixes(text: str | None, least: int, most: int, /) -> dict[str, float]:
    """Its last characters, for each length in the range."""
    return _counts("Suffixes", text, least, most)


def NGrams(text: str | None, least: int, most: int, /) -> dict[str, float]:
    """Its runs of words in lower case, for each length in the range."""
    return _counts("NGrams", text, least, most)


def CharNGrams(text: str | None, least: int, most: int, /) -> dict[str, float]:
    """The runs of letters within each word in lower case, with `<` and `>` for its edges."""
    return _counts("CharNGrams", text, least, most)


def Lookup(text: object, mapping: Mapping[Any, Any], /) -> str | int | bool | None:
    """The string's value in a mapping, such as its word cluster."""
    return None if text is None else discrete_value("Lookup", checked_mapping(mapping).get(key_in(mapping, text)))


def Listed(token: object, phrases: Collection[Sequence[str]] | PurePath, /) -> dict[str, float]:
    """Whether the token `begins` or `continues` a listed phrase, in any case."""
    key = id(phrases), len(phrases) if isinstance(phrases, set | list | dict) else 0
    if (kept := _lists.get(key)) is None:
        if len(_lists) >= _LISTS_KEPT:
            _lists.clear()
        kept = _lists[key] = phrases, Phrases(phrases)
    return {} if token is None else dict.fromkeys((kept[1].places(token) or "").split(), 1.0)


def Length(span: object, /) -> str | None:
    """Its number of tokens: exactly up to 6, and then as a range such as `7-8`."""
    return length_of(span)


def Order(pair: object, /) -> str | None:
    """`forward` if the first end comes before the second, or else `backward`, `inside`, `around` or `crossing`."""
    return order_of(pair)


def Distance(pair: object, /) -> str | None:
    """Its `Order`, with the `Length` of what is between the ends: `forward 3`."""
    return distance_of(pair)


def Matches(token: object, patterns: Mapping[str, str | re.Pattern[str]], /) -> dict[str, float]:
    """Whether the token begins or continues a match of a named regular expression, as in `phone begins`."""
    matcher = matcher_for("Matches", patterns)
    return {} if token is None or (place := matcher.place_of(token)) is None else {place: 1.0}


def Gap(token: object, /) -> str | None:
    """What stands before the token in its text: `nothing`, `space`, `line break` or `blank line`."""
    return None if token is None else gap_before(token)


def Embedding(item: object, model: str | PurePath, form: str | None = None, /) -> Any:
    """A text's vector, or a token's vector in its sentence, from a pretrained model.

    With the form "onnx", "int8" or "static", it runs without PyTorch.
    """
    from lbj._plans.encoders import vector_of

    return None if item is None else vector_of(item, model, form)


def spans(tags: Iterable[str], /) -> list[tuple[int, int, str]]:
    """`(first, stop, label)` for each span in a list of tags. A tag that cannot continue a span begins one."""
    return list(spans_in(list(tags), "spans"))


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in ("BIO", "Chain", "Patterns"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # A spec with no inference need not load all that solves them.
        from lbj._inference import patterns, sequences

        return getattr(patterns if name == "Patterns" else sequences, name)


def _counts(name: str, text: object, *lengths: int) -> dict[str, float]:
    sink, counts = Sink(), dict[str, float]()
    reading_of(name, lengths).node(Column(), b"")(text, sink)
    for key, strength in sink.items():
        cut = key[1:].decode("utf-8", "surrogatepass")
        counts[cut] = counts.get(cut, 0.0) + strength
    return counts
