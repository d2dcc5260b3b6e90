"""Refusing what is nested too deeply for Python to compile the code that it would become."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from lbj._tools import DEEPEST_BRACKETS, DEEPEST_FORMULA, DEEPEST_SYNTAX
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span


def too_deep(span: Span, limit: str) -> Failure:
    return Failure(Problem.NESTED_TOO_DEEPLY.at(span, limit=limit))


def too_many_brackets(span: Span) -> Failure:
    return too_deep(span, f"{DEEPEST_BRACKETS} brackets")


def formula_too_deep(span: Span) -> Failure:
    return too_deep(span, f"{DEEPEST_FORMULA} levels in a formula, where a connective or a quantifier takes one or two")


def python_too_deep(span: Span) -> Failure:
    return too_deep(span, f"{DEEPEST_SYNTAX} levels of Python, where each operator or `elif` of a chain takes one")


def deepest_beyond_limit(statements: Iterable[ast.stmt]) -> ast.AST | None:
    """A statement or expression that is too deep for the parts of `ast` that recurse."""
    level: list[ast.AST] = list(statements)
    for _ in range(DEEPEST_SYNTAX):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return None
    return next((node for node in level if hasattr(node, "lineno")), None)
