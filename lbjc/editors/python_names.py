"""The names that Python code defines at its top level. The code is parsed, and never run."""

from __future__ import annotations

import ast
import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator

from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.editors.symbols import Category, Origin, Symbol
from lbjc.syntax.python import Code, parse_block
from lbjc.syntax.reader import name_at
from lbjc.syntax.scanner import NAME

_DEFINITION = re.compile(rf"(?:async\s+)?(?P<keyword>def|class)[\s\\]+(?P<name>{NAME})")
_ASSIGNMENT = re.compile(rf"(?P<keyword>)(?P<name>{NAME})[ \t]*(?::.*)?=")
_CATEGORIES = {"def": Category.FUNCTION, "class": Category.CLASS, "": Category.VARIABLE}
_LONGEST_SIGNATURE = 200


def defined_in(span: Span) -> list[Symbol]:
    """A syntax error hides at most the details of the statement that it is in."""
    if (whole := _parsed(span)) is not None:
        return list(_symbols(whole, whole.statements))
    found: list[Symbol] = []
    for part in outer_statements(span):
        code = _parsed(part)
        found += _guessed(part) if code is None else _symbols(code, code.statements)
    return found


def outer_statements(span: Span) -> list[Span]:
    """The top-level statements, as far as indentation shows them."""
    lines = list(re.finditer(rf"(?m)^([ \t]*)(?={NAME})", span.text))
    starts = [span.start + line.end() for line in lines if len(line[1]) <= len(lines[0][1])]
    return [span.source.span(start, end) for start, end in itertools.pairwise([*starts, span.end])]


def abridged(text: str) -> str:
    return textwrap.shorten(text, _LONGEST_SIGNATURE, placeholder=" ...")


def _parsed(span: Span) -> Code | None:
    try:
        return parse_block(span, is_body=False)
    except (Failure, ValueError):
        return None


def _guessed(part: Span) -> Iterator[Symbol]:
    text = part.source.text
    if found := _DEFINITION.match(text, part.start, part.end) or _ASSIGNMENT.match(text, part.start, part.end):
        name = name_at(part.source.span(*found.span("name")))
        signature = abridged(part.text.partition("\n")[0].rstrip().removesuffix(":"))
        extent = part.source.span(part.start, part.start + len(part.text.rstrip()))
        yield Symbol(name.text, _CATEGORIES[found["keyword"]], signature, span=name.span, extent=extent)


def _symbols(code: Code, statements: Iterable[ast.AST]) -> Iterator[Symbol]:
    for node in statements:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield _definition(code, node)
            case ast.Import() | ast.ImportFrom():
                yield from _imported(code, node)
            case ast.Assign(targets=targets):
                yield from _assigned(code, node, targets)
            case ast.AnnAssign(target=target):
                yield from _assigned(code, node, [target])
            case ast.If() | ast.Try() | ast.ExceptHandler() | ast.With() | ast.For() | ast.While():
                yield from _symbols(code, ast.iter_child_nodes(node))


def _definition(code: Code, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> Symbol:
    extent, doc = code.span_of(node), ast.get_docstring(node) or ""
    header = _DEFINITION.search(extent.source.text, extent.start, extent.end)
    span = extent.source.span(*header.span("name")) if header else extent
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, node.bases))
        signature, children = f"class {node.name}({bases})".removesuffix("()"), tuple(_symbols(code, node.body))
        arguments = next((child.arguments for child in children if child.name == "__init__"), ())
        return Symbol(
            node.name, Category.CLASS, signature, doc, span=span, extent=extent, children=children, arguments=arguments
        )
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    signature = f"def {node.name}({ast.unparse(node.args)}){returns}"
    arguments = tuple(
        Symbol(each.arg, Category.ARGUMENT, ast.unparse(each), span=code.span_of(each))
        for each in (*node.args.args, *node.args.kwonlyargs)
        if each.arg not in ("self", "cls")
    )
    return Symbol(node.name, Category.FUNCTION, signature, doc, span=span, extent=extent, arguments=arguments)


def _imported(code: Code, node: ast.Import | ast.ImportFrom) -> Iterator[Symbol]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            name, origin = alias.asname or alias.name, Origin(module, alias.name)
            category, signature = Category.VARIABLE, f"from {module} import {ast.unparse(alias)}"
        else:
            name = alias.asname or alias.name.partition(".")[0]
            origin = Origin(alias.name if alias.asname else name)
            category, signature = Category.MODULE, f"import {ast.unparse(alias)}"
        yield Symbol(name, category, signature, span=code.span_of(alias), origin=origin)


def _assigned(code: Code, statement: ast.stmt, targets: Iterable[ast.expr]) -> Iterator[Symbol]:
    extent = code.span_of(statement)
    for node in (node for target in targets for node in ast.walk(target)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield Symbol(node.id, Category.VARIABLE, abridged(extent.text), span=code.span_of(node), extent=extent)
