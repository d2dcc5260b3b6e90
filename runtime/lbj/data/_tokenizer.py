"""Splitting a text with any tokenizer, and telling tokenizers apart."""

from __future__ import annotations

import functools
import hashlib
import operator
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeAlias

from lbj._errors import DataError, brief
from lbj.data._word_rules import current_rule

Tokenizer: TypeAlias = Callable[[str], Iterable[Any]]

# The marks of lbjc's own tokenizer, and of one that cannot split the probes.
OWN, OTHER = "own", "other"
# Models store a digest of these texts' tokens, so the texts must never change.
_PROBES = (
    "Dr. O'Neil's e-mail (pat@example.org) isn't  at www.example.org/a_b, she said:\t$1,000.50 by 7:30...\n"
    "L'été à #Zürich! 今天北京会下雨吗。明日の天気を教えて。พรุ่งนี้ฝนจะตกไหม 서울에 갑니다 दिल्ली में والكتاب 👍🏽",
    "a",
)


def token_offsets(text: str, tokenizer: Tokenizer | None) -> list[tuple[int, int]]:
    """Where each token starts and ends."""
    return current_rule().token_offsets(text) if tokenizer is None else _aligned(text, tokenizer)


def mark_of(tokenizer: Tokenizer | str) -> str:
    """What a model remembers of a tokenizer. It comes from how it splits, since a function may be renamed or moved."""
    if isinstance(tokenizer, str):
        return tokenizer
    return _kept_mark(tokenizer) if isinstance(tokenizer, Hashable) else _probed_mark(tokenizer)


def _probed_mark(tokenizer: Tokenizer) -> str:
    try:
        offsets = [_aligned(text, tokenizer) for text in _PROBES]
    except Exception:
        # Such as one that looks up the tokens of the texts that it knows.
        return OTHER
    return hashlib.sha256(repr(offsets).encode()).hexdigest()[:16]


_kept_mark: Callable[[Any], str] = functools.lru_cache(maxsize=16)(_probed_mark)


def _aligned(text: str, tokenizer: Tokenizer) -> list[tuple[int, int]]:
    if not callable(tokenizer):
        raise DataError(f"tokenizer= must be a function of the text, such as str.split, not {brief(tokenizer)}.")
    tokens = tokenizer(text)
    if tokens is None or isinstance(tokens, str):
        raise DataError(f"The tokenizer must give strings or (start, end) pairs, but it returned {brief(tokens)}.")
    offsets, reached = [], 0
    for token in tokens:
        start, end = _place_of(token, text, reached)
        # Splitting at each space gives empty strings, and subword tokenizers give (0, 0) for their own marks.
        if start == end:
            continue
        if not reached <= start < end <= len(text):
            raise DataError(
                f"The tokenizer gave {(start, end)} for {brief(text)}. Tokens must be in order, must not overlap, "
                f"and must lie within the text, so this one must be between {reached} and {len(text)}."
            )
        offsets.append((start, end))
        reached = end
    return offsets


def _place_of(token: Any, text: str, reached: int) -> tuple[int, int]:
    if isinstance(token, str):
        if (start := text.find(token, reached)) < 0:
            raise DataError(
                f"The tokenizer gave {brief(token)}, which is not in the rest of the text, {brief(text[reached:])}. "
                "If it changes words, as by making them lower case, have it give (start, end) pairs."
            )
        return start, start + len(token)
    # spaCy's tokens.
    if hasattr(token, "idx"):
        return token.idx, token.idx + len(token.text)
    try:
        start, end = map(operator.index, token)
    except (TypeError, ValueError):
        raise DataError(f"The tokenizer must give strings or (start, end) pairs, not {brief(token)}.") from None
    return start, end
