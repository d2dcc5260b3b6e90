"""What each top-level statement of a generated module defines, reads and changes.

The rebuilder takes a statement to change all that it mentions, since a needless retraining is harmless. But a
needless statement in a wheel may hold a secret. So here a change counts only if the code shows it, and the wheel's
trial checks the outcome.
"""

from __future__ import annotations

import ast
import builtins
import collections
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import PurePath
from types import ModuleType
from typing import Any

from lbj._tools import Declared, Package, entity
from lbjc.analysis.graphs import reachable
from lbjc.syntax.scopes import dotted_name, names_in

IMPORTS = (ast.Import, ast.ImportFrom)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IMMUTABLE = (str, bytes, int, float, tuple, frozenset, range, PurePath, re.Pattern)
_CONTAINERS = (list, dict, set, collections.deque, type(None))
_MUTATORS = re.compile(
    r"(add|append|clear|discard|extend|insert|pop|remove|reverse|setdefault|sort|subtract).*|.*update"
)


@entity
class Statement:
    # An import of several things is a statement for each. `whole` is what the module's text holds.
    node: ast.stmt
    whole: ast.stmt
    # The names that `from module import *` gave.
    starred: frozenset[str] = frozenset()

    @cached_property
    def binds(self) -> frozenset[str]:
        return self.starred | names_in([self.node]).binds

    @cached_property
    def defines(self) -> frozenset[str]:
        """The names that the statement defines for others: not the variables of a loop, `with` or `except`."""
        return self.starred | frozenset(_defined_by(self.node))

    @cached_property
    def reads(self) -> frozenset[str]:
        """Annotations count, since they name the classes that an application must make."""
        notes = (getattr(each, field, None) for each in ast.walk(self.node) for field in ("annotation", "returns"))
        named = {each.id for note in notes if note for each in ast.walk(note) if isinstance(each, ast.Name)}
        return names_in([self.node]).reads | named


def _defined_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, (*IMPORTS, ast.Assign, ast.AnnAssign)) or type(node).__name__ == "TypeAlias":
        assert isinstance(node, ast.stmt)
        yield from names_in([node]).binds
    elif not isinstance(node, ast.For | ast.While | ast.expr):
        yield from (name for child in ast.iter_child_nodes(node) for name in _defined_by(child))


def dotted_names(tree: ast.AST) -> Iterator[str]:
    """Each use of a name, with all the attributes that follow it."""
    pending = [tree]
    for node in pending:
        if name := dotted_name(node):
            yield name
        else:
            pending += ast.iter_child_nodes(node)


class Changes:
    """Which names' values a module's statements change in place. `values` are what the names came to hold."""

    def __init__(self, statements: Iterable[Statement], values: Mapping[str, Any]) -> None:
        self._values = values
        self._definitions: dict[str, list[Statement]] = collections.defaultdict(list)
        for each in statements:
            if isinstance(each.node, _DEFINITIONS) or isinstance(getattr(each.node, "value", None), ast.Lambda):
                for name in each.defines:
                    self._definitions[name].append(each)

    def by(self, statement: Statement) -> set[str]:
        """The names whose values the statement changes, directly or through the module's functions and classes."""
        running = list(_running(statement.node))
        named = {each.id for each in running if isinstance(each, ast.Name)} & statement.reads
        changed = self._changed(running) & statement.reads
        for each in reachable(self._defining(named), lambda each: self._defining(each.reads)):
            changed |= self._changed(ast.walk(each.node)) & each.reads | each.binds - each.defines
        return changed

    def _defining(self, names: Iterable[str]) -> list[Statement]:
        return [each for name in names for each in self._definitions.get(name, ())]

    def _changed(self, nodes: Iterable[ast.AST]) -> set[str]:
        return {name for node in nodes for name in self._targets(node) if self._is_mutable(name)}

    def _is_mutable(self, name: str) -> bool:
        return name not in self._values or not isinstance(self._values[name], _IMMUTABLE)

    def _targets(self, node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Attribute | ast.Subscript):
            is_filled = isinstance(self._values.get(_root(node)), collections.defaultdict)
            if not isinstance(node.ctx, ast.Load) or (is_filled and isinstance(node, ast.Subscript)):
                yield _root(node)
        elif isinstance(node, ast.Name) and isinstance(self._values.get(node.id), Iterator):
            yield node.id
        elif isinstance(node, _DEFINITIONS):
            # As in `@show.register`.
            yield from filter(
                self._definitions.__contains__, (_root(each) for each in node.decorator_list if _is_method(each))
            )
        elif isinstance(node, ast.Call):
            if self._changes_its_owner(node.func):
                yield _root(node.func)
            if any(self._changes_its_arguments(each) for each in self._defining([dotted_name(node.func)])):
                yield from _arguments(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            # A call whose result is dropped is there for its effect.
            name = dotted_name(call.func)
            if name.endswith("shuffle"):
                yield from _arguments(call)
            elif name not in self._definitions and (name in self._values or not hasattr(builtins, name)):
                yield _root(call.func)
                yield from () if isinstance(self._values.get(_root(call.func)), _CONTAINERS) else _arguments(call)

    def _changes_its_owner(self, function: ast.expr) -> bool:
        owner = self._values.get(_root(function))
        if isinstance(owner, ModuleType | Package | Declared | type):
            return False
        if not isinstance(function, ast.Attribute):
            return type(owner).__name__ in self._definitions
        return not isinstance(owner, _CONTAINERS) or bool(_MUTATORS.fullmatch(function.attr))

    def _changes_its_arguments(self, definition: Statement) -> bool:
        nodes = list(ast.walk(definition.node))
        parameters = {each.arg for each in nodes if isinstance(each, ast.arg)} - {"self", "cls"}
        return any(
            _root(each) in parameters
            for each in nodes
            if isinstance(each, ast.Attribute | ast.Subscript)
            and (not isinstance(each.ctx, ast.Load) or _MUTATORS.fullmatch(getattr(each, "attr", "")))
        )


def _is_method(decorator: ast.expr) -> bool:
    return isinstance(decorator.func if isinstance(decorator, ast.Call) else decorator, ast.Attribute)


def _arguments(call: ast.Call) -> list[str]:
    return [_root(each) for each in (*call.args, *(keyword.value for keyword in call.keywords))]


def _root(node: ast.AST) -> str:
    """The `a` of `a.b[c].d`. Nothing if it does not start with a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run when the statement does, which leaves out the bodies of the functions that it defines."""
    pending = [node]
    for each in pending:
        yield each
        pending += [*each.decorator_list, each.args] if isinstance(each, _FUNCTIONS) else ast.iter_child_nodes(each)
