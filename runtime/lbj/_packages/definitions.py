"""Which top-level statements define each name of a Python module, and digests of them.

A saved model outlives a version of Python, so the digests do not depend on that, nor on comments and docstrings.
"""

from __future__ import annotations

import ast
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

# As a name, it stands for all that a module defines.
WHOLE = "*"

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (*_DEFINITIONS, *_COMPREHENSIONS, ast.Lambda)
_IMPORTS = (ast.Import, ast.ImportFrom)
_DIGEST_LENGTH = 16


def short_digest(content: bytes | str) -> str:
    encoded = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    return hashlib.sha256(encoded).hexdigest()[:_DIGEST_LENGTH]


def syntax_digest(statements: Iterable[ast.stmt]) -> str:
    # Without recursion, since a long sum is a deep tree.
    words: list[object] = []
    nodes: list[object] = [*statements]
    for node in nodes:
        if isinstance(node, ast.Constant):
            words.append(ascii(node.value))
        elif isinstance(node, ast.AST):
            # Each version of Python adds fields, which are empty in code that the versions before it accept.
            fields = [(name, parts) for name in sorted(node._fields) if (parts := _parts(node, name))]
            words.append((type(node).__name__, [(name, len(parts)) for name, parts in fields]))
            nodes += [part for _, parts in fields for part in parts]
        else:
            words.append(node)
    return short_digest(ascii(words))


def _parts(node: ast.AST, field: str) -> list[object]:
    value = getattr(node, field, None)
    if not isinstance(value, list):
        return [] if value is None else [value]
    if field == "body" and isinstance(node, _DEFINITIONS):
        return [each for each in value if not _is_docstring(each)]
    # Some releases of Python 3.12 leave empty strings in an f-string.
    return [each for each in value if not (isinstance(node, ast.JoinedStr) and getattr(each, "value", None) == "")]


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_main_guard(node: ast.stmt) -> bool:
    guard = ast.parse("__name__ == '__main__'", mode="eval").body
    return isinstance(node, ast.If) and not node.orelse and ast.dump(node.test) == ast.dump(guard)


def one_import_each(node: ast.stmt) -> list[ast.stmt]:
    if isinstance(node, ast.Import):
        return [ast.Import([alias]) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
    return [node]


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


class Definitions:
    """A statement defines the names that it binds, and those that it plainly changes, as `X.add(y)` does."""

    def __init__(self, body: Iterable[ast.stmt]) -> None:
        running = (each for each in body if not (_is_docstring(each) or is_main_guard(each)))
        self.statements = [part for each in running for part in one_import_each(each)]
        self._by_name: defaultdict[str, set[int]] = defaultdict(set)
        self._origins = {
            bound_by(alias): (getattr(each, "module", None) or alias.name).partition(".")[0]
            for each in self.statements
            if isinstance(each, _IMPORTS)
            for alias in each.names
        }
        for index, each in enumerate(self.statements):
            for name in (*_bound_in([each]), *self._changed_by(each)):
                self._by_name[name].add(index)

    def of(self, name: str) -> list[ast.stmt]:
        if name == WHOLE:
            return self.statements
        # `from module import *` may bind any name.
        return [self.statements[index] for index in sorted(self._by_name[name] | self._by_name[WHOLE])]

    def _changed_by(self, statement: ast.stmt) -> Iterator[str]:
        for node, hidden in _scoped(statement):
            changed: Sequence[ast.expr] = ()
            if isinstance(node, ast.Global):
                yield from node.names
            elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                changed = [node]
            elif node is statement and isinstance(node, _DEFINITIONS):
                changed = [each for each in node.decorator_list if _root(each) not in self._origins]
            elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
                changed = self._changed_by_call(call, is_deferred=isinstance(statement, _DEFINITIONS))
            yield from (root for each in changed if (root := _root(each)) and root not in hidden)

    def _changed_by_call(self, call: ast.Call, *, is_deferred: bool) -> list[ast.expr]:
        """A call whose result is unused is there to change something."""
        root, is_method = _root(call.func), isinstance(call.func, ast.Attribute)
        arguments: list[ast.expr] = [each for each in call.args if isinstance(each, ast.Name)]
        if root not in self._origins and is_method:
            return [call.func]
        if is_deferred or root in ("print", "len"):
            return []
        # Or else `random.shuffle(DATA)` would tie the data to all code that uses `random`.
        is_general = self._origins.get(root) in sys.stdlib_module_names or self._origins.get(root) == "numpy"
        return arguments if is_general else [call.func, *arguments]


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _bound_in(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that these bind in their own scope."""
    pending = list(nodes)
    for node in pending:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.alias):
            yield bound_by(node)
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, _DEFINITIONS):
            yield node.name
        pending += () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)


def _scoped(statement: ast.stmt) -> Iterator[tuple[ast.AST, frozenset[str]]]:
    """Each node, with the names that do not mean the module's own there."""
    # Unrelated statements often share a loop's variable, or the `f` of `with open(path) as f`.
    top = list(_unscoped(statement))
    targets = [each.target for each in top if isinstance(each, ast.For)]
    targets += [each.optional_vars for each in top if isinstance(each, ast.withitem) and each.optional_vars]
    pending: list[tuple[ast.AST, frozenset[str]]] = [(statement, frozenset(_bound_in(targets)))]
    for node, outer in pending:
        yield node, outer
        children, inner = list(ast.iter_child_nodes(node)), outer
        if isinstance(node, _SCOPES) and not isinstance(node, ast.ClassDef):
            shared = {name for each in ast.walk(node) if isinstance(each, ast.Global) for name in each.names}
            inner = outer | {*_bound_in(children)} - shared
        # A parameter's default is evaluated outside its function.
        pending += ((each, outer if isinstance(each, ast.arguments) else inner) for each in children)


def _unscoped(statement: ast.stmt) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [statement]
    for node in pending:
        yield node
        pending += () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)


def globals_read(statement: ast.stmt) -> set[str]:
    return {node.id for node, hidden in _scoped(statement) if isinstance(node, ast.Name) and node.id not in hidden}
