"""What a word is, from Unicode's own data. The tokenizer, `NGrams`, `CharNGrams` and `Listed` share this definition.

A word is a run of letters, digits and underscores, with their marks and the invisible joiners among them. In a script
that has no spaces between words, each letter with its marks is a word.
"""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_INVISIBLE = r"\s\p{Cc}\p{Default_Ignorable_Code_Point}"
VISIBLE = rf"[^{_INVISIBLE}]"
# Unicode's class SA has Thai, Lao, Khmer, Burmese and their relatives. The characters at the end have no script.
_UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tangut}\p{Line_Break=SA}"
    r"[[\p{Javanese}\p{Balinese}]&&\p{L}]\u3006\u3031-\u3035\u30fc\uff70\uff9e\uff9f"
)
_UNSPACED = rf"[[\p{{L}}\p{{N}}]&&[{_UNSPACED_SCRIPTS}]]"
LETTER = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED_SCRIPTS}{_INVISIBLE}]]"
# What belongs to the letter before it. The zero-width joiner and non-joiner do, and are part of a word's spelling.
_MARK = r"[\p{M}\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]"
# The soft hyphen, the word joiner and the marks of direction neither end a word nor change it.
_FORMAT = r"[\p{Word_Break=Format}&&\p{Default_Ignorable_Code_Point}]"

# `\X` alone would do, but at each flag it counts all those before it, which takes quadratic time.
_GRAPHEME = r"\p{Regional_Indicator}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+|\X"
# Unicode makes graphemes of some vowel signs, as in Burmese, but they too stay with their letters.
_MARKED = r"\X(?:(?=\p{M})\X)*+"
# A text with none of these has one grapheme for each character that matters to words.
_JOINING = rf"[{_MARK}{_FORMAT}\p{{GCB=Prepend}}\p{{GCB=L}}\p{{GCB=V}}\p{{GCB=T}}\p{{Regional_Indicator}}]"
_UNIT = rf"(?={LETTER}){_MARKED}(?:{_FORMAT}++(?={LETTER}))?|(?={_UNSPACED}){_MARKED}|{_GRAPHEME}"
# A stretch of text ends between an ASCII letter and a space, so it never cuts a unit.
_STRETCH = r"(?s).{1,100}.*?(?:(?<=[a-z])(?= )|\Z)"

_SPACED_WORD = rf"{LETTER}[{LETTER}{_MARK}]*+"
_WORD = rf"{_SPACED_WORD}|{_UNSPACED}(?!{_MARK})|(?={_UNSPACED}){_MARKED}"
_WORD_OR_RUN = rf"{_SPACED_WORD}|{_UNSPACED}[{_UNSPACED}{_MARK}]*+"
_WORD_OR_SIGN = rf"{_WORD}|{VISIBLE}"
_ASCII_WORD_OR_SIGN = r"\w+|[!-~]"

_KEYCAP = "\N{COMBINING ENCLOSING KEYCAP}"
_DOTTED_I, _DOTLESS_I = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "\N{LATIN SMALL LETTER DOTLESS I}"


@functools.cache
def compiled(pattern: str) -> regex.Pattern[str]:
    # Imported late, since most programs that import `lbj.data` split no text.
    import regex

    return regex.compile(pattern, regex.VERSION1)


def graphemes(text: str) -> list[str]:
    """What a reader takes for single characters: a letter with its marks, a flag, a family of emoji."""
    return compiled(_GRAPHEME).findall(text)


def composed(text: str) -> str:
    """One string for all the texts that Unicode calls canonically equal."""
    return unicodedata.normalize("NFC", text)


def equivalents(text: str) -> Sequence[str]:
    """The forms in which a mapping may hold this text."""
    return composed(text), unicodedata.normalize("NFD", text), text


def lower(text: str) -> str:
    """Composed, and in lower case. Python alone would make two characters of the Turkish dotted I."""
    return composed(composed(text).replace(_DOTTED_I, "i").lower())


def _unformatted(text: str) -> str:
    if text.isprintable():
        return text
    text, removed = compiled(_FORMAT).subn("", text)
    return composed(text) if removed else text


def words(text: str) -> list[str]:
    return compiled(_WORD).findall(_unformatted(text))


def spellings(text: str) -> Sequence[Sequence[str]]:
    """The letters of each word. A run of letters with no spaces counts as one, or no two would ever be neighbours."""
    found, is_joining = compiled(_WORD_OR_RUN).findall(_unformatted(text)), compiled(_JOINING).search
    return [compiled(_MARKED).findall(word) if is_joining(word) else word for word in found]


def pieces(text: str) -> tuple[str, ...]:
    """Its words and its other signs, without case. They are the same whether or not a tokenizer parts the signs."""
    if text.isascii():
        found = [text.lower()] if text.isalnum() else re.findall(_ASCII_WORD_OR_SIGN, text.lower())
    else:
        caseless = composed(lower(text).casefold().replace(_DOTLESS_I, "i"))
        found = compiled(_WORD_OR_SIGN).findall(_unformatted(caseless))
    return tuple(found) or (text,)


def skeleton(text: str) -> tuple[str, Sequence[int]]:
    """One character for each part of the text that no token may cut; and where each part starts, and the last ends."""
    if _is_own_skeleton(text):
        return text, range(len(text) + 1)
    bases: list[str] = []
    starts = [0]
    # One combining mark should not slow the whole of a long text.
    for stretch in re.findall(_STRETCH, text):
        if _is_own_skeleton(stretch):
            bases.append(stretch)
            starts += range(starts[-1] + 1, starts[-1] + len(stretch) + 1)
            continue
        parts = compiled(_UNIT).findall(stretch)
        in_form = parts if unicodedata.is_normalized("NFC", stretch) else map(composed, parts)
        bases += [part if len(part) == 1 else _base(part) for part in in_form]
        starts += itertools.accumulate(map(len, parts), initial=starts.pop())
    return "".join(bases), starts


def _is_own_skeleton(text: str) -> bool:
    return text.isascii() or (unicodedata.is_normalized("NFC", text) and not compiled(_JOINING).search(text))


def _base(part: str) -> str:
    """The character that decides its kind. A keycap is an emoji, though it starts with a digit."""
    if part.endswith(_KEYCAP):
        return _KEYCAP
    found = compiled(rf"[{LETTER}{_UNSPACED}]").search(part) or compiled(VISIBLE).search(part)
    return found[0] if found else " "
