"""Which top-level Python statements make each module-level name what it is.

Where the syntax cannot tell whether a statement changes an object, it is taken to.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Program
from lbjc.syntax import nodes

# Stands for every step: what a statement does is not tied to any name that the spec uses.
EVERYTHING = "*"

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_READING_METHODS = frozenset(
    {"copy", "findall", "format", "get", "items", "join", "keys", "match", "search", "split", "sub", "union", "values"}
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
    effects = _Effects([each.node for each in statements])
    read = {*used, *(name for each in statements for name in each.mentions)}
    by_name: defaultdict[str, list[TopStatement]] = defaultdict(list)
    for statement in statements:
        names = _bound(statement.node) | effects.changed_by(statement.node)
        for name in {EVERYTHING} if isinstance(statement.node, _IMPORTS) and not names & read else names:
            by_name[name].append(statement)
    return dict(by_name)


class _Effects:
    def __init__(self, statements: Sequence[ast.stmt]) -> None:
        self._definitions = {each.name: each for each in statements if isinstance(each, _DEFINITIONS)}
        self._modules = {
            name: _top_module(each) for each in statements if isinstance(each, _IMPORTS) for name in _bound(each)
        }
        others = [each for each in statements if not isinstance(each, (*_DEFINITIONS, *_IMPORTS))]
        self._mutable = {name for each in others if not _is_constant(each) for name in _bound(each)}
        # For each name, those whose objects it may be, or be a part of.
        self._sources: defaultdict[str, set[str]] = defaultdict(set)
        for node in (node for each in others for node in ast.walk(each)):
            source = node.iter if isinstance(node, ast.For) else node.value if isinstance(node, ast.Assign) else None
            if isinstance(node, ast.For | ast.Assign) and source is not None:
                for name in _bound(node.target if isinstance(node, ast.For) else node):
                    self._sources[name] |= _shared_by(source) & self._mutable

    def changed_by(self, statement: ast.stmt) -> set[str]:
        running = list(_running_parts(statement))
        called = reachable(
            _names(running), lambda name: _free_names(self._definitions[name]) if name in self._definitions else ()
        )
        definitions = [self._definitions[name] for name in called if name in self._definitions]
        changed = set[str]().union(
            *map(self._changed, running), *(self._changed(each) & _free_names(each) for each in definitions)
        )
        # A decorator or a base class may keep a register.
        keepers = [*getattr(statement, "decorator_list", ()), *getattr(statement, "bases", ())]
        changed |= {name for each in keepers if (name := _root(each)) and self._may_keep_register(name)}
        changed = set(reachable(changed, lambda name: self._sources.get(name, ())))
        modules = {self._modules[name] for name in changed if name in self._modules}
        return changed | {name for name, module in self._modules.items() if module in modules}

    def _may_keep_register(self, name: str) -> bool:
        if name in self._definitions:
            return "subclass" in ast.dump(self._definitions[name])
        return name in self._mutable or self._modules.get(name, "builtins") not in sys.stdlib_module_names

    def _changed(self, tree: ast.AST) -> set[str]:
        """The names whose objects this code may change, or that it rebinds from inside a function."""
        changed: set[str | None] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                changed.add(_root(node))
            elif isinstance(node, ast.Global):
                changed.update(node.names)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                # A call whose result is dropped is made for its effect.
                changed |= {_root(node.value.func), *_arguments(node.value)}
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", None) not in _READING_METHODS:
                is_builtin = isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id)
                changed |= set() if is_builtin else {_root(node.func), *_arguments(node)} & self._mutable
        return {name for name in changed if name}


def _arguments(call: ast.Call) -> set[str]:
    return set[str]().union(*map(_shared_by, [*call.args, *(keyword.value for keyword in call.keywords)]))


def _shared_by(node: ast.expr) -> set[str]:
    """The names whose objects, or parts of them, this expression may give without copying."""
    if isinstance(node, ast.List | ast.Tuple | ast.Dict):
        return set[str]().union(*map(_shared_by, node.values if isinstance(node, ast.Dict) else node.elts))
    is_access = not isinstance(node, ast.Call) or getattr(node.func, "attr", None) in (
        "get",
        "items",
        "values",
        "setdefault",
    )
    return {name} if is_access and (name := _root(node)) else set()


def _is_constant(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
    is_path = isinstance(value, ast.Call) and _root(value.func) == "Path"
    return is_path or isinstance(value, ast.Constant | ast.JoinedStr | ast.Lambda)


def _top_module(node: ast.Import | ast.ImportFrom) -> str:
    return (node.module or "" if isinstance(node, ast.ImportFrom) else node.names[0].name).partition(".")[0]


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
    if isinstance(node, ast.For):
        return (names - _bound(node.target)) | _names([node.iter])
    if isinstance(node, ast.With):
        own = set[str]().union(*(_bound(item.optional_vars) for item in node.items if item.optional_vars))
        return (names - own) | _names(item.context_expr for item in node.items)
    return names


def _bound(node: ast.AST) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    if isinstance(node, ast.comprehension | ast.Lambda):
        return set()
    return set().union(*map(_bound, ast.iter_child_nodes(node)))


def _root(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None
