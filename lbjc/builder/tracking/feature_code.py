"""The code that a model's features are made of, found by following names through specs and the user's modules.

`fingerprints` counts all that might reach a step, since a wrong guess there costs only time. A wrong guess here would
refuse a good model, so this follows single definitions, and leaves out the data's readers and the labeler.
"""

from __future__ import annotations

import ast
import dataclasses
import functools
import importlib.util
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from lbj._tools import WHOLE, Definitions, bound_by, globals_read, imported_by, syntax_digest
from lbjc.analysis.effects import statements_of
from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Classifier, Constrained, Learned, Program, Rules, Scores, Text, Use, Vector
from lbjc.builder.tracking.encoders import Encoders
from lbjc.builder.tracking.fingerprints import FINDS_MODULES, FINDS_NAMES, Place, imports_of
from lbjc.builder.tracking.inputs import digest
from lbjc.builder.tracking.modules import Modules, words_in
from lbjc.builder.tracking.trees import pieces
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name

# A spec, or the name of one of the user's modules.
Scope: TypeAlias = Program | str
Name: TypeAlias = tuple[Scope, str]
# As a name's prefix, it means the features that a model learns from, and not the model's answers.
INPUTS = "the features of "
# As a name's prefix, it means the `tokenizedby` clause, which decides the tokens that the features are of.
_TOKENIZER = "the tokenizer of "
# As a name's suffix, it means the statement that imports a module, and not all that the module holds.
BINDING = ":"


@dataclasses.dataclass
class Definition:
    # Empty for a name that is not the user's, such as a builtin.
    digest: str = ""
    uses: list[Name] = dataclasses.field(default_factory=list)
    # The nodes of its Python, and the top-level lines that run for it.
    nodes: list[ast.AST] = dataclasses.field(default_factory=list)
    lines: list[range] = dataclasses.field(default_factory=list)


class FeatureCode:
    def __init__(self, modules: Modules, encoders: Encoders, is_data: Callable[[Place], bool]) -> None:
        """`is_data` says whether a name is a param that is tracked by its value, and not by its expression."""
        self._modules, self._encoders, self._is_data = modules, encoders, is_data
        self._specs: dict[str, Program] = {}
        self.definition = functools.cache(self._define)
        self._top_level = functools.cache(self._read_top_level)
        self._classes = functools.cache(self._find_classes)

    def of(self, program: Program, name: str) -> list[Name]:
        """All that the features of a learned classifier or an inference use."""
        self._specs |= {each.package: each for each in program.with_imports()}
        found: list[Name] = [(owner, INPUTS + each) for owner, each in _with_features(program, name)]
        found += [
            (owner, _TOKENIZER + each)
            for owner, each in dict.fromkeys([(program, name), *_with_features(program, name)])
            if owner.declarations[each].clauses.tokenizer is not None
        ]
        while True:
            found = reachable(found, lambda each: self.definition(each).uses)
            # Features call the methods of their objects, whose classes they need not name.
            parts = (node for each in found for node in self.definition(each).nodes)
            attributes = {node.attr for node in parts if isinstance(node, ast.Attribute)}
            classes = [each for each, members in self._classes(program) if members & attributes and each not in found]
            if not classes:
                return [each for each in found if self.definition(each).digest]
            found += classes

    def _define(self, place: Name) -> Definition:
        scope, name = place
        if isinstance(scope, str) or name == WHOLE:
            return self._python(scope, name)
        if name.startswith(_TOKENIZER):
            return self._syntax(scope, scope.declarations[name.removeprefix(_TOKENIZER)].clauses.tokenizer)
        if name.startswith(INPUTS):
            unit = scope.declarations[name.removeprefix(INPUTS)]
            return (
                self._syntax(scope, unit.inputs or unit.features)
                if isinstance(unit, Rules)
                else self._classifier(scope, unit, unit.features)
            )
        if origin := scope.imported.get(name):
            return Definition(digest(origin[1]), [origin])
        if name not in scope.declarations:
            is_stored = name in scope.tables or any(each.name.text == name for each in scope.resources)
            return Definition(digest(name)) if is_stored else self._python(scope, name)
        unit = scope.declarations[name]
        # Another model checks its own features, and its labels mean the same when it is trained again.
        if isinstance(unit, Rules) or isinstance(unit.definition, Learned | Constrained):
            return Definition(digest("a model"))
        body = unit.definition.body if isinstance(unit.definition, Scores | Vector) else unit.definition
        return self._classifier(scope, unit, (unit.returns, body))

    def _classifier(self, program: Program, unit: Classifier, tree: object) -> Definition:
        found = self._syntax(program, (unit.parameter.name.text, tree))
        kind = unit.parameter.type
        found.uses += self._uses(program, list(kind.walk()), kind.spelled)
        return found

    def _syntax(self, program: Program, tree: object) -> Definition:
        found, texts = Definition(), []
        for piece in pieces(tree):
            if isinstance(piece, Code):
                texts.append(syntax_digest(piece.statements))
                found.nodes += piece.walk()
                found.uses += self._uses(program, list(piece.walk()), {*piece.reads, *piece.binds})
            elif isinstance(piece, Text):
                texts.append(self._encoders.of(program, piece).version)
            elif isinstance(piece, Use):
                texts.append(piece.name)
                found.uses.append((program, piece.name))
            else:
                texts.append(ascii(piece))
        found.digest = digest(ascii(texts))
        return found

    def _python(self, scope: Scope, dotted: str) -> Definition:
        (definitions, lines), (name, _, rest) = self._top_level(scope), dotted.partition(".")
        statements = definitions.of(name)
        # Where a name is imported, its attributes lead on into the module that it comes from.
        uses = [each for statement in statements for each in self._imported(scope, ast.walk(statement), dotted)]
        if rest:
            is_imported = any(isinstance(each, ast.Import | ast.ImportFrom) for each in statements)
            return Definition(uses=[*uses, (scope, name + BINDING if is_imported else name)])
        name = name.removesuffix(BINDING)
        statements = definitions.of(name)
        is_data = not isinstance(scope, str) and self._is_data((scope, name))
        if is_data:
            own = next(each for each in statements if _assigns(each, name))
            statements = [each for each in statements if each is not own]
        found = Definition(syntax_digest(statements) if statements or is_data else "", uses)
        for each in statements:
            parts = list(ast.walk(each))
            found.nodes += parts
            found.uses += self._uses(scope, parts, globals_read(each))
            found.lines += [lines[each]] if each in lines else []
        if name == WHOLE and not isinstance(scope, str):
            found.uses += [(scope, each) for each in sorted(scope.names)]
        return found

    def _uses(self, scope: Scope, parts: list[ast.AST], shared: Iterable[str]) -> list[Name]:
        """The definitions that the nodes in `parts` use. `shared` are the names in them that are not local."""
        inner = {node.value for node in parts if isinstance(node, ast.Attribute)}
        names = sorted({dotted_name(node) for node in parts if node not in inner} - {""})
        roots, words = {each.partition(".")[0] for each in shared}, words_in(parts)
        uses = [self._named(scope, each) for each in names if each.partition(".")[0] in roots]
        imports = [node for node in parts if isinstance(node, ast.Import | ast.ImportFrom)]
        uses += [found for each in names for found in self._imported(scope, imports, each)] if imports else []
        if FINDS_MODULES & words:
            texts = (node.value for node in parts if isinstance(node, ast.Constant) and isinstance(node.value, str))
            uses += [found for each in texts for found in self._located(each)]
        return [*uses, (scope, WHOLE)] if FINDS_NAMES & words else uses

    def _named(self, scope: Scope, dotted: str) -> Name:
        """The definition that a dotted name means.

        Attributes after a declaration, a table or a resource are dropped.
        """
        if not isinstance(scope, str):
            own = {*scope.imported, *scope.declarations, *scope.tables, *(each.name.text for each in scope.resources)}
            prefixes = (dotted.rsplit(".", cuts)[0] for cuts in range(dotted.count(".") + 1))
            return scope, next((each for each in prefixes if each in own), dotted)
        return scope, dotted

    def _imported(self, scope: Scope, parts: Iterable[ast.AST], dotted: str) -> Iterator[Name]:
        """What a dotted name stands for, if one of these imports binds its first word."""
        root, dot, rest = dotted.partition(".")
        for node in (each for each in parts if isinstance(each, ast.Import | ast.ImportFrom)):
            start = f"{self._origin(scope, node)}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if alias.name == "*" and root != WHOLE and not root.endswith(BINDING):
                    yield from self._located(start + dotted)
                elif root in (bound_by(alias), WHOLE):
                    is_parent = isinstance(node, ast.Import) and not alias.asname and root != WHOLE
                    yield from self._located(start + (root if is_parent else alias.name) + dot + rest)

    def _origin(self, scope: Scope, node: ast.ImportFrom) -> str:
        place = self._modules.place_of(scope) if isinstance(scope, str) else None
        package = str(scope) if place and place.stem == "__init__" else str(scope).rpartition(".")[0]
        try:
            return importlib.util.resolve_name("." * node.level + (node.module or ""), package if place else None)
        except ImportError:
            return ""

    def _located(self, dotted: str) -> Iterator[Name]:
        """The user's own definition that a full name means, if any."""
        words = dotted.split(".")
        if words[0] in self._specs:
            yield self._named(self._specs[words[0]], ".".join(words[1:]) or WHOLE)
            return
        for size in range(len(words), 0, -1):
            if words[0] and self._modules.is_own(module := ".".join(words[:size])):
                yield module, ".".join(words[size:]) or WHOLE
                return

    def _read_top_level(self, scope: Scope) -> tuple[Definitions, Mapping[ast.stmt, range]]:
        if isinstance(scope, str):
            body = self._modules.tree(scope).body
            lines = {each: range(_first_line(each), (each.end_lineno or 0) + 1) for each in body}
        else:
            lines = {each.node: each.lines for each in statements_of(scope)}
        return Definitions(lines), lines

    def _find_classes(self, program: Program) -> list[tuple[Name, set[str]]]:
        """The user's classes that a spec can reach, each with the attributes that its own code makes."""
        specs = program.with_imports()
        bodies = (code.walk() for spec in specs for unit in spec.classifiers.values() for code in unit.codes)
        imported = [
            *(name for spec in specs for name in imports_of(spec)),
            *(n for b in bodies for n in imported_by(b)),
        ]
        scopes: list[Scope] = [*specs, *filter(self._modules.is_own, self._modules.reached(imported))]
        return [
            ((scope, each.name), set(_members(each)))
            for scope in scopes
            for each in self._top_level(scope)[0].statements
            if isinstance(each, ast.ClassDef)
        ]


def _assigns(statement: ast.stmt, name: str) -> bool:
    return isinstance(statement, ast.Assign) and dotted_name(statement.targets[0]) == name


def _first_line(statement: ast.stmt) -> int:
    return min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))


def _members(definition: ast.ClassDef) -> Iterator[str]:
    for node in ast.walk(definition):
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("__"):
            yield node.name
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr


def has_features(unit: Classifier | Rules) -> bool:
    """Whether it can have a model that is learned from features."""
    if isinstance(unit, Rules):
        return isinstance(unit.declaration, nodes.Inference)
    return isinstance(unit.definition, Learned)


def _with_features(program: Program, name: str) -> list[Place]:
    """The learned classifiers, the factors and the rules that this declaration can have weights for."""

    def within(place: Place) -> list[Place]:
        unit = place[0].rules.get(place[1])
        names = (*unit.invoked, *unit.classifiers) if unit else ()
        return [place[0].imported.get(each, (place[0], each)) for each in names]

    units = ((place, place[0].declarations.get(place[1])) for place in reachable([(program, name)], within))
    return [
        place for place, unit in units if unit and (unit.features if isinstance(unit, Rules) else has_features(unit))
    ]
