"""Labels and objects as text of a bounded length, which is the same in every run."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from typing import Any

from lbj._tools import Value, brief, is_candidate, printable, sort_key, text_of, words_of
from lbj.data import Span, Token

NONE = "(none)"

_LONGEST = 300
_WORDS_AROUND = 8
_MOST_FIELDS = 20
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


def shortened(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def label_text(label: Value) -> str:
    return shortened(printable(text_of(label)), _LONGEST // 2)


def labels_in(answer: Any) -> list[Value]:
    """A label, a collection of them, or None, as a sorted list."""
    if isinstance(answer, frozenset | list):
        return sorted(set(answer), key=sort_key)
    return [] if answer is None else [answer]


def answer_text(answer: Any) -> str:
    if isinstance(answer, float):
        return f"{answer:.6g}"
    return shortened(", ".join(map(label_text, labels_in(answer)))) or NONE


def in_context(item: Any) -> tuple[str, str, str]:
    """What comes before an object, the object, and what comes after. A token or a span alone would say too little."""
    if isinstance(item, Token):
        return _among_words(item, item)
    if isinstance(item, Span) and isinstance(item.first, Token):
        return _among_words(item.first, item.last)
    if is_candidate(item) and not isinstance(item, Span) and isinstance(item.first.first, Token):
        around = " ".join(filter(None, _among_words(item.first.first, item.first.last)))
        return "", f"{shortened(item.first.text, 80)} → {shortened(item.second.text, 80)}", f"in: {around}"
    return "", shortened(_described(item)), ""


def _among_words(first: Token, last: Token) -> tuple[str, str, str]:
    words = [shortened(word, 40) for word in words_of(first.sentence)]
    start, end = max(first.index - _WORDS_AROUND, 0), last.index + 1 + _WORDS_AROUND
    before = ["…"] * (start > 0) + words[start : first.index]
    after = words[last.index + 1 : end] + ["…"] * (end < len(words))
    return " ".join(before), shortened(" ".join(words[first.index : last.index + 1])), " ".join(after)


def _described(item: object) -> str:
    if isinstance(item, Mapping):
        # A record's `repr` would cut its text short, and that is what the reader came for.
        pairs = itertools.islice(item.items(), _MOST_FIELDS)
        return " · ".join(f"{_field(key)}: {_field(value)}" for key, value in pairs) or "{}"
    if type(item).__repr__ is object.__repr__:
        # That would give only an address.
        fields = {name: each for name, each in getattr(item, "__dict__", {}).items() if not name.startswith("_")}
        plain = [f"{name}={brief(each)}" for name, each in fields.items() if isinstance(each, str | int | float)]
        return f"{type(item).__name__}({', '.join(plain)})"
    return _field(item)


def _field(value: object) -> str:
    is_text = isinstance(value, str) and value.strip()
    return (
        shortened(" ".join(str(value)[:_LONGEST].split()), _LONGEST - 80) if is_text else _ADDRESS.sub("", brief(value))
    )
