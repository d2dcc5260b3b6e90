"""The ingredients of a step: everything that its result depends on, each with a digest of its content.

They are found by following names from the step's own code. A label starts with its kind:
`name:` a declaration or Python name, `model:`, `package:`, or an input's key.
"""

from __future__ import annotations

import ast
import dataclasses
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import TypeAlias

from lbj._tools import imported_by
from lbjc.analysis.effects import EVERYTHING, TopStatement, statements_by_name
from lbjc.analysis.graphs import reachable
from lbjc.analysis.library import LINKAGE
from lbjc.analysis.loader import deep_recursion
from lbjc.analysis.program import Classifier, Constrained, Learned, Program, Rules, Text, Use
from lbjc.builder.tracking.encoders import Encoders
from lbjc.builder.tracking.inputs import MODULE, UNSEEN, Inputs, digest, kind_of
from lbjc.builder.tracking.modules import Modules, words_in
from lbjc.builder.tracking.named_files import NamedFiles
from lbjc.builder.tracking.recording import Read
from lbjc.builder.tracking.trees import pieces
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name

Place: TypeAlias = tuple[Program, str]

_SHORT_PARAM_LENGTH = 1000
# Stands for the line of a read that was made on another thread.
_ANY_LINE = -1
# Code that has one of these words may reach any module that its spec imports, or any name of its spec.
FINDS_MODULES = frozenset({"__import__", "import_module", "importlib.import_module", "sys.modules"})
FINDS_NAMES = frozenset({"eval", "exec", "globals", "sys.modules"})
# The standard modules that open files from compiled code. Any installed package may do so too.
_STANDARD_READERS = frozenset({"ctypes", "dbm", "shelve", "sqlite3"})
# Libraries whose purpose is to read files, which they open from compiled code.
_NATIVE_READERS = frozenset(
    {
        "cv2",
        "dbm",
        "duckdb",
        "fasttext",
        "h5py",
        "kenlm",
        "lmdb",
        "lxml",
        "polars",
        "pyarrow",
        "sentencepiece",
        "shelve",
    }
)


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


def strings_in(value: object) -> Iterator[str]:
    """The strings and the paths in a value that is only data."""
    if isinstance(value, str | PurePath):
        yield str(value)
    elif isinstance(value, list | tuple | set | frozenset | dict):
        for part in value.items() if isinstance(value, dict) else value:
            yield from strings_in(part)


def is_trained(program: Program, name: str) -> bool:
    unit = program.declarations.get(name)
    return name in program.tables or (unit is not None and bool(unit.clauses.has_data or unit.clauses.calibrate_on))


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
            learning = nodes.LearnClauses(abstain=unit.clauses.abstain[:1])
            declaration = dataclasses.replace(declaration, learning=learning, test_on=None)
        elif isinstance(declaration, nodes.Factor):
            declaration = dataclasses.replace(declaration, features=None)
        return declaration, unit.features
    definition: object = unit.definition
    if isinstance(definition, Learned):
        definition = definition.features, unit.clauses.allowed, unit.clauses.normalizer, unit.clauses.tokenizer
    if unit.clauses.defer_to is not None:
        definition = definition, unit.clauses.defer_to
    return unit.returns, unit.parameter.name.text, unit.cached, unit.cache_field, definition, unit.clauses.abstain[:1]


def _label(program: Program, name: str) -> str:
    return f"{program.package}.{name}"


@dataclasses.dataclass
class _Node:
    ingredients: dict[str, str] = dataclasses.field(default_factory=dict)
    mentions: list[Place] = dataclasses.field(default_factory=list)
    # What the code may use without naming it. These models need not be trained first, since a call would be noticed.
    possible_uses: list[Place] = dataclasses.field(default_factory=list)
    modules: list[str] = dataclasses.field(default_factory=list)
    # Its strings, any of which may name a file.
    texts: set[str] = dataclasses.field(default_factory=set)


class Fingerprints:
    @deep_recursion()
    def __init__(
        self,
        programs: Iterable[Program],
        inputs: Inputs,
        defines: Mapping[str, str],
        value: Callable[[Program, str], object],
        encoders: Encoders,
    ) -> None:
        self._programs = {program.package: program for program in programs}
        self._inputs, self._defines, self._value, self._encoders = inputs, defines, value, encoders
        self._modules = Modules(inputs, self._programs)
        self._statements = {each: statements_by_name(each, _all_reads(each)) for each in self._programs.values()}
        self._nodes: dict[Place, _Node] = {}
        # What was read while importing, by the module's key, or by the spec and its line.
        self._module_reads: dict[str, set[str]] = {}
        self._line_reads: dict[Program, list[tuple[int, str]]] = {each: [] for each in self._programs.values()}
        self._groups: dict[int, _Node] = {}
        # The node that each ingredient of code came from.
        self._by_ingredient: dict[tuple[str, str], _Node] = {}

    def note_import(
        self, program: Program, reads: Iterable[Read], spec_line: Callable[[str, int], tuple[Program, int] | None]
    ) -> None:
        for read in reads:
            if not read.holders:
                self._line_reads[program].append((_ANY_LINE, read.key))
            for file, line in read.holders:
                if place := spec_line(file, line):
                    self._line_reads[place[0]].append((place[1], read.key))
                else:
                    self._module_reads.setdefault(self._inputs.key(MODULE, file), set()).add(read.key)

    def of(
        self, program: Program, trees: Mapping[str, object], *, names: Iterable[str] = (), with_gold: bool = False
    ) -> tuple[dict[str, str], list[Place]]:
        """The ingredients of these labelled trees and names, and the trained declarations that they reach."""
        ingredients, named, places = self._gather(program, trees, names, with_gold)
        return ingredients, [each for each in places if is_trained(*each) and (each in named or each[0] is not program)]

    @deep_recursion()
    def own(self, program: Program, name: str) -> list[str]:
        """The digests of a name's own definition, without what that uses."""
        return sorted(self._node((program, name)).ingredients.values())

    def borrowed(self, program: Program, name: str) -> list[Place]:
        """The names of other specs that decide what a declaration's model is given."""
        table = program.tables.get(name)
        _, named, places = self._gather(program, {"own:expression": table and table.code}, [name], False)
        uses_others = any(owner is not program for owner, _ in named)
        return [place for place in places if uses_others and place[0] is not program]

    @deep_recursion()
    def _gather(
        self, program: Program, trees: Mapping[str, object], names: Iterable[str], with_gold: bool
    ) -> tuple[dict[str, str], set[Place], list[Place]]:
        """The ingredients, the places that are reached by name, and all the places that may matter."""
        own = [self._tree_node(program, label, tree) for label, tree in trees.items()]

        def nodes_at(place: Place) -> list[_Node]:
            return [self._node(place), self._gold_node(place)] if with_gold else [self._node(place)]

        starts = [*((program, name) for name in names), *(place for node in own for place in node.mentions)]
        named = reachable(starts, lambda place: [each for node in nodes_at(place) for each in node.mentions])
        places = reachable(
            [*named, (program, EVERYTHING), *(place for node in own for place in node.possible_uses)],
            lambda place: [each for node in nodes_at(place) for each in (*node.mentions, *node.possible_uses)],
        )
        found = [*own, *(node for place in places for node in nodes_at(place))]
        ingredients = {label: content for node in found for label, content in node.ingredients.items()}
        self._by_ingredient |= {
            each: node for node in found for each in node.ingredients.items() if kind_of(each[0]) in ("name", "own")
        }
        modules = self._modules.reached(name for node in found for name in node.modules)
        ingredients |= self._modules.ingredients(modules)
        held = reachable(ingredients, lambda key: sorted(self._module_reads.get(key, ())))
        ingredients |= {key: self._inputs.digest(key) for key in held if key not in ingredients}
        return ingredients | self._read_natively(found, modules), set(named), places

    def _read_natively(self, found: list[_Node], modules: list[str]) -> dict[str, str]:
        """An `unseen` ingredient, if the code imports a library that reads files but names no file that exists."""
        readers = sorted(_NATIVE_READERS.intersection(modules))
        if not readers or self._named_files(found, modules, ()).in_code():
            return {}
        return {(key := f"{UNSEEN}:{readers[0]}"): self._inputs.digest(key)}

    @deep_recursion()
    def named_files(self, ingredients: Mapping[str, str]) -> NamedFiles | None:
        """The files that a step with these ingredients names. None if it runs no compiled code that might read them."""
        found = [self._by_ingredient[each] for each in ingredients.items() if each in self._by_ingredient]
        modules = self._modules.reached(name for node in found for name in node.modules)
        is_compiled = _STANDARD_READERS.intersection(modules) or any(map(self._modules.may_be_compiled, modules))
        return self._named_files(found, modules, ingredients) if is_compiled else None

    @deep_recursion()
    def named_by_learner(self, program: Program, clauses: nodes.LearnClauses) -> NamedFiles:
        """The files that a learner's code names. It may train on a worker, where none of its reads is seen."""
        own = self._tree_node(program, "own:learner", (clauses.learner, clauses.settings))
        found = [own, *map(self._node, reachable(own.mentions, lambda place: self._node(place).mentions))]
        return self._named_files(found, self._modules.reached(name for node in found for name in node.modules), ())

    def _named_files(self, found: list[_Node], modules: list[str], read: Iterable[str]) -> NamedFiles:
        own = [*filter(self._modules.is_own, modules)]
        in_modules = (texts_in(ast.walk(self._modules.tree(name))) for name in own)
        texts = set[str]().union(*in_modules, *(node.texts for node in found))
        places = (self._modules.place_of(name) for name in own if "__file__" in self._modules.words(name))
        return NamedFiles(self._inputs, texts, (place.parent for place in places if place), read)

    def _node(self, place: Place) -> _Node:
        if place not in self._nodes:
            self._nodes[place] = self._named(*place)
        return self._nodes[place]

    def _gold_node(self, place: Place) -> _Node:
        """What a classifier or an inference is tested against, and by."""
        unit = place[0].declarations.get(place[1])
        tree = getattr(unit, "labeler", None), unit and unit.clauses.metric, *getattr(unit, "voters", ())
        return (
            self._tree_node(place[0], f"name:the labeler or metric of {_label(*place)}", tree) if any(tree) else _Node()
        )

    def _named(self, program: Program, name: str) -> _Node:
        label, statements = f"name:{_label(program, name)}", self._statements[program].get(name, [])
        node = _Node()
        if unit := program.declarations.get(name):
            node = self._tree_node(program, label, prediction_tree(unit))
            if isinstance(unit, Classifier) and isinstance(unit.definition, Constrained):
                node.mentions.append((program, unit.definition.inference))
            if isinstance(unit, Rules) and isinstance(unit.declaration, nodes.Inference):
                node.mentions += [(program, target.text) for target, _ in unit.declaration.normalizers if target]
        elif (value := self._plain_param(program, name)) is not None:
            return value
        elif name == EVERYTHING:
            node = self._of_every_step(program, statements)
        elif statements:
            node = self._group_node(program, label, statements)
        for resource in (each for each in program.resources if each.name.text == name):
            node.ingredients |= self._inputs.tree(program.folder / resource.path)
            node.texts.add(resource.path)
        if any(spelled.partition(".")[0] == name and each == "Embedding" for spelled, each in program.library.items()):
            node.ingredients |= dict(each.ingredient for each in self._encoders.in_code(program).values())
        if name in program.imported:
            node.mentions.append(program.imported[name])
        if "." in name:
            node.mentions.append((program, name.partition(".")[0]))
        return node

    def _plain_param(self, program: Program, name: str) -> _Node | None:
        """A param that is only data is known by its value, however that came about."""
        if all(param.name.text != name for param in program.params):
            return None
        value = self._value(program, name)
        if (text := plain_text(value, program.folder)) is None:
            return None
        # A file that a param names counts even if it is read from C, where no event shows it.
        named = self._inputs.tree(value) if isinstance(value, Path) and value.is_file() else {}
        # A long list of words is data, in which a folder's name would be a coincidence.
        texts = {each for each in strings_in(value) if "." in each or "/" in each or len(text) < _SHORT_PARAM_LENGTH}
        return _Node({f"name:{_label(program, name)}": digest(text), **named}, texts=texts)

    def _of_every_step(self, program: Program, statements: Sequence[TopStatement]) -> _Node:
        """The code that may change anything as the spec is imported."""
        node = self._group_node(program, f"name:the top-level Python of {program.source.path.name}", statements)
        node.ingredients |= self._read_on(program, range(_ANY_LINE, 0))
        node.possible_uses += [(other, EVERYTHING) for other in program.imported_specs]
        imported = self._modules.reached(imports_of(program))
        self._add_modules(program, node, list(filter(self._modules.has_effects, imported)))
        return node

    def _group_node(self, program: Program, label: str, statements: Sequence[TopStatement]) -> _Node:
        # Many names may share one group.
        if id(statements) not in self._groups or not statements:
            node = self._groups[id(statements)] = _Node()
            for statement in statements:
                self._add_statement(program, node, statement)
            dumps = [(ast.dump(each.node), self._defines.get(each.param or "")) for each in statements]
            node.ingredients[""] = digest(repr(dumps))
        shared = self._groups[id(statements)]
        ingredients = {key or label: content for key, content in shared.ingredients.items()}
        return _Node(ingredients, [*shared.mentions], [*shared.possible_uses], [*shared.modules], {*shared.texts})

    def read_by(self, program: Program, param: nodes.Param) -> dict[str, str]:
        last = program.source.line_of(param.code.span.end)
        return self._read_on(program, range(param.name.span.line, last + 1))

    def _read_on(self, program: Program, lines: range) -> dict[str, str]:
        return {key: self._inputs.digest(key) for line, key in self._line_reads[program] if line in lines}

    def _add_statement(self, program: Program, node: _Node, statement: TopStatement) -> None:
        node.mentions += [(program, name) for name in sorted(statement.mentions & program.names)]
        self._add_code(program, node, list(ast.walk(statement.node)))
        if not isinstance(statement.node, ast.Import | ast.ImportFrom):
            read = self._read_on(program, statement.lines)
            # A plain param is tracked by its value, which already reflects any unseen reads.
            is_plain = self._plain_param(program, statement.param or "") is not None
            node.ingredients |= {key: each for key, each in read.items() if not is_plain or kind_of(key) != UNSEEN}

    def _add_modules(self, program: Program, node: _Node, direct: list[str]) -> None:
        node.modules += direct
        for name in self._modules.reached(direct):
            # One of the user's modules imports a spec, and may use any of it.
            if name not in direct and name in self._programs and name in sys.modules:
                node.mentions += _all_of(self._programs[name])
            if FINDS_MODULES & self._modules.words(name):
                node.modules += imports_of(program)

    def _add_code(self, program: Program, node: _Node, parts: list[ast.AST]) -> None:
        node.texts |= texts_in(parts)
        words = words_in(parts)
        node.possible_uses += _all_of(program) if FINDS_NAMES & words else []
        node.modules += imports_of(program) if FINDS_MODULES & words else []
        # Code can reach `lbj.linkage` through a bare `import lbj`.
        node.modules += [LINKAGE] * (LINKAGE in words)
        self._add_modules(program, node, list(imported_by(parts)))
        for part in parts:
            aliases = part.names if isinstance(part, ast.Import | ast.ImportFrom) else []
            for alias in aliases:
                other = self._programs.get((part.module or "") if isinstance(part, ast.ImportFrom) else alias.name)
                if other is not None:
                    is_whole = isinstance(part, ast.Import) or alias.name == "*"
                    node.mentions += _all_of(other) if is_whole else [(other, alias.name)]

    def _tree_node(self, program: Program, label: str, tree: object) -> _Node:
        node, texts = _Node(), []
        for piece in pieces(tree):
            if isinstance(piece, Code):
                texts.append([ast.dump(statement) for statement in piece.statements])
                node.mentions += [
                    (program, name) for name in (*piece.reads, *sorted(piece.binds)) if name in program.names
                ]
                self._add_code(program, node, list(piece.walk()))
            elif isinstance(piece, Text):
                encoder = self._encoders.of(program, piece)
                node.ingredients |= [encoder.ingredient]
                texts.append([encoder.version])
            elif isinstance(piece, Use):
                texts.append([piece.name])
                node.mentions.append((program, piece.name))
            else:
                texts.append([repr(piece)])
                node.modules += [LINKAGE] * (program.library.get(piece) == "Similarity")
        node.ingredients[label] = digest(repr(texts))
        return node


def _all_of(program: Program) -> list[Place]:
    return [(program, name) for name in sorted(program.names)]


def imports_of(program: Program) -> list[str]:
    codes = [*program.imports, *(unit.code for unit in program.units if isinstance(unit, nodes.PythonBlock))]
    return list(imported_by(part for code in codes for part in code.walk()))


def texts_in(parts: Iterable[ast.AST]) -> set[str]:
    """The string literals in these nodes, except plain words used as keys, as in `row["data"]`."""
    parts = list(parts)
    keys = {
        part.slice for part in parts if isinstance(part, ast.Subscript) and "environ" not in dotted_name(part.value)
    }
    texts = ((part, part.value) for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str))
    return {text for part, text in texts if not (part in keys and text.isidentifier())}


def _all_reads(program: Program) -> Iterator[str]:
    """Every word that could be a use of a name, in a type too."""
    tuned = [code for unit in program.rules.values() for code in unit.codes if code.sets]
    for piece in pieces([*tuned, *(unit.declaration if isinstance(unit, Rules) else unit for unit in program.units)]):
        if isinstance(piece, Code):
            yield from piece.spelled
        elif isinstance(piece, Use | str):
            yield from re.findall(r"\w+", piece if isinstance(piece, str) else piece.name)
