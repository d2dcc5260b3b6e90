"""The ingredients of a step: everything that its result depends on, each with a digest of its content.

They are found by following names from the step's own code. A label starts with its kind:
`name:` a declaration or Python name, `model:`, `package:`, or an input's key.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, TypeAlias

from lbjc.analysis.effects import EVERYTHING, TopStatement, statements_by_name
from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Classifier, Constrained, Learned, Program, Rules, Use
from lbjc.builder.inputs import MODULE, Inputs, digest
from lbjc.builder.modules import Modules, imported_by
from lbjc.builder.recording import Read
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.python import Code
from lbjc.syntax.senses import Sense

Place: TypeAlias = tuple[Program, str]


def pieces(value: Any) -> Iterator[Any]:
    """A syntax tree, flattened, without its positions, comments and annotations."""
    if isinstance(value, Code | Use | str | int | None | enum.Enum):
        yield value
    elif isinstance(value, Sense):
        yield value.is_all
    elif isinstance(value, nodes.Parameter):
        yield from (value.name.text, value.type_name)
    elif isinstance(value, formulas.Penalty) and value.is_tuned:
        # Its values belong to the grid.
        yield from ("tuned", *pieces(value.body))
    elif isinstance(value, formulas.Statement):
        yield from pieces(value.formula)
    elif dataclasses.is_dataclass(value) and not isinstance(value, Span):
        yield type(value).__name__
        yield from pieces([getattr(value, field.name) for field in dataclasses.fields(value) if field.name != "doc"])
    elif isinstance(value, list | tuple | dict):
        yield len(value)
        for part in value.values() if isinstance(value, dict) else value:
            yield from pieces(part)


def plain_text(value: object, folder: Path) -> str | None:
    """A stable spelling of a value that is only data, or None."""
    if isinstance(value, PurePath):
        return f"Path({str(value.relative_to(folder) if value.is_relative_to(folder) else value)!r})"
    if type(value) in (list, tuple, set, frozenset, dict):
        assert isinstance(value, Iterable)
        parts = [plain_text(part, folder) for part in (value.items() if isinstance(value, dict) else value)]
        texts = [part for part in parts if part is not None]
        ordered = sorted(texts) if isinstance(value, set | frozenset) else texts
        return f"{type(value).__name__}({','.join(ordered)})" if len(texts) == len(parts) else None
    return repr(value) if value is None or type(value) in (str, bytes, int, float, bool, range) else None


def is_trained(program: Program, name: str) -> bool:
    unit = program.declarations.get(name)
    return name in program.tables or (unit is not None and unit.clauses.train_on is not None)


def dependencies(inputs: Inputs, value: object) -> dict[str, str]:
    """The ingredients that the value of a `depends` clause stands for."""
    found = {"own:`depends` value": digest(plain_text(value, inputs.folder) or repr(value))}
    for each in value if isinstance(value, list | tuple | set | frozenset) else [value]:
        if isinstance(each, Path) or (isinstance(each, str) and each and os.path.exists(each)):  # noqa: PTH110 (never raises)
            found |= inputs.tree(Path(each))
    return found


def prediction_tree(unit: Classifier | Rules) -> object:
    """The part of a declaration that decides its results, given its model."""
    if isinstance(unit, Rules):
        declaration = unit.declaration
        if isinstance(declaration, nodes.Inference):
            return dataclasses.replace(declaration, learning=nodes.Clauses(), test_on=None)
        return (
            (dataclasses.replace(declaration, features=None), unit.inputs)
            if isinstance(declaration, nodes.Factor)
            else declaration
        )
    definition: object = unit.definition
    if isinstance(definition, Learned):
        definition = definition.features, unit.clauses.allowed, unit.clauses.normalizer
    return unit.returns, unit.parameter.name.text, unit.cached, unit.cache_field, definition


def _label(program: Program, name: str) -> str:
    return f"{program.package}.{name}"


@dataclasses.dataclass
class _Node:
    ingredients: dict[str, str]
    mentions: list[Place]
    modules: list[str]


class Fingerprints:
    def __init__(
        self,
        programs: Iterable[Program],
        inputs: Inputs,
        defines: Mapping[str, str],
        value: Callable[[Program, str], object],
    ) -> None:
        self._programs = {program.package: program for program in programs}
        self._inputs, self._defines, self._value = inputs, defines, value
        self._modules = Modules(inputs, self._programs)
        self._statements = {each: statements_by_name(each, _all_reads(each)) for each in self._programs.values()}
        self._nodes: dict[Place, _Node] = {}
        # What was read while importing, by the module's key, or by the spec and its line.
        self._module_reads: dict[str, set[str]] = {}
        self._line_reads: dict[Program, list[tuple[int, str]]] = {each: [] for each in self._programs.values()}

    def note_import(self, reads: Iterable[Read], spec_line: Callable[[str, int], tuple[Program, int] | None]) -> None:
        for read in reads:
            for file, line in read.holders:
                if place := spec_line(file, line):
                    self._line_reads[place[0]].append((place[1], read.key))
                else:
                    self._module_reads.setdefault(self._inputs.key(MODULE, file), set()).add(read.key)

    def of(
        self, program: Program, trees: Mapping[str, object], *, names: Iterable[str] = (), with_gold: bool = False
    ) -> tuple[dict[str, str], list[Place]]:
        """The ingredients of these labelled trees and names, and the trained declarations that they reach."""
        own = [self._tree_node(program, label, tree) for label, tree in trees.items()]

        def mentions(place: Place) -> list[Place]:
            return self._node(place).mentions + (self._gold_node(place).mentions if with_gold else [])

        places = reachable(
            [*((program, name) for name in (EVERYTHING, *names)), *(place for node in own for place in node.mentions)],
            mentions,
        )
        found = [*own, *map(self._node, places), *map(self._gold_node, places if with_gold else ())]
        ingredients = {label: content for node in found for label, content in node.ingredients.items()}
        ingredients |= self._modules.ingredients(name for node in found for name in node.modules)
        held = reachable(ingredients, lambda key: sorted(self._module_reads.get(key, ())))
        ingredients |= {key: self._inputs.digest(key) for key in held if key not in ingredients}
        return ingredients, [place for place in places if is_trained(*place)]

    def _node(self, place: Place) -> _Node:
        if place not in self._nodes:
            self._nodes[place] = self._named(*place)
        return self._nodes[place]

    def _gold_node(self, place: Place) -> _Node:
        """What a classifier is tested against, and by."""
        classifier = place[0].classifiers.get(place[1])
        if classifier is None or classifier.labeler is None:
            return _Node({}, [], [])
        metric = classifier.clauses.metric
        return self._tree_node(
            place[0], f"name:the labeler or metric of {_label(*place)}", (classifier.labeler, metric)
        )

    def _named(self, program: Program, name: str) -> _Node:
        label, statements = f"name:{_label(program, name)}", self._statements[program].get(name, [])
        node = _Node({}, [], [])
        if unit := program.declarations.get(name):
            node = self._tree_node(program, label, prediction_tree(unit))
            if isinstance(unit, Classifier) and isinstance(unit.definition, Constrained):
                node.mentions.append((program, unit.definition.inference))
            if isinstance(unit, Rules) and isinstance(unit.declaration, nodes.Inference):
                node.mentions += [(program, target.text) for target, _ in unit.declaration.normalizers if target]
        for param in (each for each in program.params if each.name.text == name):
            node = self._param(program, label, param)
        for resource in (each for each in program.resources if each.name.text == name):
            node.ingredients |= self._inputs.tree(program.folder / resource.path)
        if name in program.imported:
            node.mentions += [program.imported[name], (program.imported[name][0], EVERYTHING)]
        elif "." in name:
            node.mentions.append((program, name.partition(".")[0]))
        for statement in statements:
            self._add_statement(program, node, statement)
        if statements:
            label = f"name:an import of {program.source.path.name}" if name == EVERYTHING else label
            dumps = [ast.dump(each.node) for each in statements]
            node.ingredients[label] = digest(
                repr([node.ingredients.get(label), sorted(dumps) if name == EVERYTHING else dumps])
            )
        return node

    def _param(self, program: Program, label: str, param: nodes.Param) -> _Node:
        value = self._value(program, param.name.text)
        text = plain_text(value, program.folder)
        if text is None:
            node = self._tree_node(program, label, param.code)
            node.ingredients[label] += self._defines.get(param.name.text, "")
            node.ingredients |= self.read_by(program, param)
            return node
        # A file that a param names counts even if it is read from C, where no event shows it.
        named = self._inputs.tree(value) if isinstance(value, Path) and value.is_file() else {}
        return _Node({label: digest(text), **named}, [], [])

    def read_by(self, program: Program, param: nodes.Param) -> dict[str, str]:
        last = program.source.line_of(param.code.span.end)
        return self._read_on(program, range(param.name.span.line, last + 1))

    def _read_on(self, program: Program, lines: range) -> dict[str, str]:
        return {key: self._inputs.digest(key) for line, key in self._line_reads[program] if line in lines}

    def _add_statement(self, program: Program, node: _Node, statement: TopStatement) -> None:
        node.mentions += [(program, name) for name in sorted(statement.mentions & program.names)]
        self._add_imports(node, list(ast.walk(statement.node)))
        if not isinstance(statement.node, ast.Import | ast.ImportFrom):
            node.ingredients |= self._read_on(program, statement.lines)

    def _add_imports(self, node: _Node, parts: list[ast.AST]) -> None:
        direct = list(imported_by(parts))
        node.modules += direct
        for name in self._modules.reached(direct):
            # One of the user's modules imports a spec, and may use any of it.
            if name not in direct and name in self._programs and name in sys.modules:
                node.mentions += [
                    (self._programs[name], each) for each in (*sorted(self._programs[name].names), EVERYTHING)
                ]
        for part in parts:
            aliases = part.names if isinstance(part, ast.Import | ast.ImportFrom) else []
            for alias in aliases:
                other = self._programs.get((part.module or "") if isinstance(part, ast.ImportFrom) else alias.name)
                if other is not None:
                    is_whole = isinstance(part, ast.Import) or alias.name == "*"
                    node.mentions += [
                        (other, name) for name in (*(sorted(other.names) if is_whole else [alias.name]), EVERYTHING)
                    ]

    def _tree_node(self, program: Program, label: str, tree: object) -> _Node:
        node, texts = _Node({}, [], []), []
        for piece in pieces(tree):
            if isinstance(piece, Code):
                texts.append([ast.dump(statement) for statement in piece.statements])
                node.mentions += [(program, name) for name in piece.reads if name in program.names]
                self._add_imports(node, list(piece.walk()))
            elif isinstance(piece, Use):
                texts.append([piece.name])
                node.mentions.append((program, piece.name))
            else:
                texts.append([repr(piece)])
        node.ingredients[label] = digest(repr(texts))
        return node


def _all_reads(program: Program) -> Iterator[str]:
    """Every word that could be a use of a name, in a type too."""
    tuned = [code for unit in program.rules.values() for code in unit.codes if code.sets]
    for piece in pieces([*tuned, *(unit.declaration if isinstance(unit, Rules) else unit for unit in program.units)]):
        if isinstance(piece, Code):
            yield from piece.spelled
        elif isinstance(piece, Use | str):
            yield from re.findall(r"\w+", piece if isinstance(piece, str) else piece.name)
