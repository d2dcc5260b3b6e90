"""What the word under the cursor means, for hovers and for going to its definition."""

from __future__ import annotations

import re

from lbjc.diagnostics.source import Span
from lbjc.editors.cursor import Cursor, dotted_name
from lbjc.editors.embedded import own_tokens
from lbjc.editors.layout import Role, keywords_of
from lbjc.editors.symbols import Category, Symbol
from lbjc.syntax import keywords

_EQUALS = re.compile(r"[ \t]*=(?![=>])")
_IN_BODIES = {**keywords.SENSES, **keywords.FORMULAS, **keywords.WEIGHTS, **keywords.PER_UNIT, **keywords.OPERATORS}
_IN_BODIES |= keywords.USING


def keyword_symbol(word: str, table: keywords.Keywords) -> Symbol:
    return Symbol(word, Category.KEYWORD, table[word].form, table[word].doc, is_markdown=True)


def meaning_at(cursor: Cursor) -> tuple[Span, Symbol] | None:
    """The word or operator at the cursor, and what it stands for."""
    if cursor.is_in_text:
        return None
    for token in own_tokens(cursor.python) if cursor.python else ():
        if token.start <= cursor.offset < token.end:
            return cursor.source.span(token.start, token.end), keyword_symbol(token.text, _IN_BODIES)
    symbol = _symbol(cursor) if cursor.word.text else None
    return None if symbol is None else (cursor.word, symbol)


def definition_at(cursor: Cursor) -> Span | None:
    meaning = meaning_at(cursor)
    return cursor.resolver.place_of(meaning[1]) if meaning else None


def _symbol(cursor: Cursor) -> Symbol | None:
    word, piece = cursor.word, cursor.piece
    if piece is not None and piece.role in (Role.KEYWORD, Role.IMPORT) and piece.span.start == word.start:
        return keyword_symbol(word.text, keywords_of(piece.before.context))
    name = dotted_name(cursor.source, word.end)
    if statement := cursor.import_statement():
        module = cursor.resolver.module(statement["module"] or name, cursor.source)
        if module is None or not statement["module"]:
            return module
        if not statement["names"].rstrip().endswith(" as"):
            return cursor.resolver.find(name, cursor.resolver.attributes(module))
    if _EQUALS.match(cursor.source.text, word.end) and (callee := cursor.callee()):
        return next((argument for argument in callee.arguments if argument.name == name), None)
    return cursor.symbol_ending_at(word.end)
