"""The version of all that lbjc takes a word and a token to be. A model keeps the rule that it was trained with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar

from lbj._records import entity
from lbj.data import _words
from lbj.data._own_tokenizer import own_offsets


@entity
class WordRule:
    """`_words.py` says what each function does. All rules give ASCII text the same words."""

    number: int
    composed: Callable[[str], str]
    equivalents: Callable[[str], Sequence[str]]
    lower: Callable[[str], str]
    words: Callable[[str], list[str]]
    spellings: Callable[[str], Sequence[Sequence[str]]]
    pieces: Callable[[str], tuple[str, ...]]
    token_offsets: Callable[[str], list[tuple[int, int]]]
    # The lists of tokens in which `Listed` is to find a phrase.
    phrase_tokens: Callable[[str], Iterable[Sequence[str]]]


def _phrase_tokens(phrase: str) -> Iterable[Sequence[str]]:
    yield phrase.split()
    # The tokenizer can end a token inside a word, as before a keycap, but never inside an ASCII one.
    if not phrase.isascii():
        yield [phrase[start:end] for start, end in own_offsets(phrase)]


LATEST = WordRule(
    2,
    _words.composed,
    _words.equivalents,
    _words.lower,
    _words.words,
    _words.spellings,
    _words.pieces,
    own_offsets,
    _phrase_tokens,
)
# It is set only while the code of an earlier package, or the features of an earlier model, are running.
CHOSEN: ContextVar[WordRule | None] = ContextVar("word_rule", default=None)


def current_rule() -> WordRule:
    return CHOSEN.get() or LATEST
