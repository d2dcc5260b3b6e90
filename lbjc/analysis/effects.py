"""Which top-level Python statements make each module-level name what it is."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Program
from lbjc.syntax import nodes

# Stands for every step: what a statement does is not tied to any name that the spec uses.
EVERYTHING = "*"

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MUTATORS = frozenset(
    {"add", "append", "clear", "extend", "insert", "pop", "register", "remove", "setdefault", "update"}
)


@dataclass(frozen=True, eq=False)
class TopStatement:
    node: ast.stmt
    lines: range

    @property
    def mentions(self) -> set[str]:
        return _free_names(self.node)


def statements_by_name(program: Program, used: Iterable[str]) -> dict[str, list[TopStatement]]:
    """For each name, in order, the statements that bind it or may change it. `used` are those that the spec reads."""
    blocks = [*program.imports, *(unit.code for unit in program.units if isinstance(unit, nodes.PythonBlock))]
    statements = [
        TopStatement(part, range(code.span_of(first).line, code.span.source.line_of(code.span_of(node).end) + 1))
        for code in blocks
        for node in code.statements
        for first in [*getattr(node, "decorator_list", ()), node][:1]
        for part in _one_import_each(node)
    ]
    definitions = {
        each.node.name: each.node for each in statements if isinstance(each.node, (*_FUNCTIONS, ast.ClassDef))
    }
    read = {*used, *(name for each in statements for name in each.mentions)}
    by_name: defaultdict[str, list[TopStatement]] = defaultdict(list)
    for statement in statements:
        running = list(_running_parts(statement.node))
        called = reachable(_names(running), lambda name: _free_names(definitions[name]) if name in definitions else ())
        inside = (
            _changed(definitions[name]) & _free_names(definitions[name]) for name in called if name in definitions
        )
        names = _bound(statement.node).union(*map(_changed, running), *inside)
        is_for_its_effect = isinstance(statement.node, ast.Import | ast.ImportFrom) and not names & read
        for name in {EVERYTHING} if is_for_its_effect else names:
            by_name[name].append(statement)
    return dict(by_name)


def _one_import_each(node: ast.stmt) -> list[ast.stmt]:
    if isinstance(node, ast.Import):
        return [ast.Import([alias]) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
    return [node]


def _running_parts(node: ast.AST) -> Iterator[ast.AST]:
    """What is evaluated when the statement is reached, which leaves out the bodies of its functions."""
    if isinstance(node, _FUNCTIONS):
        yield from (*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults))
    elif isinstance(node, ast.ClassDef):
        yield from (*node.decorator_list, *node.bases, *(part for each in node.body for part in _running_parts(each)))
    else:
        yield node


def _names(trees: Iterable[ast.AST]) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _free_names(node: ast.AST) -> set[str]:
    names = _names([node])
    if isinstance(node, _FUNCTIONS) and not any(isinstance(each, ast.Global) for each in ast.walk(node)):
        parameters = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        return (names - parameters - set().union(*map(_bound, node.body))) | _names(_running_parts(node))
    return names


def _bound(node: ast.AST) -> set[str]:
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    if isinstance(node, ast.comprehension | ast.Lambda):
        return set()
    return set().union(*map(_bound, ast.iter_child_nodes(node)))


def _changed(tree: ast.AST) -> set[str]:
    """The names whose objects this code may change, or that it rebinds from inside a function."""
    changed: list[ast.AST] = []
    declared: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.Subscript) and (
            not isinstance(node.ctx, ast.Load) or getattr(node, "attr", None) in _MUTATORS
        ):
            changed.append(node.value)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            # A call whose result is dropped is made for its effect, on its receiver or its arguments.
            call = node.value
            changed += [call.func] if isinstance(call.func, ast.Attribute) else [call.func, *call.args]
        elif isinstance(node, ast.Global):
            declared.update(node.names)
    return declared | {name for node in changed if (name := _root(node))}


def _root(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
