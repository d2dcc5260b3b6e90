"""Finding out how the sentences of some training data were split."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lbj.data._sentences import Sentence, Token, tokenizer_of, words_of
from lbj.data._skipped import is_candidate
from lbj.data._tokenizer import Tokenizer, mark_of, token_offsets

# The marks of sentences that came already split: into tokens that lbjc's own tokenizer would give, or into others.
GIVEN_LIKE_OWN, GIVEN = "given like own", "given"

_SENTENCES_COMPARED = 200
# Corpora of spaced scripts differ from lbjc's tokens in a few words of a hundred, such as those with hyphens.
_LEAST_SHARE_ALIKE = 0.9


class TokenizerSurvey:
    def __init__(self) -> None:
        self._tokenizers: dict[object, Tokenizer | str] = {}
        self._given: list[Sentence] = []

    def note(self, sentence: Sentence) -> None:
        if (tokenizer := tokenizer_of(sentence)) is not None:
            # A reader may make a new function or method for each text, and one of them can stand for all.
            is_named = isinstance(tokenizer, str)
            kind = tokenizer if is_named else getattr(tokenizer, "__code__", None) or id(_owner_of(tokenizer))
            self._tokenizers.setdefault(kind, tokenizer)
        elif len(self._given) < _SENTENCES_COMPARED:
            self._given.append(sentence)

    def note_tokens(self, items: Iterable[Any]) -> None:
        for item in items:
            if (isinstance(item, Token) or is_candidate(item)) and isinstance(item.sentence, Sentence):
                self.note(item.sentence)

    def marks(self) -> frozenset[str]:
        given = [GIVEN_LIKE_OWN if _are_like_own(self._given) else GIVEN] if self._given else []
        return frozenset([*map(mark_of, self._tokenizers.values()), *given])


def _owner_of(tokenizer: object) -> object:
    return getattr(tokenizer, "__self__", tokenizer)


def _are_like_own(sentences: list[Sentence]) -> bool:
    words = [word for sentence in sentences for word in words_of(sentence)]
    doubtful = [word for word in words if len(word) > 1 and not (word.isascii() and word.isalnum())]
    allowed = (1 - _LEAST_SHARE_ALIKE) * len(words)
    # English passes the first test, so its builds need not compile the tokenizer.
    return len(doubtful) <= allowed or sum(len(token_offsets(word, None)) > 1 for word in doubtful) <= allowed
