"""Parameters and variables. They are found from tokens, since the body that is being typed seldom parses."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from lbjc.diagnostics.source import Source, Span
from lbjc.editors.layout import Context, Item, Piece, Role
from lbjc.editors.python_names import abridged, outer_statements
from lbjc.editors.symbols import Category, Symbol
from lbjc.syntax.keywords import QUANTIFIERS
from lbjc.syntax.reader import is_usable, name_at
from lbjc.syntax.scanner import Kind, Token, scan, statements


def local_names(item: Item, piece: Piece | None, offset: int) -> dict[str, Symbol]:
    """Those of the declaration at an offset, each where it is first bound. `piece` is the Python that it is in."""
    names: dict[str, Symbol] = {}
    code = _function_at(piece, offset)
    for symbol in (*_parameters(item, piece), *(_variables(code) if code else ())):
        names.setdefault(symbol.name, symbol)
    return names


def _function_at(piece: Piece | None, offset: int) -> Span | None:
    if piece is None or piece.role in (Role.IMPORT, Role.SETTINGS, Role.PARAMETERS):
        return None
    if piece.role is not Role.MODULE:
        return piece.span
    statement = next((each for each in reversed(outer_statements(piece.span)) if each.start <= offset), None)
    return statement if statement and statement.text.startswith(("def ", "async ", "class ")) else None


def _parameters(item: Item, piece: Piece | None) -> Iterator[Symbol]:
    if listed := item.first(Role.PARAMETERS):
        source = listed.span.source
        _, *tokens = scan(source.text, listed.span.start - 1, listed.span.end)
        for is_comma, group in itertools.groupby(tokens, lambda token: token.text == "," and token.depth == 1):
            if not is_comma and len(words := list(group)) > 1:
                name = source.span(words[-1].start, words[-1].end)
                yield _parameter(source.span(words[0].start, words[-2].end), name)
    elif item.keyword == "inference":
        code = item.code
        # A head finder's parameter, like the head, stands just before a brace.
        if piece is not None and piece.role is Role.BODY:
            brace = code.index(piece) - 1
        else:
            brace = next((at for at, each in enumerate(code) if each.after.context is Context.INFERENCE), 0)
        if brace > 1 and code[brace - 1].role is Role.WORD:
            yield _parameter(code[brace - 2].span, code[brace - 1].span)


def _parameter(written_type: Span, name: Span) -> Symbol:
    signature = f"{written_type.text} {name.text}"
    return Symbol(name_at(name).text, Category.VARIABLE, signature, span=name, type_name=written_type.text)


def _variables(code: Span) -> Iterator[Symbol]:
    tokens = list(scan(code.source.text, code.start, code.end))
    bound = [token for statement in statements(tokens) for token in _assigned(statement)]
    bound += [token for index in range(len(tokens)) for token in _bound_by(tokens, index)]
    for token in sorted(bound, key=lambda token: token.start):
        if is_usable(token.text):
            yield _variable(code.source, token)


def _variable(source: Source, token: Token) -> Symbol:
    name = name_at(source.span(token.start, token.end))
    return Symbol(name.text, Category.VARIABLE, abridged(source.line_span(name.span.line).text), span=name.span)


def _assigned(statement: Sequence[Token]) -> Sequence[Token]:
    if len(statement) > 2 and statement[1].text == ":":
        return statement[:1]
    targets = list(itertools.takewhile(_may_be_in_target, statement))
    is_assignment = len(targets) < len(statement) and statement[len(targets)].text == "="
    return targets if is_assignment and not statement[len(targets)].depth else []


def _may_be_in_target(token: Token) -> bool:
    return (token.kind is Kind.WORD and token.text != "in") or token.text in (",", "(", ")", "*")


def _bound_by(tokens: Sequence[Token], index: int) -> Sequence[Token]:
    """The names that this token binds, among brackets and commas."""
    text, previous = tokens[index].text, tokens[index - 1].text if index else ""
    following = (tokens[at] for at in range(index + 1, len(tokens)))
    if text == ":=":
        return tokens[index - 1 : index]
    if text == "as":
        return tokens[index + 1 : index + 2]
    if text in ("for", "lambda"):
        return list(itertools.takewhile(_may_be_in_target, following))
    if text == "(" and (previous in (*QUANTIFIERS, "distinct", "of") or previous.isdigit()):
        names = list(itertools.takewhile(_may_be_in_target, following))
        is_binder = [token.text for token in tokens[index + 1 + len(names) :][:1]] == ["in"]
        has_type = len(names) > 1 and names[0].kind is names[1].kind is Kind.WORD
        return names[has_type:] if is_binder else []
    if text == "(" and index > 1 and tokens[index - 2].text == "def":
        depth = tokens[index].depth + 1
        inside = [tokens[index], *itertools.takewhile(lambda token: token.depth >= depth, following)]
        pairs = itertools.pairwise(inside)
        return [token for before, token in pairs if token.depth == depth and before.text in ("(", ",", "*")]
    return []
