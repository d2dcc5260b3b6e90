"""The words and signs inside a body that are lbjc's, and not Python's."""

from __future__ import annotations

from collections.abc import Iterator

from lbjc.editors.layout import Piece, Role
from lbjc.syntax import keywords
from lbjc.syntax.formula_tokens import FormulaTokens
from lbjc.syntax.scanner import Token, is_keyword, scan, statements


def own_tokens(piece: Piece) -> list[Token]:
    """In the order of the text."""
    if piece.role not in (Role.BODY, Role.RULES):
        return []
    tokens = list(scan(piece.span.source.text, piece.span.start, piece.span.end))
    if piece.role is Role.BODY:
        return [statement[0] for statement in statements(tokens) if is_keyword(statement, *keywords.SENSES)]
    formulas = FormulaTokens(tokens, piece.span.end)
    return [tokens[index] for index in sorted(set(_formula_indexes(formulas)))]


def _formula_indexes(tokens: FormulaTokens) -> Iterator[int]:
    pending = [(0, len(tokens))]
    while pending:
        for index in tokens.level(*pending.pop()):
            if tokens.holds_formulas(index):
                pending.append((index + 1, tokens.after(index) - 1))
            elif tokens[index - 1].text != ".":
                yield from _starting_at(tokens, index)


def _starting_at(tokens: FormulaTokens, index: int) -> list[int]:
    if (binder := tokens.binder_of(index)) is not None:
        return [index, binder - 1] if tokens[binder - 1].text == "of" else [index]
    if tokens.is_penalty(index):
        colon = tokens.colon_of(index) or index
        stop = tokens.weight_end(index, colon)
        if tokens.has_features(index):
            middle = tokens.features_end(index, stop)
            return [index, index + 1, index + 2, *([] if middle is None else [middle]), *range(stop, colon)]
        is_word = tokens[index + 1].text in keywords.WEIGHTS and stop == index + 2
        return [index, *[index + 1] * is_word, *range(stop, colon)]
    return [index] if tokens.is_operator(index) or (tokens.is_prefix(index) and tokens[index].text != "@") else []
