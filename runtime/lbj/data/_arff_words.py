"""Cutting a line of ARFF into words."""

import re

from lbj._errors import brief
from lbj.data._text import BadLine

_QUOTED = re.compile("|".join(rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}" for quote in "'\""))
# A bare word, a sign, a quoted word, or the rest of the line after a comment sign or a quote that nothing closes.
_WORD = re.compile(rf"""[^\s,{{}}%'"][^\s,{{}}%]*|[,{{}}]|{_QUOTED.pattern}|[%'"].*""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}


def words_of(line: str) -> list[str]:
    """Words, commas and braces. Words keep their quotes, so that `'?'` and `','` stay apart from `?` and `,`."""
    words: list[str] = _WORD.findall(line)
    if words and words[-1][0] == "%":
        words.pop()
    elif words and words[-1][0] in "'\"" and not _QUOTED.fullmatch(words[-1]):
        raise BadLine(f"the quote that opens {brief(words[-1])} is not closed on its line.")
    return words


def fields(words: list[str], each: int = 1) -> list[str]:
    """The words of a list with `each` of them between commas, or with only white space between them."""
    if "{" in words or "}" in words:
        raise BadLine("a brace is out of place. Quote values that hold one.")
    if words[-1:] == [","]:
        words = words[:-1]
    if "," not in words:
        return words
    # Merely dropping the commas would let an empty value and one with a space shift the rest unseen.
    found = [word for word in words if word != ","]
    between = words[each :: each + 1]
    if not between.count(",") == len(between) == len(words) - len(found):
        raise BadLine(
            "the commas do not part the values evenly. Quote values that hold spaces or commas, "
            "and write ? for a missing one."
        )
    return found


def unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return _ESCAPE.sub(_unescaped, word[1:-1]) if "\\" in word else word[1:-1]


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
