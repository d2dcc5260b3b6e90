"""A Pygments lexer for specs."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from pygments.lexer import Lexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace, _TokenType

from lbjc.diagnostics.source import Source
from lbjc.editors.embedded import own_tokens
from lbjc.editors.layout import Context, Item, Piece, Role, items_of
from lbjc.syntax import keywords
from lbjc.syntax.scanner import without_marks

_Tokens: TypeAlias = Iterator[tuple[int, _TokenType, str]]

_PYTHON = PythonLexer()
_DECLARED = {"package": Name.Namespace} | dict.fromkeys(keywords.CONSTANTS, Name.Constant)


class LbjLexer(Lexer):
    """Highlights .lbj specs. The Python in them is left to Python's lexer."""

    name = "LBJ"
    aliases = ["lbj"]  # noqa: RUF012
    filenames = ["*.lbj"]  # noqa: RUF012
    mimetypes = ["text/x-lbj"]  # noqa: RUF012

    def get_tokens_unprocessed(self, text: str) -> _Tokens:
        position = 0
        for item in items_of(Source(Path(), text)):
            for piece in item.pieces:
                if position < piece.span.start:
                    yield position, Whitespace, text[position : piece.span.start]
                if piece.role.is_python:
                    yield from _embedded(piece)
                else:
                    yield piece.span.start, _type_of(item, piece), piece.span.text
                position = piece.span.end
        if position < len(text):
            yield position, Whitespace, text[position:]


def _type_of(item: Item, piece: Piece) -> _TokenType:
    text = piece.span.text
    match piece.role:
        case Role.COMMENT if text.startswith("/*"):
            return String.Doc if text.startswith("/**") and text != "/**/" else Comment.Multiline
        case Role.COMMENT:
            return Comment.Single
        case Role.KEYWORD if text in keywords.KINDS:
            return Keyword.Type
        case Role.KEYWORD:
            return Keyword.Declaration if piece.before.context is Context.TOP else Keyword
        case Role.DECLARED:
            return _DECLARED.get(item.keyword, Name.Function)
        case Role.STRING:
            return String
        case Role.NUMBER:
            return Number
        case Role.SIGN:
            return Operator if text in ("<-", "&&", "=", "%") else Punctuation
    return Keyword.Constant if text in ("true", "false", "True", "False", "None") else Name


def _embedded(piece: Piece) -> _Tokens:
    text, position = piece.span.source.text, piece.span.start
    for token in own_tokens(piece):
        yield from _python(text, position, token.start)
        yield token.start, Operator if token.text in keywords.OPERATORS else Keyword, token.text
        position = token.end
    yield from _python(text, position, piece.span.end)


def _python(text: str, start: int, end: int) -> _Tokens:
    # Python's lexer would end `@name` at a combining mark.
    for offset, kind, masked in _PYTHON.get_tokens_unprocessed(without_marks(text[start:end])):
        value = text[start + offset : start + offset + len(masked)]
        yield start + offset, Keyword.Constant if kind is Name and value in ("true", "false") else kind, value
