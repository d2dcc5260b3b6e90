"""What the templates are told about a unit of a program. Every string here is Python."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from lbjc.analysis.program import Program
from lbjc.codegen.names import Names
from lbjc.codegen.text import user_code
from lbjc.syntax import nodes
from lbjc.syntax.python import Code, Edit


@dataclass(frozen=True)
class Function:
    name: str
    parameters: str
    returns: str
    body: str


@dataclass(frozen=True)
class View:
    """Functions, then plain code, then `variable: annotation = constructor(arguments)`."""

    template: str
    origin: str = ""
    variable: str = ""
    annotation: str = ""
    constructor: str = ""
    arguments: tuple[str, ...] = ()
    functions: tuple[Function, ...] = ()
    code: str = ""
    doc: str | None = None


def needs_brackets(node: ast.expr | None) -> bool:
    """Whether it could be misread as one of a call's arguments."""
    return isinstance(node, ast.Tuple | ast.GeneratorExp | ast.NamedExpr)


def expression(code: Code, edits: Sequence[Edit] = ()) -> str:
    text = user_code(code, edits)
    return f"({text})" if needs_brackets(code.expression) else text


def thunks(**codes: Code | None) -> dict[str, str]:
    """Arguments that are evaluated only when they are needed."""
    return {name: f"lambda: {expression(code)}" for name, code in codes.items() if code is not None}


def annotation(program: Program, names: Names, parameter: nodes.Parameter) -> str:
    written = parameter.type.expression
    if written is None or parameter.type in program.undefined_types:
        return f"{names.runtime}.Any"
    is_bare = isinstance(written, ast.Name) and written.id == "Classifier" and written.id in program.implicit_names
    return f"Classifier[{names.runtime}.Any, {names.runtime}.Any]" if is_bare else ast.unparse(written)
