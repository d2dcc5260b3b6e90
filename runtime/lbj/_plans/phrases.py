"""Finding listed phrases among a sentence's tokens."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

from lbj._errors import FeatureError, brief
from lbj.data._text import opened
from lbj.data._word_rules import CHOSEN, LATEST, WordRule

_PLACES = {(True, False): "begins", (False, True): "continues", (True, True): "begins continues"}
_FORMS_KEPT = 1 << 15


class Phrases:
    def __init__(self, given: object) -> None:
        if isinstance(given, PurePath):
            with opened(given, "utf-8-sig", "strict") as file:
                given = list(file)
        if isinstance(given, str | bytes) or not isinstance(given, Collection):
            raise FeatureError(f"Listed takes a collection of phrases or a resource, not {brief(given)}.")
        self._phrases = [each if isinstance(each, str) else _checked_words(each) for each in given]
        self._trees: dict[WordRule, _Tree] = {}

    def places(self, token: Any) -> str | None:
        """Whether it begins a phrase, continues one, or both."""
        rule = CHOSEN.get() or LATEST
        tree = self._trees.get(rule) or self._trees.setdefault(rule, _Tree(self._phrases, rule))
        try:
            if not tree.has_piece(tree.pieces(token.form)[0]):
                return None
            begins, continues, first = tree.length_from(token) > 0, False, token
            for distance in range(1, tree.longest):
                if (first := first.previous) is None or (continues := tree.length_from(first) > distance):
                    break
        except (AttributeError, TypeError) as error:
            raise FeatureError(
                f"Listed takes a token with a string as its .form, and a .previous and a .next: {error}."
            ) from None
        return _PLACES.get((begins, continues))


def _checked_words(phrase: object) -> tuple[str, ...]:
    if not isinstance(phrase, list | tuple) or not all(isinstance(word, str) for word in phrase):
        raise FeatureError(f"A phrase for Listed is a string or a tuple of words, not {brief(phrase)}.")
    return tuple(phrase)


@functools.cache
def _remembering_pieces(rule: WordRule) -> Any:
    return functools.lru_cache(_FORMS_KEPT)(rule.pieces)


class _Tree:
    """The phrases' words and signs. None marks the end of a phrase."""

    def __init__(self, phrases: Sequence[str | Sequence[str]], rule: WordRule) -> None:
        self._root: dict[str | None, Any] = {}
        met: set[str] = set()
        self.pieces, self.has_piece, self.longest = _remembering_pieces(rule), met.__contains__, 0
        for phrase in phrases:
            for tokens in rule.phrase_tokens(phrase) if isinstance(phrase, str) else [phrase]:
                branch, pieces = self._root, [piece for token in tokens for piece in rule.pieces(token)]
                for piece in pieces:
                    branch = branch.setdefault(piece, {})
                branch[None] = True
                met.update(pieces)
                self.longest = max(self.longest, len(pieces))

    def length_from(self, token: Any) -> int:
        """In tokens, that of the longest phrase which starts here and ends where a token does."""
        branch: Any = self._root
        length = longest = 0
        while token is not None:
            for piece in self.pieces(token.form):
                if (branch := branch.get(piece)) is None:
                    return longest
            token, length = token.next, length + 1
            longest = length if None in branch else longest
        return longest
