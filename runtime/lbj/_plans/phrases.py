"""Finding listed phrases among a sentence's tokens."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import PurePath
from typing import Any

from lbj._errors import FeatureError, brief
from lbj.data._text import opened

_PLACES = {(True, False): "begins", (False, True): "continues", (True, True): "begins continues"}


class Phrases:
    """A tree of their words, in lower case. None marks the end of a phrase."""

    def __init__(self, given: object) -> None:
        if isinstance(given, PurePath):
            with opened(given, "utf-8-sig", "strict") as file:
                given = list(file)
        if isinstance(given, str | bytes) or not isinstance(given, Collection):
            raise FeatureError(f"Listed takes a collection of phrases or a resource, not {brief(given)}.")
        self._tree: dict[str | None, Any] = {}
        self._longest = 0
        for phrase in given:
            words = phrase.split() if isinstance(phrase, str) else phrase
            if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
                raise FeatureError(f"A phrase for Listed is a string or a tuple of words, not {brief(phrase)}.")
            branch = self._tree
            for word in words:
                branch = branch.setdefault(word.lower(), {})
            branch[None] = True
            self._longest = max(self._longest, len(words))

    def places(self, token: Any) -> str | None:
        """Whether it begins a phrase, continues one, or both."""
        try:
            begins, continues, first = self._length_from(token) > 0, False, token
            for distance in range(1, self._longest):
                if (first := first.previous) is None or (continues := self._length_from(first) > distance):
                    break
        except AttributeError as error:
            raise FeatureError(
                f"Listed takes a token with a string as its .form, and a .previous and a .next: {error}."
            ) from None
        return _PLACES.get((begins, continues))

    def _length_from(self, token: Any) -> int:
        """That of the longest phrase which starts here."""
        branch: Any = self._tree
        length = longest = 0
        while token is not None and (branch := branch.get(token.form.lower())) is not None:
            token, length = token.next, length + 1
            longest = length if None in branch else longest
        return longest
