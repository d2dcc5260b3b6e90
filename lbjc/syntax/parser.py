"""From textX's objects to the syntax tree. They go no further than this package."""

from __future__ import annotations

import ast
import functools
import inspect
import re
from typing import Any

from lbj import LbjError
from lbj._tools import DEEPEST_BRACKETS, SPEC_SIZE
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax import nodes
from lbjc.syntax.clauses import read_clauses, read_value
from lbjc.syntax.grammar import parse_items
from lbjc.syntax.inferences import read_constraint, read_factor, read_inference
from lbjc.syntax.nesting import too_many_brackets
from lbjc.syntax.nodes import value_text as value_text
from lbjc.syntax.python import Code, parse_block
from lbjc.syntax.reader import Reader, children_of, rule_of
from lbjc.syntax.scanner import CLOSERS, COMMENT, scan

_PYTHON_RULES = frozenset({"Count", "Curly", "RestOfLine", "Round", "Value"})


def parse(source: Source) -> tuple[nodes.Spec, list[Diagnostic]]:
    """The spec, and the faults that did not stop the parse. A syntax error outside Python raises Failure."""
    check_size(source)
    reader = Reader(source)
    items: list[nodes.Item] = []
    previous_end = 0
    for node in parse_items(source):
        span = reader.span(node)
        _check_brackets(reader, node, 0)
        items.append(_item(reader, node, doc_in(source.text[previous_end : span.start])))
        previous_end = span.end
    return nodes.Spec(source, tuple(items)), reader.diagnostics


def check_size(source: Source) -> int:
    """The most characters that a spec may have, if this one has no more."""
    try:
        return SPEC_SIZE.check(len(source.text))
    except LbjError as error:
        fault, _, remedy = str(error).rstrip(".").partition(". ")
        raise Failure(Problem.OVER_LIMIT.at(source.whole_file, fault=fault, remedy=remedy)) from None


def _check_brackets(reader: Reader, node: Any, depth: int) -> None:
    """Comments differ inside Python and outside, so only the grammar knows which brackets count."""
    source, span = reader.source, reader.span(node)
    if rule_of(node) in _PYTHON_RULES:
        if depth + sum(map(span.text.count, CLOSERS)) > DEEPEST_BRACKETS:
            for token in scan(source.text, span.start, span.end):
                if token.text in CLOSERS and depth + token.depth >= DEEPEST_BRACKETS:
                    raise too_many_brackets(source.span(token.start))
        return
    depth += len(node.offsets) if rule_of(node) == "Shifted" else rule_of(node) == "Group"
    if depth > DEEPEST_BRACKETS:
        raise too_many_brackets(source.span(span.start))
    for child in children_of(node):
        _check_brackets(reader, child, depth)


def doc_in(gap: str) -> str | None:
    """The last `/** */` comment among those before a declaration."""
    docs = [comment for comment in re.findall(COMMENT, gap) if comment.startswith("/**") and comment != "/**/"]
    if not docs:
        return None
    return inspect.cleandoc(re.sub(r"(?m)^[ \t]*\*(?: |$)", "", docs[-1][3:-2])).strip() or None


def _item(reader: Reader, node: Any, doc: str | None) -> nodes.Item:
    match rule_of(node):
        case "Import":
            return nodes.Import(_module_code(reader, reader.span(node.code), is_body=False))
        case "Package":
            return nodes.Package(reader.name(node.name))
        case "Param" | "Table" as rule:
            rest = reader.span(node.value)
            value = rest.source.span(rest.start + 1, rest.start + len(rest.text.rstrip().removesuffix(";")))
            constant = nodes.Param if rule == "Param" else nodes.Table
            return constant(reader.name(node.name), reader.expression(value), doc)
        case "Resource":
            path = reader.expression(reader.span(node.path)).expression
            return nodes.Resource(reader.name(node.name), ast.literal_eval(path) if path else "", doc)
        case "PythonBlock":
            return nodes.PythonBlock(_module_code(reader, reader.span(node.body).inside, is_body=True))
        case "Constraint":
            return read_constraint(reader, node, doc)
        case "Factor":
            return read_factor(reader, node, doc, functools.partial(_expression, reader))
        case "Inference":
            return read_inference(reader, node, doc)
        case _:
            return _classifier(reader, node, doc)


def _module_code(reader: Reader, span: Span, *, is_body: bool) -> Code:
    return reader.attempt(lambda: parse_block(span, is_body=is_body), Code(span))


def _classifier(reader: Reader, node: Any, doc: str | None) -> nodes.Classifier:
    brackets = reader.span(node.parameters)
    parameters = reader.parameters(brackets)
    if len(parameters) != 1:
        reader.report(Problem.PARAMETER_COUNT.at(brackets))
    parameter = parameters[0] if parameters else nodes.Parameter(Code(brackets), nodes.Name("_", brackets))
    modifiers = reader.by_keyword(node.modifiers)
    if rule_of(node) == "Vector":
        size = reader.expression(reader.span(node.size)) if node.size else None
        vector = nodes.Vector(
            reader.body(node.body, parameter.name.text), size, "stored" in modifiers, reader.span(node)
        )
        # To other classifiers, its dimensions are named real features.
        returns = nodes.ReturnType(nodes.Kind.REAL, nodes.Shape.NAMED)
        return nodes.Classifier(
            reader.name(node.name), returns, parameter, vector, doc, "cached" in modifiers, None, None
        )
    if "cached" in modifiers and "cachedin" in modifiers:
        reader.report(Problem.REPEATED_CLAUSE.at(reader.span(modifiers["cachedin"]), clause="cached"))
    return nodes.Classifier(
        name=reader.name(node.name),
        returns=_return_type(reader, node.returns),
        parameter=parameter,
        expression=_expression(reader, node.expression, parameter.name.text),
        doc=doc,
        cached="cached" in modifiers,
        cached_in=reader.name(modifiers["cachedin"].name) if "cachedin" in modifiers else None,
        labeled_by=reader.name(modifiers["labeledby"].name) if "labeledby" in modifiers else None,
        test_on=read_value(reader, reader.span(node.test)) if node.test else None,
        calibration=read_clauses(reader, node.clauses, parameter.name.text) if node.clauses else None,
    )


def _return_type(reader: Reader, node: Any) -> nodes.ReturnType:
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


def _expression(reader: Reader, node: Any, parameter: str) -> nodes.Expression:
    span = reader.span(node)
    match rule_of(node):
        case "Composite" | "Conjunction" as rule:
            parts = tuple(_expression(reader, part, parameter) for part in node.parts)
            if len(parts) == 1:
                return parts[0]
            return nodes.Composite(parts, span) if rule == "Composite" else nodes.Conjunction(parts, span)
        case "Group":
            return _expression(reader, node.expression, parameter)
        case "Reference" if node.constrained:
            name, argument = reader.name(node.name), reader.name(node.constrained)
            applied = nodes.Applied(name, (reader.expression(argument.span, parameter),), span)
            return nodes.Constrained(name, argument, applied, span)
        case "Reference" if node.arguments:
            arguments = (read_value(reader, each, parameter) for each in reader.arguments(reader.span(node.arguments)))
            return nodes.Applied(reader.name(node.name), tuple(arguments), span)
        case "Shifted":
            shifted = _expression(reader, node.operand, parameter)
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
            return nodes.Inline(body, _return_type(reader, node.returns) if node.returns else None, span)
        case _:
            labeler = _expression(reader, node.labeler, parameter) if node.labeler else None
            features = _expression(reader, node.features, parameter)
            return nodes.Learn(labeler, features, read_clauses(reader, node.clauses, parameter), span)
