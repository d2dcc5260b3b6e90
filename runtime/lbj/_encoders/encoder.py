"""What every encoder can do, and the vectors of any mixture of texts and tokens."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._encoders.tokens import Words, checked_word, context_of
from lbj._locks import ForkSafeLock
from lbj._storage.migrations import EncoderMethod
from lbj.data._words import composed

# A text, or a sentence's words and a place among them.
Argument: TypeAlias = str | tuple[Words, int]

_SENTENCES_KEPT = 8
_loading = ForkSafeLock()


class Encoder(Protocol):
    """Turns text into vectors. Any thread may call an encoder, and `threads` is how many a call may use."""

    def of_texts(self, texts: list[str], threads: int) -> Sequence[NDArray[np.float32]]:
        """A vector for each text."""

    def of_sentences(self, sentences: list[Words], threads: int) -> Sequence[NDArray[np.float32]]:
        """A matrix for each sentence, with a row for each word."""


class EncoderSource(Protocol):
    """Where an encoder is. Equal sources give the same vectors."""

    @property
    def version(self) -> str: ...

    def load(self) -> Encoder: ...

    def __hash__(self) -> int: ...


def argument_of(method: EncoderMethod, item: Any) -> Argument:
    if isinstance(item, str):
        return composed(item) if method.composes_text else item
    return context_of(item, method)


class _Loaded:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        # A token's sentence is likely to be asked for again at once.
        self._sentences: dict[Words, NDArray[np.float32]] = {}

    def __call__(self, arguments: list[Argument], threads: int) -> list[NDArray[np.float32]]:
        texts, tables = [each for each in arguments if isinstance(each, str)], self._sentences
        rows = iter(self.encoder.of_texts(texts, threads) if texts else ())
        wanted = dict.fromkeys(each[0] for each in arguments if not isinstance(each, str))
        if new := [each for each in wanted if each not in tables]:
            new = [tuple(map(checked_word, words)) for words in new]
            tables = {**tables, **dict(zip(new, self.encoder.of_sentences(new, threads), strict=True))}
            self._sentences = dict(list(tables.items())[-_SENTENCES_KEPT:])
        return [next(rows) if isinstance(each, str) else tables[each[0]][each[1]] for each in arguments]


@functools.lru_cache(maxsize=4)
def _loaded(source: EncoderSource) -> _Loaded:
    return _Loaded(source.load())


def encoder_at(source: EncoderSource) -> Encoder:
    with _loading:
        return _loaded(source).encoder


def encoded(source: EncoderSource, arguments: list[Argument], threads: int = 1) -> list[NDArray[np.float32]]:
    with _loading:
        loaded = _loaded(source)
    return loaded(arguments, threads)
