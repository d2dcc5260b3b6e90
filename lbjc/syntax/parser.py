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
from lbjc.syntax.expressions import read_expression, read_return_type
from lbjc.syntax.grammar import parse_items
from lbjc.syntax.inferences import read_constraint, read_factor, read_inference
from lbjc.syntax.nesting import too_many_brackets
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
            return read_factor(reader, node, doc, functools.partial(read_expression, reader))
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
        returns=read_return_type(reader, node.returns),
        parameter=parameter,
        expression=read_expression(reader, node.expression, parameter.name.text),
        doc=doc,
        cached="cached" in modifiers,
        cached_in=reader.name(modifiers["cachedin"].name) if "cachedin" in modifiers else None,
        labeled_by=reader.name(modifiers["labeledby"].name) if "labeledby" in modifiers else None,
        test_on=read_value(reader, reader.span(node.test)) if node.test else None,
        outer_clauses=read_clauses(reader, node.clauses, parameter.name.text) if node.clauses else None,
    )
