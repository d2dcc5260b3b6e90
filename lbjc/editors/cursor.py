"""What surrounds a place in a spec."""

from __future__ import annotations

import re
import unicodedata
from functools import cached_property

from lbjc.diagnostics.source import Source, Span
from lbjc.editors.files import Buffers
from lbjc.editors.layout import Item, Piece, Role, State, items_of
from lbjc.editors.local_names import local_names
from lbjc.editors.resolution import Resolver
from lbjc.editors.symbols import Symbol
from lbjc.syntax.scanner import CLOSERS, FIELDS_PREFIX, STRING, WORDS_AND_DOTS, Kind, Token, is_in_name, scan

# An f-string, up to a place in one of its fields that is in no string of the field's own.
_OPEN_FIELD = re.compile(rf"""(?s){FIELDS_PREFIX}["'].*(?<!\{{)\{{(?!\{{)(?:{STRING}|[^{{}}"'])*+""")
_LEARNER = re.compile(rf"with\s+(?:new\s+)?{WORDS_AND_DOTS}")
_IMPORT = re.compile(
    rf"[ \t]*(?:from[ \t]+(?P<module>{WORDS_AND_DOTS})[ \t]+import\b(?P<names>[^;]*)"
    rf"|(?:from|import)[ \t]+(?:{WORDS_AND_DOTS})?)"
)


class Cursor:
    def __init__(self, source: Source, offset: int, buffers: Buffers) -> None:
        self.source, self.offset = source, offset
        self.resolver = Resolver(source, buffers)
        end = offset
        while end < len(source.text) and is_in_name(source.text[end]):
            end += 1
        # The name that it is in or next to, which may be empty.
        self.word = source.span(_name_start(source.text, offset), end)

    @cached_property
    def item(self) -> Item:
        first, *others = items_of(self.source)
        return next((item for item in reversed(others) if item.pieces[0].span.start <= self.word.start), first)

    @cached_property
    def piece(self) -> Piece | None:
        """The last that starts no later than the word."""
        return next((piece for piece in reversed(self.item.pieces) if piece.span.start <= self.word.start), None)

    @cached_property
    def python(self) -> Piece | None:
        """The stretch of Python that it is in."""
        stretches = (piece for piece in self.item.pieces if piece.role.is_python)
        return next((piece for piece in stretches if piece.span.start <= self.word.start <= piece.span.end), None)

    @property
    def state(self) -> State:
        """Outside Python, what the grammar expects of the word."""
        if self.piece is None:
            return State()
        return self.piece.before if self.piece.span.start == self.word.start else self.piece.after

    @cached_property
    def before(self) -> list[Token]:
        """The tokens of its Python before the word, from the bracket of a call in a clause."""
        if self.python is None:
            return []
        start = self.python.span.start
        return list(scan(self.source.text, start - (self.source.text[start - 1 : start] == "("), self.word.start))

    @cached_property
    def is_in_text(self) -> bool:
        """Whether it is in a comment, or in a string but not in an f-string's field."""
        start = self.word.start
        if self.python is None:
            return self.piece is not None and _holds_text(self.piece, start)
        if (opened := self._open_string(self.python.span)) is not None:
            return not _OPEN_FIELD.fullmatch(opened)
        last = self.before[-1].end if self.before else self.python.span.start
        return "#" in self.source.text[last:start].rpartition("\n")[2]

    def _open_string(self, python: Span) -> str | None:
        """The text, up to the word, of the string that it is in."""
        text, start = self.source.text, self.word.start
        for token in scan(text, python.start, python.end):
            is_unclosed = token.text in ('"', "'") and "\n" not in text[token.start : start]
            if token.start < start and (is_unclosed or (token.kind is Kind.STRING and start < token.end)):
                return text[_name_start(text, token.start) : start]
            if token.start >= start:
                break
        return None

    @cached_property
    def scope(self) -> dict[str, Symbol]:
        return {**self.resolver.in_scope(self.source), **local_names(self.item, self.python, self.offset)}

    @property
    def is_attribute(self) -> bool:
        return self.source.text[self.word.start - 1 : self.word.start] == "."

    def symbol_ending_at(self, end: int) -> Symbol | None:
        """What the dotted name that ends there stands for."""
        return self.resolver.find(dotted_name(self.source, end), self.scope)

    def callee(self) -> Symbol | None:
        """What would take the word as the name of an argument or a setting."""
        if self.python is None:
            return None
        previous = self.before[-1].text if self.before else "\n"
        if self.python.role is Role.SETTINGS and previous in ("\n", ";"):
            earlier = self.item.pieces[: self.item.pieces.index(self.python)]
            clause = next(piece.span for piece in reversed(earlier) if piece.span.text == "with")
            learner = _LEARNER.match(self.source.text, clause.start)
            return self.symbol_ending_at(learner.end()) if learner else None
        if previous not in ("(", ","):
            return None
        depth = self.before[-1].depth - (previous == ",")
        opener = next((each for each in reversed(self.before) if each.depth == depth and each.text in CLOSERS), None)
        return self.symbol_ending_at(opener.start) if opener and opener.text == "(" else None

    def import_statement(self) -> re.Match[str] | None:
        """The import that it is in, up to the word. It has a `module` once it reaches the imported names."""
        if self.python is None:
            return None
        start = self.python.span.start
        if self.python.role is not Role.IMPORT:
            start = max([start, *(token.end for token in self.before if token.text in ("\n", ";"))])
        return _IMPORT.fullmatch(self.source.text, start, self.word.start)


def dotted_name(source: Source, end: int) -> str:
    start = _name_start(source.text, end)
    while source.text[start - 1 : start] == ".":
        start = _name_start(source.text, start - 1)
    return unicodedata.normalize("NFKC", source.text[start:end])


def _name_start(text: str, end: int) -> int:
    while end and is_in_name(text[end - 1]):
        end -= 1
    return end


def _holds_text(piece: Piece, offset: int) -> bool:
    span = piece.span
    if piece.role is Role.STRING:
        is_closed = len(span.text) > 1 and span.text[-1] in "\"'"
    elif piece.role is Role.COMMENT:
        is_closed = span.text.startswith("/*") and span.text.endswith("*/")
    else:
        return False
    return span.start < offset < span.end + (not is_closed)
