"""The words that a token's vector depends on."""

from __future__ import annotations

import operator
from typing import Any, TypeAlias

from lbj._errors import FeatureError, brief
from lbj._storage.migrations import EncoderMethod
from lbj.data._words import composed

Words: TypeAlias = tuple[str, ...]

_WORD_COLUMNS = ("form", "word", "token", "text")
# A longer sentence is read in blocks of so many words, each with a margin on both sides. So the work for one token,
# such as finding its vector in a store, has a bound.
_BLOCK, _MARGIN = 512, 32


def _column_of(token: Any) -> str:
    if not hasattr(token, "sentence"):
        advice = " Convert it with str()." * isinstance(token, int | float)
        raise FeatureError(
            f"Embedding takes a string or a token, not the {type(token).__name__} {brief(token)}.{advice}"
        )
    for name in _WORD_COLUMNS:
        if hasattr(token, name):
            return name
    raise FeatureError(f"Embedding finds no word in {brief(token)}. Name the column of words `form`.")


def checked_word(word: object) -> str:
    if not isinstance(word, str):
        raise FeatureError(f"Embedding needs each word of a sentence to be a string, not {brief(word)}.")
    return word


def word_of(token: Any) -> str:
    return checked_word(getattr(token, _column_of(token)))


def context_of(token: Any, method: EncoderMethod) -> tuple[Words, int]:
    """The words around a token, and its place among them."""
    column, tokens, start = _column_of(token), token.sentence.tokens, 0
    if not method.cuts_long_input and len(tokens) > _BLOCK:
        first = token.index - token.index % _BLOCK
        start = max(first - _MARGIN, 0)
        tokens = tokens[start : first + _BLOCK + _MARGIN]
    words = tuple(map(operator.attrgetter(column), tokens))
    return _composed(words) if method.composes_text else words, token.index - start


def _composed(words: Words) -> Words:
    try:
        return words if "".join(words).isascii() else tuple(map(composed, words))
    except TypeError:
        # The encoder says which word is not a string.
        return words
