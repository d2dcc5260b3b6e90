"""The migration of words: the rule that models and packages of formats 1 and 2 were made with. Never change it.

A word was what Python's `\\w+` finds, and no text was normalised. Only Chinese and Japanese were split into characters,
and only by the tokenizer. `Listed` split its phrases at spaces.
"""

import itertools
import re

from lbj.data._word_rules import WordRule
from lbj.data._words import compiled, graphemes

_KEYCAP = "\N{COMBINING ENCLOSING KEYCAP}"
_INVISIBLE = r"\s\p{Cc}\p{Default_Ignorable_Code_Point}"
_VISIBLE = rf"[^{_INVISIBLE}]"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\u3006\u30fc\uff70"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}{_INVISIBLE}]]"
_IN_URL = rf"[{_LETTER}/=#%&+~@$\-]"
_POSSESSIVE = rf"['\u2019][sS](?!{_LETTER})"
_TOKENS = (
    rf"(?:(?i:https?://|ftp://|www\.)(?={_LETTER})|(?:{_LETTER}++[.-]){{1,5}}+(?<=\.)(?=(?:com|org|net|edu|gov)\b))"
    rf"(?:[.,:;!?*]*+{_IN_URL}|\([{_IN_URL}.,]{{0,100}}+\))++",
    rf"{_LETTER}[{_LETTER}.+\-]{{0,63}}+@{_LETTER}++(?:[.-]{_LETTER}++)++",
    rf"(?<!{_LETTER})[@#]{_LETTER}++",
    rf"(?:[\p{{Lu}}\p{{Ll}}]\.){{2,8}}+(?!{_LETTER})",
    rf"(?<={_LETTER}|\.){_POSSESSIVE}",
    rf"{_LETTER}++(?:(?:(?!{_POSSESSIVE})['\u2019]|(?<=\d)[.,:/\u066b\u066c](?=\d)|(?<=\p{{Lu}})&(?=\p{{Lu}})"
    rf"|[\xad\u2060]){_LETTER}++)*+",
    rf"(?<!\S)[:;=]-?[()DPp](?!{_LETTER})",
    r"&(?:amp|lt|gt|quot);",
    r"\.++|[!?]++|-++",
    _VISIBLE,
)
_TOKEN = "|".join(_TOKENS)


def _token_offsets(text: str) -> list[tuple[int, int]]:
    parts = list(text) if text.isascii() else graphemes(text)
    bases = "".join([part if len(part) == 1 else _base(part) for part in parts])
    starts = [0, *itertools.accumulate(map(len, parts))]
    return [(starts[match.start()], starts[match.end()]) for match in compiled(_TOKEN).finditer(bases)]


def _base(grapheme: str) -> str:
    if grapheme.endswith(_KEYCAP):
        return _KEYCAP
    visible = compiled(_VISIBLE).search(grapheme)
    return visible[0] if visible else " "


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


WORD_RULE_1 = WordRule(
    1,
    composed=str,
    equivalents=lambda text: (text,),
    lower=str.lower,
    words=_words,
    spellings=_words,
    pieces=lambda token: (token.lower(),),
    token_offsets=_token_offsets,
    phrase_tokens=lambda phrase: (phrase.split(),),
)
