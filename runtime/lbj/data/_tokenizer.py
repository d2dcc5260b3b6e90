"""Finding the tokens of raw text, as pairs of offsets."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from lbj._errors import DataError, brief

if TYPE_CHECKING:
    import regex

Tokenizer: TypeAlias = Callable[[str], Iterable[Any]]

_KEYCAP = "\N{COMBINING ENCLOSING KEYCAP}"
_INVISIBLE = r"\s\p{Cc}\p{Default_Ignorable_Code_Point}"
_VISIBLE = rf"[^{_INVISIBLE}]"
# `\X` alone would do, but at each flag it counts all those before it, which takes quadratic time.
_GRAPHEME = r"\p{Regional_Indicator}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+|\X"

# Chinese and Japanese have no spaces between words, so each character is a token. The last three have no script.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\u3006\u30fc\uff70"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}{_INVISIBLE}]]"
_IN_URL = rf"[{_LETTER}/=#%&+~@$\-]"
_POSSESSIVE = rf"['\u2019][sS](?!{_LETTER})"
# The first that matches is taken. Each repetition is bounded or never gives back, so that time stays linear.
_TOKENS = (
    # A URL, without the punctuation after it.
    rf"(?:(?i:https?://|ftp://|www\.)(?={_LETTER})|(?:{_LETTER}++[.-]){{1,5}}+(?<=\.)(?=(?:com|org|net|edu|gov)\b))"
    rf"(?:[.,:;!?*]*+{_IN_URL}|\([{_IN_URL}.,]{{0,100}}+\))++",
    # An e-mail address, and then a mention or a hashtag.
    rf"{_LETTER}[{_LETTER}.+\-]{{0,63}}+@{_LETTER}++(?:[.-]{_LETTER}++)++",
    rf"(?<!{_LETTER})[@#]{_LETTER}++",
    # U.S. and p.m.
    rf"(?:[\p{{Lu}}\p{{Ll}}]\.){{2,8}}+(?!{_LETTER})",
    # A name ends before its 's, and the tweets that taggers learn from are split there too.
    rf"(?<={_LETTER}|\.){_POSSESSIVE}",
    # A word or a number, such as don't, AT&T, 1,000.50 and 7:30. A soft hyphen does not end it.
    rf"{_LETTER}++(?:(?:(?!{_POSSESSIVE})['\u2019]|(?<=\d)[.,:/\u066b\u066c](?=\d)|(?<=\p{{Lu}})&(?=\p{{Lu}})"
    rf"|[\xad\u2060]){_LETTER}++)*+",
    # An emoticon, and then a sign that HTML escaped.
    rf"(?<!\S)[:;=]-?[()DPp](?!{_LETTER})",
    r"&(?:amp|lt|gt|quot);",
    r"\.++|[!?]++|-++",
    _VISIBLE,
)
_TOKEN = "|".join(_TOKENS)


@functools.cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    # Imported late, since most programs that import `lbj.data` split no text.
    import regex

    return regex.compile(pattern, regex.VERSION1)


def graphemes(text: str) -> list[str]:
    """What a reader takes for single characters: a letter with its marks, a flag, a family of emoji."""
    return _compiled(_GRAPHEME).findall(text)


def token_offsets(text: str, tokenizer: Tokenizer | None) -> list[tuple[int, int]]:
    """Where each token starts and ends."""
    if tokenizer is not None:
        return _aligned(text, tokenizer)
    if text.isascii():
        return [match.span() for match in _compiled(_TOKEN).finditer(text)]
    # The pattern sees one character for each grapheme, and so cannot split one.
    parts = graphemes(text)
    bases = "".join([part if len(part) == 1 else _base(part) for part in parts])
    starts = [0, *itertools.accumulate(map(len, parts))]
    return [(starts[match.start()], starts[match.end()]) for match in _compiled(_TOKEN).finditer(bases)]


def _base(grapheme: str) -> str:
    """The character that decides its kind. A keycap is an emoji, though it starts with a digit."""
    if grapheme.endswith(_KEYCAP):
        return _KEYCAP
    visible = _compiled(_VISIBLE).search(grapheme)
    return visible[0] if visible else " "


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
