"""Words, numbers, strings and comments, in a spec and in the Python inside it. Any text can be scanned.

Python's tokenizer is no help here, since it rejects what is not Python.
"""

import ast
import contextlib
import itertools
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

CLOSERS = {"(": ")", "[": "]", "{": "}"}

# As in Python's tokenizer, a word takes any character beyond ASCII: `\w` leaves out the marks of most scripts.
WORD = r"(?:\w|[^\x00-\x7f\s])++"
NAME = rf"(?!\d){WORD}"
DOTTED_NAME = rf"{NAME}(?:\.{NAME})*"
# A dotted name that may be unfinished, or a relative module.
WORDS_AND_DOTS = rf"(?:{WORD}|\.)++"
NUMBER = r"[-+]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?"
PYTHON_COMMENT = r"\#.*"
COMMENT = rf"{PYTHON_COMMENT}|//.*|/\*[\s\S]*?\*/"
# An import after its first word, up to any bracket.
IMPORT_WORDS = r"(?:[^\n;#/(\\]|\\\n)*"
# A string outside Python.
QUOTED = r"""[rR]?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
# A string inside Python. If never closed it may still match, or each escaped quote would start another search.
STRING = "|".join(
    pattern.replace("Q", quote)
    for pattern in (
        r"QQQ(?:[^Q\\]++|\\[\s\S]|Q(?!QQ))*+(?:QQQ)?",
        r"Q[^Q\\\n]*+(?:Q|(?:\\[\s\S][^Q\\\n]*+)++Q?)",
    )
    for quote in "\"'"
)

_TOKEN = re.compile(
    rf"""
    (?P<skip> [ \t\f]+ | \\\n | {PYTHON_COMMENT} )
    | (?P<string> [rRbBuUfFtT]{{0,2}} (?: {STRING} ))
    | (?P<word> {WORD} )
    | (?P<newline> \n )
    | (?P<sign> <=> | => | :: | !: | /\\ | \\/ | (?:\*\*|//|>>|<<|[-+*/%&|^@<>=!:])= | -> | \.\.\. | . )
    """,
    re.VERBOSE,
)
# A comment or a string that is never closed ends with its line.
_SPEC_TOKEN = (
    rf"(?P<comment>{COMMENT}|/\*.*)|(?P<string>{QUOTED}|[rR]?[\"'].*)|(?P<number>{NUMBER})|(?P<word>{NAME})"
    r"|(?P<sign><-|&&|\S)"
)
FIELDS_PREFIX = "(?i:[ft]r?|r[ft])"
# From Python 3.12 on, an f-string's fields may hold its own quotes, and line breaks.
_FIELDS_ARE_FREE = sys.version_info >= (3, 12)
_OPEN_FIELD = re.compile(
    FIELDS_PREFIX + r"""(?P<quote> ["'] ) (?: (?P=quote){2} | (?: \\[^{] | (?!(?P=quote)) [^{\n] )*+ \{ )""", re.VERBOSE
)
_MOST_QUOTES_IN_FIELDS = 100
_BLOCK_WORDS = {"if", "elif", "else", "for", "while", "with", "try", "except", "finally", "def", "class", "case"}


class Kind(Enum):
    STRING = "string"
    WORD = "word"
    NEWLINE = "newline"
    SIGN = "sign"
    # Only outside Python. Inside, comments are skipped and digits are words.
    COMMENT = "comment"
    NUMBER = "number"


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    text: str
    start: int
    end: int
    depth: int  # how many brackets enclose it; a bracket does not enclose itself


def scan(text: str, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """Python's tokens from `start` to `end`, without comments, or line breaks inside brackets."""
    depth, end = 0, len(text) if end is None else end
    while match := _TOKEN.match(text, start, end):
        first, start, kind = match.start(), match.end(), match.lastgroup
        if kind == "skip" or (kind == "newline" and depth):
            continue
        if closed := _end_of_fields(text, first, end):
            start, kind = closed, "string"
        depth -= depth > 0 and match[0] in CLOSERS.values()
        yield Token(Kind(kind), text[first:start], first, start, depth)
        depth += match[0] in CLOSERS


def spec_token(text: str, start: int) -> Token | None:
    """The next token outside Python."""
    if not (match := re.compile(_SPEC_TOKEN).search(text, start)):
        return None
    closed = _end_of_fields(text, match.start(), len(text))
    kind, end = (Kind.STRING, closed) if closed else (Kind(match.lastgroup), match.end())
    return Token(kind, text[match.start() : end], match.start(), end, 0)


def _end_of_fields(text: str, start: int, end: int) -> int | None:
    """Where an f-string ends, if a valid one starts here: at the first quote at which Python accepts it."""
    if _FIELDS_ARE_FREE and (opening := _OPEN_FIELD.match(text, start, end)):
        quotes = re.compile(opening["quote"]).finditer(text, opening.end(), end)
        for quote in itertools.islice(quotes, _MOST_QUOTES_IN_FIELDS):
            with (
                contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                ast.parse(text[start : quote.end()], mode="eval")
                return quote.end()
    return None


def without_fields(text: str) -> str:
    """With empty brackets in place of each f-string that a reader of plain strings would end too soon."""
    characters = list(text)
    for token in scan(text) if _FIELDS_ARE_FREE else ():
        if token.kind is Kind.STRING and (plain := _TOKEN.match(text, token.start)) and plain.end() != token.end:
            characters[token.start : token.end] = "(" + re.sub(".", " ", token.text[1:-1]) + ")"
    return "".join(characters)


def without_marks(text: str) -> str:
    """For patterns that trust `\\w`: a letter for each mark of a name, and `?` for each sign that no name may hold."""
    return re.sub(r"[^\x00-\x7f\w\s]", lambda sign: "é" if is_in_name(sign[0]) else "?", text)


def statements(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """The simple statements, and the headers of compound ones."""
    position = 0
    while position < len(tokens):
        end = statement_end(tokens, position)
        if end > position:
            yield tokens[position:end]
        position = end + 1


def statement_end(tokens: Sequence[Token], start: int) -> int:
    """The index of the line break, the `;` or the header's `:` that ends a statement."""
    end = start
    while end < len(tokens) and (tokens[end].depth or tokens[end].text not in ("\n", ";")):
        end += 1
    colon = first_colon(tokens[start:end]) if tokens[start].text in _BLOCK_WORDS else None
    return end if colon is None else start + colon


def is_header(statement: Sequence[Token], following: Token) -> bool:
    """Whether these tokens are the header of a compound statement."""
    return statement[0].text in _BLOCK_WORDS and (following.text == ":" or statement[0].text != "case")


def first_colon(tokens: Sequence[Token]) -> int | None:
    """The index of the first colon that is in no brackets and is no lambda's."""
    lambdas = 0
    for index, token in enumerate(tokens):
        if token.depth == tokens[0].depth:
            if token.text == ":" and not lambdas:
                return index
            lambdas += (token.text == "lambda") - (token.text == ":")
    return None


def is_keyword(tokens: Sequence[Token], *keywords: str) -> bool:
    """Whether a statement starts with one of lbjc's keywords, and not with a Python name spelled the same."""
    if len(tokens) < 2 or tokens[0].text not in keywords:
        return False
    following = tokens[1]
    if following.text == "." and len(tokens) > 2 and tokens[2].text[0].isdigit():
        return True
    is_assignment = following.kind is Kind.SIGN and following.text.endswith("=")
    return not is_assignment and following.text not in (".", ",", ":")


def is_in_name(character: str) -> bool:
    """Whether Python allows it after a name's first letter."""
    return f"a{character}".isidentifier()
