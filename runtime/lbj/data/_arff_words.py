"""Cutting a line of ARFF into words."""

import re

from lbj._errors import brief
from lbj.data._text import BadLine

_QUOTED = re.compile("|".join(rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}" for quote in "'\""))
# A bare word, a sign, a quoted word, or the rest of the line after a comment sign or a quote that nothing closes.
# As in Weka, only ASCII white space parts words.
_WORD = re.compile(rf"""[^\s,{{}}%'"][^\s,{{}}%]*|[,{{}}]|{_QUOTED.pattern}|[%'"].*""", re.ASCII)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_ESCAPED = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def words_of(line: str) -> list[str]:
    """Words, commas and braces. Words keep their quotes, so that `'?'` and `','` stay apart from `?` and `,`."""
    words: list[str] = [] if line.isspace() else _WORD.findall(line)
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
    if "\\" not in word:
        return word[1:-1]
    text = _ESCAPE.sub(_unescaped, word[1:-1])
    # Java spells an emoji as two escapes, which the round trip joins.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass") if "\\u" in word else text


def _unescaped(escape: re.Match[str]) -> str:
    hexadecimal, octal, sign = escape.groups()
    return _ESCAPED.get(sign, sign) if sign else chr(int(octal, 8) if octal else int(hexadecimal, 16))
