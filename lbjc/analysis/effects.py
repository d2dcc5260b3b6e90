"""Which top-level Python statements may make each module-level name what it is.

Nothing here guesses at aliases. Code can change only the objects that it can reach, and it reaches them by name. So
a statement is taken to change every name that it mentions, itself or through the functions that it mentions, unless
that name's value cannot change. Statements that share such a name form a group, which counts as a whole. A statement
that mentions a module or a classifier could reach anything, so its group counts for every step.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from lbj._tools import entity, is_main_guard, one_import_each
from lbjc.analysis.graphs import components, reachable
from lbjc.analysis.program import Program
from lbjc.analysis.scope import LIBRARY_NAMES
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import Names, dotted_name, names_in

# Stands for every step.
EVERYTHING = "*"

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
# What these hold keeps no state for other code to see, and changes nothing but its arguments and files.
_STATELESS = frozenset(
    """
    abc collections contextlib.contextmanager csv.DictReader csv.reader dataclasses functools itertools json lbj math
    os.environ.__getitem__ os.environ.get os.getenv os.path pathlib random.Random re string typing unicodedata
    """.split()  # noqa: SIM905
)
_REFLECTION = {"__import__", "delattr", "eval", "exec", "globals", "locals", "setattr", "vars"}
_STATELESS_BUILTINS = frozenset(dir(builtins)) - _REFLECTION | {"__file__"}


@entity
class TopStatement:
    node: ast.stmt
    lines: range = range(0)
    # The name of the param that it stands for.
    param: str | None = None

    @cached_property
    def names(self) -> Names:
        return names_in([self.node])

    @property
    def mentions(self) -> frozenset[str]:
        return (self.names.reads | self.names.binds) - {self.param}


def statements_by_name(program: Program, used: Iterable[str]) -> dict[str, Sequence[TopStatement]]:
    """For each name, the statements of its group, in order. `used` are the names that the spec reads."""
    statements = list(statements_of(program))
    implicit = {name: f"lbj.{name}" for name in LIBRARY_NAMES} | {"Path": "pathlib.Path"}
    known = {name: origin for name, origin in implicit.items() if name in program.implicit_names}
    constants = {*program.implicit_names, *(each.name.text for each in program.resources)} - known.keys()
    module = _Module(statements, known, constants)
    groups = module.groups()
    read = {*used, *(name for each in statements for name in each.names.reads)}
    imports: defaultdict[str, list[TopStatement]] = defaultdict(list)
    for each in sorted(module.imports, key=lambda each: ast.dump(each.node)):
        is_standard = (top := _origin(each.node)[1].partition(".")[0]) in sys.stdlib_module_names or top == "lbj"
        # One that nothing uses is there for its effects.
        for name in each.names.binds & read or ([] if is_standard and not _is_star(each) else [EVERYTHING]):
            imports[name].append(each)
    places, stars = {each: place for place, each in enumerate(statements)}, [*filter(_is_star, module.imports)]
    for name in [*imports, *(groups.keys() - imports.keys())]:
        found, group = imports.get(name, []), groups.get(name, ())
        if name == EVERYTHING:
            groups[name] = [*(each for each in found if not _is_star(each)), *stars, *group]
        elif found and (stars or group or len({_origin(each.node) for each in found}) > 1):
            # The order of imports matters only where they may bind a name that something else does.
            groups[name] = sorted([*found, *stars, *group], key=places.__getitem__)
        elif found:
            groups[name] = found
        elif later := [each for each in stars if places[each] > places[group[0]]]:
            groups[name] = sorted([*later, *group], key=places.__getitem__)
    return groups


def _is_star(statement: TopStatement) -> bool:
    return isinstance(statement.node, ast.ImportFrom) and statement.node.names[0].name == "*"


def has_effects(tree: ast.Module) -> bool:
    """Whether importing this module may change anything outside it."""
    running = (node for node in tree.body if not is_main_guard(node))
    statements = [TopStatement(part) for node in running for part in one_import_each(node)]
    return EVERYTHING in _Module(statements, {}, set()).groups()


def statements_of(program: Program) -> Iterator[TopStatement]:
    line_of = program.source.line_of
    for unit in (*program.imports, *program.units):
        if isinstance(unit, nodes.Param):
            assert unit.code.expression is not None
            node = ast.Assign([ast.Name(unit.name.text, ast.Store())], unit.code.expression, lineno=1)
            yield TopStatement(node, range(unit.name.span.line, line_of(unit.code.span.end) + 1), unit.name.text)
        code = unit.code if isinstance(unit, nodes.PythonBlock) else unit
        for each in code.statements if isinstance(code, Code) else ():
            assert isinstance(code, Code)
            first = [*getattr(each, "decorator_list", ()), each][0]
            lines = range(code.span_of(first).line, line_of(code.span_of(each).end) + 1)
            yield from (TopStatement(part, lines) for part in one_import_each(each))


class _Module:
    def __init__(self, statements: Sequence[TopStatement], known: Mapping[str, str], constants: set[str]) -> None:
        """`known` gives the full names of what is in scope with no import."""
        self.imports = [each for each in statements if isinstance(each.node, _IMPORTS)]
        self._others = [each for each in statements if not isinstance(each.node, _IMPORTS)]
        self._binders: defaultdict[str, list[TopStatement]] = defaultdict(list)
        for each in self._others:
            for name in each.names.binds:
                self._binders[name].append(each)
        self._origins = {name: {origin} for name, origin in known.items()}
        for name, origin in (_origin(each.node) for each in self.imports):
            self._origins.setdefault(name, set()).add(origin)
        self._constants = constants | {name for name in self._binders if self._is_constant(name, constants)}

    def groups(self) -> dict[str, Sequence[TopStatement]]:
        links: defaultdict[str | int, list[str | int]] = defaultdict(list)
        for index, each in enumerate(self._others):
            for name in self._changed_by(each):
                links[index].append(name)
                links[name].append(index)
        groups: dict[str, Sequence[TopStatement]] = {}
        for group in components(list(links), links.__getitem__):
            members = [self._others[index] for index in sorted(each for each in group if isinstance(each, int))]
            groups |= {name: members for name in group if isinstance(name, str)}
        return groups

    def _is_constant(self, name: str, constants: set[str]) -> bool:
        """Whether it is bound once, to a literal or to a function that has no state of its own."""
        (first, *more) = self._binders[name]
        node = first.node
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
        is_assigned = isinstance(node, ast.Assign | ast.AnnAssign) and [*map(type, targets)] == [ast.Name]
        value = getattr(node, "value", None) if is_assigned else node
        if more or name in self._origins or _own_names(first) != {name}:
            return False
        if isinstance(value, (*_FUNCTIONS, ast.Lambda)):
            return not getattr(value, "decorator_list", ()) and all(map(_is_literal, _running_parts(value)))
        if isinstance(value, ast.Call) and self._origins.get(dotted_name(value.func)) == {"pathlib.Path"}:
            return all(map(_is_literal, value.args))
        return _is_literal(value) or (isinstance(value, ast.Name) and value.id in constants)

    def _changed_by(self, statement: TopStatement) -> set[str]:
        own = _own_names(statement)
        if (own and own <= self._constants) or self._only_defines(statement):
            return own
        reached = reachable([statement], self._functions_in)
        names = {name for each in reached for name in each.names.reads | each.names.binds}
        is_contained = all(self._is_contained(each.node, each.names.reads) for each in reached)
        return (names & self._binders.keys()) - self._constants | (set() if is_contained else {EVERYTHING})

    def _functions_in(self, statement: TopStatement) -> Iterator[TopStatement]:
        """Any that it mentions may be called."""
        for name in sorted(statement.names.reads):
            binders = self._binders.get(name, ())
            yield from (each for each in binders if isinstance(each.node, _DEFINITIONS) or name in self._constants)

    def _only_defines(self, statement: TopStatement) -> bool:
        """Whether it is a function or a class, none of whose own code runs as it is defined."""
        if not isinstance(statement.node, _DEFINITIONS):
            return False
        parts = list(_running_parts(statement.node))
        found = (node for part in parts for node in ast.walk(part))
        read = {node.id for node in found if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        return not read & self._binders.keys() and all(self._is_contained(part, read) for part in parts)

    def _is_contained(self, tree: ast.AST, reads: Iterable[str]) -> bool:
        """Whether it can reach objects only through the names that this module assigns."""
        foreign = {name for name in reads if name in self._origins or name not in self._binders} - self._constants
        pending = [tree]
        while pending:
            node = pending.pop()
            if isinstance(node, _IMPORTS) or _reaches_inside(node):
                return False
            is_item = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
            name = dotted_name(node.value if isinstance(node, ast.Subscript) else node)
            if name.partition(".")[0] not in foreign:
                pending += _evaluated_children(node)
            elif not self._is_stateless(name + ".__getitem__" * is_item):
                return False
            elif isinstance(node, ast.Subscript):
                pending.append(node.slice)
        return True

    def _is_stateless(self, name: str) -> bool:
        root, *rest = name.split(".")
        if root not in self._origins:
            return root in _STATELESS_BUILTINS and EVERYTHING not in self._origins
        whole = [[*origin.split("."), *rest] for origin in self._origins[root]]
        return all(any(".".join(each[: size + 1]) in _STATELESS for size in range(len(each))) for each in whole)


def _reaches_inside(node: ast.AST) -> bool:
    """Whether it may give state to a function or a module, which count as constant."""
    if not isinstance(node, ast.Attribute):
        return False
    is_special = node.attr.startswith("__") and node.attr not in ("__init__", "__name__")
    return is_special or (not isinstance(node.ctx, ast.Load) and dotted_name(node.value) != "self")


def _own_names(statement: TopStatement) -> set[str]:
    """Those that it binds as it runs, which leaves out the `global` statements of a function."""
    return {statement.node.name} if isinstance(statement.node, _DEFINITIONS) else set(statement.names.binds)


def _is_literal(node: ast.AST | None) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(_is_literal, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _origin(node: ast.stmt) -> tuple[str, str]:
    """The name that an import of one thing binds, and what that stands for."""
    assert isinstance(node, _IMPORTS)
    alias = node.names[0]
    if isinstance(node, ast.ImportFrom):
        return alias.asname or alias.name, f"{'.' * node.level}{node.module}.{alias.name}"
    top = alias.name.partition(".")[0]
    return (alias.asname, alias.name) if alias.asname else (top, top)


def _evaluated_children(node: ast.AST) -> list[ast.AST]:
    """All but annotations."""
    skipped = (getattr(node, "annotation", None), getattr(node, "returns", None))
    return [child for child in ast.iter_child_nodes(node) if child not in skipped]


def _running_parts(node: ast.AST) -> Iterator[ast.AST]:
    """What is evaluated when the statement is reached, which leaves out the bodies of its functions."""
    yield from getattr(node, "decorator_list", ())
    if isinstance(node, (*_FUNCTIONS, ast.Lambda)):
        yield from (*node.args.defaults, *filter(None, node.args.kw_defaults))
    elif isinstance(node, ast.ClassDef):
        yield from (*node.bases, *node.keywords, *(part for each in node.body for part in _running_parts(each)))
    else:
        yield from _evaluated_children(node) if isinstance(node, ast.AnnAssign) else [node]
