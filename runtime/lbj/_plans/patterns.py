"""Named regular expressions, and the runs of tokens that they match."""

from __future__ import annotations

import bisect
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from lbj._errors import LbjError, brief
from lbj.data._sentences import Sentence, words_of

# A pattern such as `\b` has no match in an empty text, and yet matches the empty string in others.
_SAMPLES = ("", "Aa 1.\n\nb_2 @-")
_START, _END = operator.attrgetter("start"), operator.attrgetter("end")


class Match(NamedTuple):
    # The place of its first token, and the one after its last.
    first: int
    stop: int
    name: str
    # In characters, before it was widened to whole tokens.
    size: int


def compiled(user: str, given: object, error: type[LbjError]) -> dict[str, re.Pattern[str]]:
    if not isinstance(given, Mapping):
        raise error(f"{user} takes a mapping from names to regular expressions, not {brief(given)}.")
    found = {}
    for name, pattern in given.items():
        if not isinstance(name, str) or not name:
            raise error(f"{user} takes patterns whose names are strings, and not empty. One is named {brief(name)}.")
        text, subject = getattr(pattern, "pattern", pattern), f"In {user}, the pattern {name!r}"
        if not isinstance(text, str) or not isinstance(pattern, str | re.Pattern):
            raise error(f"{subject} is {brief(pattern)}, and not a string or a pattern from re.compile.")
        try:
            found[name] = re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as fault:
            raise error(f"{subject} does not compile: {fault}, in {brief(text)}.") from None
        if any(not match[0] for sample in _SAMPLES for match in found[name].finditer(sample)):
            raise error(f"{subject} matches the empty string: {brief(text)}. Make it need at least one character.")
    return found


def matches_in(sentence: Sentence, patterns: Mapping[str, re.Pattern[str]]) -> list[Match]:
    """The matches in order, with no token in two. A sentence with no text is matched as its words joined by spaces."""
    text, tokens = getattr(sentence, "text", None), sentence.tokens
    places: Sequence[Any] = tokens
    if not (isinstance(text, str) and tokens and hasattr(tokens[0], "start") and hasattr(tokens[0], "end")):
        text, places = " ".join(words := words_of(sentence)), _places_of(words)
    found = []
    for name, pattern in patterns.items():
        for match in pattern.finditer(text):
            start, end = match.span()
            first, stop = bisect.bisect_right(places, start, key=_END), bisect.bisect_left(places, end, key=_START)
            if start < end and first < stop:
                found.append(Match(first, stop, name, end - start))
    return longest_of(found)


def longest_of(matches: Iterable[Match]) -> list[Match]:
    """Drop overlapping matches. The longer wins, then the earlier, then the one that is listed first."""
    kept, taken = [], set[int]()
    for each in sorted(matches, key=lambda each: (-each.size, each.first)):
        if taken.isdisjoint(own := range(each.first, each.stop)):
            taken.update(own)
            kept.append(each)
    return sorted(kept)


class _Place(NamedTuple):
    start: int
    end: int


def _places_of(words: list[str]) -> list[_Place]:
    places, start = [], 0
    for word in words:
        places.append(_Place(start, start + len(word)))
        start += len(word) + 1
    return places
