"""Which statements and modules go into a wheel.

One graph leads from each statement to the names that it reads and the modules that it imports, and from each name to
the statements that bind or change it. What the build's clauses lead to is the build's. The wheel holds all else, and
all that this leads to.
"""

from __future__ import annotations

import ast
import functools
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from types import ModuleType
from typing import NamedTuple, TypeAlias

from lbj._tools import imported_by, record
from lbjc.analysis.graphs import reachable
from lbjc.builder.tracking.modules import Modules
from lbjc.shipping.generated import Generated
from lbjc.shipping.statements import IMPORTS, Changes, Statement, dotted_names
from lbjc.syntax.packages import OWN_PACKAGES

_NEVER_TRUE_ON_IMPORT = ("TYPE_CHECKING", "__name__ == '__main__'")
# Code that has one of these may reach any name of its module.
_REFLECTION = frozenset({"eval", "exec", "globals", "sys.modules"})


class Name(NamedTuple):
    module: str
    text: str


# A string is a module.
Node: TypeAlias = Name | Statement | str


@record
class Selection:
    modules: list[str]
    statements: set[Statement]
    # The names that the wheel lacks, and those that it holds though the build's clauses use them.
    omitted: set[Name]
    shared: set[Name]
    # The names that a classifier or a rule uses, or that were asked for.
    needed: set[Name]


def in_service(tree: ast.AST) -> Iterator[ast.AST]:
    """The tree's nodes, without the blocks that only a type checker reads or that only a script runs."""
    pending = [tree]
    for node in pending:
        yield node
        is_skipped = (
            isinstance(node, ast.If) and ast.unparse(node.test).removeprefix("typing.") in _NEVER_TRUE_ON_IMPORT
        )
        pending += node.orelse if isinstance(node, ast.If) and is_skipped else ast.iter_child_nodes(node)


def select(main: str, specs: Mapping[str, Generated], modules: Modules, keep: Collection[str]) -> Selection:
    graph = _Graph(specs, modules)
    builds = _closure((each for spec in specs.values() for each in spec.build_code), graph.uses)
    asked = [
        Name(module, name.removeprefix(f"{module}."))
        for module, spec in specs.items()
        for name in (*keep, *_exported(spec))
    ]

    def with_roots(node: Node) -> Iterator[Node]:
        yield from graph.uses(node)
        if isinstance(node, str) and node in specs:
            yield from (each for each in specs[node].statements if graph.is_root(each, builds))
            yield from (each for each in asked if each.module == node)
        elif isinstance(node, Statement) and _REFLECTION & graph.words(node):
            yield from specs[graph.homes[node]].statements

    kept = _closure([main], with_roots)
    shipped = {name: spec for name, spec in specs.items() if name in kept}
    statements = {each for spec in shipped.values() for each in spec.statements if each in kept}
    omitted = {each for name in shipped for each in graph.names(name) if not graph.is_provided(each, statements)}
    # A check, such as an `assert`, stays if all that it looks at does.
    for name, spec in shipped.items():
        checks = (each for each in spec.statements if graph.is_inert(each))
        gone = {
            bound
            for each in spec.statements
            for bound in each.binds
            if not graph.is_provided(Name(name, bound), statements)
        }
        statements |= {each for each in checks if gone.isdisjoint(each.reads)}
    declarations = (each for spec in shipped.values() for each in spec.statements if spec.is_declaration(each))
    return Selection(
        sorted(each for each in kept if isinstance(each, str)),
        statements,
        omitted,
        {each for each in builds if isinstance(each, Name) and each.module in shipped} - omitted,
        {each for each in _closure([*declarations, *asked], graph.uses) if isinstance(each, Name)},
    )


def _closure(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> set[Node]:
    return set(reachable(starts, successors))


def _exported(spec: Generated) -> Iterable[str]:
    names: Iterable[str] = spec.package.namespace.get("__all__", ())
    return names


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in (*sys.stdlib_module_names, *OWN_PACKAGES)


def _imported(node: ast.stmt) -> str:
    """The module that an import of one thing names."""
    return node.names[0].name if isinstance(node, ast.Import) else getattr(node, "module", None) or ""


class _Graph:
    def __init__(self, specs: Mapping[str, Generated], modules: Modules) -> None:
        self._specs, self._modules = specs, modules
        self.homes = {each: name for name, spec in specs.items() for each in (*spec.statements, *spec.build_code)}
        self._binders: defaultdict[Name, list[Statement]] = defaultdict(list)
        self._changers: defaultdict[Name | str, list[Statement]] = defaultdict(list)
        self._changes: dict[Statement, set[str]] = {}
        # For `from other_lbj import *`, the name that each one stands for.
        self._starred: dict[Name, Name] = {}
        for module, spec in specs.items():
            self._add(module, spec)
        self.words = functools.cache(lambda statement: set(dotted_names(statement.node)))
        self.uses = functools.cache(lambda node: list(self._uses(node)))

    def _add(self, module: str, spec: Generated) -> None:
        changes = Changes(spec.statements, spec.package.namespace)
        origins: dict[str, str] = {}
        for each in spec.statements:
            for name in each.binds:
                self._binders[Name(module, name)].append(each)
            if isinstance(each.node, IMPORTS):
                origins |= dict.fromkeys(each.binds, origin := _imported(each.node))
                if origin in self._specs:
                    self._starred |= {Name(module, name): Name(origin, name) for name in each.starred}
        for each in spec.statements:
            self._changes[each] = set() if spec.is_declaration(each) else changes.by(each)
            for name in self._changes[each]:
                value = spec.package.namespace.get(name)
                if name not in origins or not (callable(value) or isinstance(value, ModuleType)):
                    self._changers[Name(module, name)].append(each)
                # A statement that sets up a module goes wherever the module does.
                if name in origins and not each.defines and not is_standard(origins[name]):
                    self._changers[origins[name].partition(".")[0]].append(each)

    def names(self, module: str) -> list[Name]:
        return [Name(module, name) for each in self._specs[module].statements for name in each.defines]

    def is_provided(self, name: Name, statements: Collection[Statement]) -> bool:
        # A star also brings names that no statement binds, such as `annotations`.
        is_bound = not self._binders[name] or any(each in statements for each in self._binders[name])
        return is_bound and (name not in self._starred or self.is_provided(self._starred[name], statements))

    def is_inert(self, statement: Statement) -> bool:
        has_import = any(isinstance(each, IMPORTS) for each in ast.walk(statement.node))
        return not (statement.binds or self._changes[statement] or has_import)

    def is_root(self, statement: Statement, builds: Collection[Node]) -> bool:
        """Whether the statement goes into the wheel even if nothing else there uses it."""
        node, module = statement.node, self.homes[statement]
        if self._specs[module].is_declaration(statement) or (
            isinstance(node, IMPORTS) and is_standard(_imported(node))
        ):
            return True
        if statement.defines and not isinstance(node, ast.Import):
            return any(Name(module, name) not in builds for name in statement.defines)
        return statement not in builds and not self.is_inert(statement)

    def _uses(self, node: Node) -> Iterator[Node]:
        if isinstance(node, Name):
            yield from (*self._binders.get(node, ()), *self._changers.get(node, ()))
            yield from [self._starred[node]] if node in self._starred else []
        elif isinstance(node, Statement):
            yield from self._read_by(node)
            yield from self._imported_by(node.node, "")
        else:
            yield from self._changers.get(node, ())
            if node not in self._specs:
                place = self._modules.place_of(node)
                package = node if place and place.name == "__init__.py" else node.rpartition(".")[0]
                yield from self._imported_by(self._modules.tree(node), package)

    def _read_by(self, statement: Statement) -> Iterator[Node]:
        module = self.homes[statement]
        for name in (Name(module, each) for each in statement.reads):
            binders = self._binders.get(name, [])
            if statement in binders and not any(name.text in each.defines for each in binders):
                # The name is only a loop's variable, so other loops that bind it are not needed.
                yield from (each for each in self._changers.get(name, ()) if each not in binders)
                continue
            if not binders or not all(isinstance(each.node, ast.Import) for each in binders):
                yield name
                continue
            # Of `import a.b` and `import a.c`, the use of `a.b.f` needs only the first.
            for word in (each for each in self.words(statement) if each.partition(".")[0] == name.text):
                matching = [each for each in binders if f"{word}.".startswith(f"{_imported(each.node)}.")]
                yield from matching or binders
                for other in (_imported(each.node) for each in binders):
                    yield from self._members(other, word)
            yield from self._changers.get(name, ())

    def _members(self, module: str, word: str) -> list[Name]:
        """What `word` takes from a module that was imported whole, if that is a spec's."""
        if module not in self._specs:
            return []
        return [Name(module, word.split(".")[1])] if "." in word else self.names(module)

    def _imported_by(self, tree: ast.AST, package: str) -> Iterator[Node]:
        """The modules that it imports, and the names that it takes from specs."""
        nodes = list(in_service(tree))
        yield from imported_by(nodes, package)
        words = functools.cache(lambda: set(dotted_names(tree)))
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and not node.level and node.module in self._specs:
                for alias in node.names:
                    names = (each.partition(".")[0] for each in words()) if alias.name == "*" else [alias.name]
                    yield from (Name(str(node.module), name) for name in names)
            elif isinstance(node, ast.Import):
                for alias in (each for each in node.names if each.name in self._specs):
                    uses = (each for each in words() if each.partition(".")[0] == (alias.asname or alias.name))
                    yield from (name for word in uses for name in self._members(alias.name, word))
