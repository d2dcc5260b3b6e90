"""How alike two values are, as features from 0 to 1.

Models store the features' names, so each must keep its meaning.
"""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, JaroWinkler, LCSseq
from rapidfuzz.fuzz import partial_ratio

from lbj._linkage.fields import folded, words_in
from lbj._linkage.terms import gram_set, overlap, word_set
from lbj._packages.memo import MISSING, Memo
from lbj.data._numbers import as_typed

# Edit distances take quadratic time, and so does comparing each code with each other. These bound that work.
_LONGEST_EDITED, _MOST_CODES, _LONGEST_CODE = 1000, 12, 64
# A shorter code, such as `8gb`, is often shared by chance. A code of the second length counts in full.
_DISTINCTIVE_CODE, _FULL_CODE = 5, 10
# Long values seldom agree by chance. Sharing this many words counts in full.
_MANY_WORDS = 10
# A float holds no more digits than this exactly.
_MOST_DIGITS = 15
_DIGITS = re.compile(r"\d+")
_NUMBER = regex.compile(r"[(\[\p{Sc}\s]*+([-+\N{MINUS SIGN}]?\.?\d(?:[\d,.]*\d)?(?:e[-+]\d+)?)[)\]\p{Sc}\s.,;%]*+")
_RATIOS = (("within 1%", 0.99), ("within 10%", 0.9), ("within 30%", 0.7))
_DIFFERENCES = (("within 1", 1), ("within 5", 5))


class _Profile(NamedTuple):
    """All that is needed of one value."""

    # Its words: with spaces, with spaces and in alphabetical order, and run together.
    spaced: str
    ordered: str
    joined: str
    first_word: str
    initials: str
    acronyms: tuple[str, ...]
    words: bytes
    initial_set: bytes
    trigrams: bytes
    digit_runs: bytes
    # From the longest to the shortest.
    codes: tuple[str, ...]
    number: float | None


# A record is in many pairs. A profile weighs its text's length and this much more, and takes about 4 bytes for each.
_FIXED_WEIGHT = 150
_profiles = Memo(20_000_000)


def measures(one: str, other: str) -> dict[str, float]:
    """The same for the two texts in either order."""
    a, b = (_kept_profile(one), _kept_profile(other)) if one < other else (_kept_profile(other), _kept_profile(one))
    if not (a.joined and b.joined):
        return {"one missing" if a.joined or b.joined else "both missing": 1.0}
    found = {
        "edits": Indel.normalized_similarity(a.spaced, b.spaced),
        "sorted edits": Indel.normalized_similarity(a.ordered, b.ordered),
        "jaro-winkler": JaroWinkler.similarity(a.spaced, b.spaced),
    }
    shared, fewer, more = overlap(a.words, b.words)
    found["words"], found["words contained"] = shared / math.sqrt(fewer * more), shared / fewer
    if shared:
        found["words shared"] = min(shared / _MANY_WORDS, 1.0)
    else:
        found["words differ"] = 1.0
    shared, fewer, more = overlap(a.initial_set, b.initial_set)
    found["initials"] = shared / math.sqrt(fewer * more)
    shared, fewer, more = overlap(a.trigrams, b.trigrams)
    found["trigrams"], found["trigrams contained"] = shared / math.sqrt(fewer * more), shared / fewer
    if a.first_word == b.first_word:
        found["first word"] = 1.0
    if (a.acronyms and _has_acronym_of(a, b)) or (b.acronyms and _has_acronym_of(b, a)):
        found["acronym"] = 1.0
    if a.number is not None and b.number is not None:
        _compare_numbers(a.number, b.number, found)
        return found
    if a.joined == b.joined:
        found["equal"] = 1.0
    if a.digit_runs and b.digit_runs:
        shared, fewer, more = overlap(a.digit_runs, b.digit_runs)
        found["digits"], found["digits contained"] = shared / math.sqrt(fewer * more), shared / fewer
        if shared < fewer:
            found["digits differ"] = 1.0
    if a.codes or b.codes:
        _compare_codes(a, b, found)
    return found


def _has_acronym_of(short: _Profile, long: _Profile) -> bool:
    return any(map(long.initials.__contains__, short.acronyms))


def _compare_numbers(one: float, other: float, found: dict[str, float]) -> None:
    if one == other:
        found["equal"] = 1.0
    found["ratio"] = ratio = 1.0 if one == other else max(0.0, 1 - abs(one - other) / max(abs(one), abs(other)))
    found |= {name: 1.0 for name, least in _RATIOS if ratio >= least}
    found |= {name: 1.0 for name, most in _DIFFERENCES if abs(one - other) <= most}


def _compare_codes(a: _Profile, b: _Profile, found: dict[str, float]) -> None:
    """A code is looked for in all of the other text, which may split it: `SD890IS` is in `PowerShot SD890 IS`."""
    inside, nearness = 0, []
    for codes, text in (a.codes, b.joined), (b.codes, a.joined):
        for code in codes:
            if code in text:
                inside = max(inside, len(code))
                break
        if codes and len(codes[0]) > 3:
            # Any two codes share a few characters, and the square makes little of those.
            nearness.append((partial_ratio(codes[0], text[:_LONGEST_EDITED]) / 100) ** 2)
    if inside:
        found["code contained"] = min(inside / _FULL_CODE, 1.0)
        if inside >= _DISTINCTIVE_CODE:
            found["long code contained"] = 1.0
    if nearness:
        found["long code"], found["code nearest"], found["code farthest"] = 1.0, max(nearness), min(nearness)
    if a.codes and b.codes:
        found["both have codes"] = 1.0
        if not inside:
            found["codes differ"] = 1.0
        elif same := next((code for code in a.codes if code in b.codes), None):
            found["code equal"] = min(len(same) / _FULL_CODE, 1.0)
        if _has_shortened(a.codes, b.codes):
            found["code shortened"] = 1.0


def _has_shortened(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Whether leaving characters out of one side's code gives one of the other's, as with `MF110B1` and `MF110B`."""
    for one in ours:
        for other in theirs:
            shorter, longer = sorted((len(one), len(other)))
            if shorter > 3 and longer >= _DISTINCTIVE_CODE and LCSseq.similarity(one, other) == shorter:
                return True
    return False


def _kept_profile(text: str) -> _Profile:
    profile: _Profile = _profiles.get(text, weight := len(text) + _FIXED_WEIGHT)
    if profile is MISSING:
        _profiles.put(text, profile := _profile(text), weight)
    return profile


def _profile(text: str) -> _Profile:
    plain = folded(text)
    words = words_in(plain)
    joined = "".join(words)
    initials = "".join([word[0] for word in words[:_LONGEST_EDITED]])
    has_digits = not joined.isalpha()
    return _Profile(
        " ".join(words)[:_LONGEST_EDITED],
        " ".join(sorted(words))[:_LONGEST_EDITED],
        joined,
        words[0] if words else "",
        initials,
        () if text.islower() else _acronyms(text),
        word_set(words),
        gram_set(initials, 1),
        gram_set(f" {joined} ", 3),
        word_set(_DIGITS.findall(plain)) if has_digits else b"",
        _codes(text, plain) if has_digits or not text.islower() else (),
        _number(text) if has_digits else None,
    )


def _acronyms(text: str) -> tuple[str, ...]:
    """The first few words of three or more capitals, without their punctuation."""
    capitals = (folded(each).replace("-", "") for each in text.split() if each.isupper())
    return tuple(dict.fromkeys(each for each in capitals if len(each) > 2 and each.isalpha()))[:_MOST_CODES]


def _codes(text: str, plain: str) -> tuple[str, ...]:
    """What stands between spaces and has a digit, or is in capitals among other text, without its punctuation."""
    found = [each for each in plain.replace("-", "").split() if len(each) > 2 and _DIGITS.search(each)]
    if not text.isupper():
        capitals = (folded(each).replace("-", "") for each in text.split() if each.isupper())
        found += [each for each in capitals if len(each) > 3]
    distinct = dict.fromkeys(each[:_LONGEST_CODE] for each in found)
    return tuple(sorted(distinct, key=len, reverse=True)[:_MOST_CODES])


def _number(text: str) -> float | None:
    """The value of a text such as `$1,299.00` or `(1995).`"""
    if len(text) > _LONGEST_CODE or not (match := _NUMBER.fullmatch(text)):
        return None
    return None if match[1].isdigit() and len(match[1]) > _MOST_DIGITS else as_typed(match[1], ".")
