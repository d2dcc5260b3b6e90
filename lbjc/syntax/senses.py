"""Classifier bodies: Python, with `sense` and `senseall` statements."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from lbj._tools import entity
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax.keywords import SENSES
from lbjc.syntax.python import Code, Edit, parse_block
from lbjc.syntax.scanner import Token, first_colon, is_keyword, scan, statements


@entity
class Sense:
    """`sense value`, `sense name : value` or `senseall value`."""

    span: Span
    is_all: bool
    value: ast.expr
    # From the statement's start to its first operand, and from the name to the value.
    keyword: Span
    colon: Span | None


@entity
class Body:
    code: Code
    senses: tuple[Sense, ...] = ()

    @property
    def returns(self) -> list[ast.Return]:
        return [node for node in self.code.own_nodes() if isinstance(node, ast.Return)]


def parse_body(span: Span, parameter: str) -> Body:
    tokens = list(scan(span.source.text, span.start, span.end))
    found = [statement for statement in statements(tokens) if is_keyword(statement, *SENSES)]
    for token in (token for statement in found for token in statement if token.text == "=" and not token.depth):
        place = span.source.span(token.start)
        raise Failure(Problem.PYTHON_SYNTAX.at(place, reason="`=` in a `sense`", hint="write `sense name : value`"))
    code = parse_block(span, [parameter], masks=[mask for statement in found for mask in _masks(statement)])
    yields = {code.span_of(node).start: node for node in code.walk() if isinstance(node, ast.Yield)}
    senses = tuple(_sense(span, statement, yields.pop(statement[0].start, None)) for statement in found)
    for node in code.own_nodes():
        if isinstance(node, ast.YieldFrom) or node in yields.values():
            raise Failure(Problem.YIELD_IN_BODY.at(code.span_of(node)))
    return Body(code, senses)


def _colon(statement: Sequence[Token]) -> int | None:
    return first_colon(statement) if statement[0].text == "sense" else None


def _masks(statement: Sequence[Token]) -> list[Edit]:
    """`sense a : b` parses as `yield a , b`, which leaves every other character where it was."""
    keyword, colon = statement[0], _colon(statement)
    masks = [Edit(keyword.start, keyword.end, "yield".ljust(len(keyword.text)))]
    return masks if colon is None else [*masks, Edit(statement[colon].start, statement[colon].end, ",")]


def _sense(body: Span, statement: Sequence[Token], node: ast.Yield | None) -> Sense:
    source = body.source
    span = source.span(statement[0].start, statement[-1].end)
    keyword = source.span(statement[0].start, statement[1].start)
    is_all, colon = statement[0].text == "senseall", _colon(statement)
    # `sense from x` parses, as `yield from x`.
    if colon == len(statement) - 1 or node is None or node.value is None:
        raise Failure(Problem.PYTHON_SYNTAX.at(span, reason="the value is missing"))
    if any(token.text == "," and not token.depth for token in statement):
        hint = "put the items in brackets: `senseall [a, b]`" if is_all else None
        raise Failure(Problem.SEVERAL_VALUES.at(source.span(keyword.end, span.end), hint=hint))
    if colon is None:
        return Sense(span, is_all, node.value, keyword, None)
    assert isinstance(node.value, ast.Tuple)
    between = source.span(statement[colon - 1].end, statement[colon + 1].start)
    return Sense(span, is_all, node.value.elts[1], keyword, between)
