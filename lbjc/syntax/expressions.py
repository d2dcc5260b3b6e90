"""Reading feature expressions and return types."""

from __future__ import annotations

import ast
from typing import Any

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.clauses import read_clauses, read_value
from lbjc.syntax.grammar import parse_features
from lbjc.syntax.nodes import value_text
from lbjc.syntax.python import Code
from lbjc.syntax.reader import Reader, rule_of


def read_features(reader: Reader, span: Span, parameter: str) -> nodes.Expression:
    """Parse a feature expression inside a body, which the grammar has only matched as Python."""
    node, shift = parse_features(span)
    return read_expression(reader.shifted(shift), node, parameter)


def read_return_type(reader: Reader, node: Any) -> nodes.ReturnType:
    kind, shape = nodes.Kind(node.kind), nodes.Shape("".join((node.shape or "").split()))
    if (kind is nodes.Kind.MIXED and shape is not nodes.Shape.NAMED) or (
        node.values and kind is not nodes.Kind.DISCRETE
    ):
        reader.report(Problem.BAD_RETURN_TYPE.at(reader.span(node), written=reader.span(node).text))
        return nodes.ReturnType(kind, shape)
    if not node.values:
        return nodes.ReturnType(kind, shape)
    code = reader.expression(braces := reader.span(node.values))
    if isinstance(code.expression, ast.Set) and ast.Starred in map(type, code.expression.elts):
        return nodes.ReturnType(kind, shape, listing=code)
    return nodes.ReturnType(kind, shape, _values(reader, braces, code))


def _values(reader: Reader, braces: Span, code: Code) -> tuple[nodes.Value, ...] | None:
    if not code.is_valid:
        return None
    if not isinstance(code.expression, ast.Set):
        reader.report(Problem.BAD_VALUES.at(braces))
        return None
    values: dict[str, nodes.Value] = {}
    seen: set[nodes.Value] = set()
    for element in code.expression.elts:
        value = literal_value(element)
        if value is None or value_text(value) in values or value in seen:
            reader.report(Problem.BAD_VALUES.at(code.span_of(element)))
            return None
        values[value_text(value)] = value
        seen.add(value)
    return tuple(values.values())


def literal_value(node: ast.expr) -> nodes.Value | None:
    """The discrete value that an expression spells, if it is a literal."""
    if isinstance(node, ast.Name):
        return {"true": True, "false": False}.get(node.id)
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        return None
    return value if isinstance(value, str | int) else None


def read_expression(reader: Reader, node: Any, parameter: str) -> nodes.Expression:
    span = reader.span(node)
    match rule_of(node):
        case "Composite" | "Conjunction" as rule:
            parts = tuple(read_expression(reader, part, parameter) for part in node.parts)
            if len(parts) == 1:
                return parts[0]
            return nodes.Composite(parts, span) if rule == "Composite" else nodes.Conjunction(parts, span)
        case "Group":
            return read_expression(reader, node.expression, parameter)
        case "Reference" if node.constrained:
            name, argument = reader.name(node.name), reader.name(node.constrained)
            applied = nodes.Applied(name, (reader.expression(argument.span, parameter),), span)
            return nodes.Constrained(name, argument, applied, span)
        case "Reference" if node.arguments:
            arguments = (read_value(reader, each, parameter) for each in reader.arguments(reader.span(node.arguments)))
            return nodes.Applied(reader.name(node.name), tuple(arguments), span)
        case "Shifted":
            shifted = read_expression(reader, node.operand, parameter)
            for offsets in map(reader.span, node.offsets):
                whole = span.source.span(span.start, offsets.end)
                shifted = nodes.Shifted(shifted, read_value(reader, offsets, parameter), whole)
            return shifted
        case "Reference":
            return nodes.Reference(reader.name(node.name))
        case "Scores":
            size = reader.expression(reader.span(node.size)) if node.size else None
            return nodes.Scores(reader.body(node.body, parameter), size, span)
        case "Inline":
            body = reader.body(node.body, parameter)
            return nodes.Inline(body, read_return_type(reader, node.returns) if node.returns else None, span)
        case _:
            labeler = read_expression(reader, node.labeler, parameter) if node.labeler else None
            features = read_expression(reader, node.features, parameter)
            voters = next(
                (read_expression(reader, each.voters, parameter) for each in node.clauses if each.voters), None
            )
            return nodes.Learn(labeler, features, read_clauses(reader, node.clauses, parameter), span, voters)
