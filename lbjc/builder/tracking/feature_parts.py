"""The parts of each model's features, as `lbj._packages.provenance` checks them. None quotes a value."""

from __future__ import annotations

import ast
import contextlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePath

from lbj._tools import ABSENT, WHOLE, Part, path_digest, short_digest, value_digest, variable_digest
from lbjc.analysis.program import Program
from lbjc.builder.resources import Resources
from lbjc.builder.tracking.feature_code import BINDING, INPUTS, FeatureCode, Name, Scope
from lbjc.builder.tracking.fingerprints import strings_in, texts_in
from lbjc.builder.tracking.inputs import ENTRY, FILE, FOLDER, VARIABLE, WRITTEN, digest, kind_of
from lbjc.builder.tracking.modules import Modules, words_in
from lbjc.builder.tracking.recording import Read
from lbjc.builder.workspace import Workspace

_ON_DISK = (FILE, FOLDER, ENTRY)
_DATABASE = b"SQLite format 3\0"


class FeatureParts:
    def __init__(self, workspace: Workspace, defines: Mapping[str, str]) -> None:
        self._workspace, self._inputs, self._defines = workspace, workspace.inputs, defines
        self._modules = Modules(self._inputs, ())
        self._code = FeatureCode(self._modules, workspace.encoders, lambda place: place in self._values)
        # For each param that is only data: its part, and its value.
        self._values: dict[Name, tuple[Part, object]] = {}
        # For each resource: its original path, and its path in the package, which is named by its content.
        self._resources: dict[Name, tuple[str, str]] = {}
        # What was read at import, by the spec or the module's file, and the line.
        self._reads: dict[Program | str, list[tuple[int, str]]] = {}

    def note_import(self, program: Program, reads: Collection[Read], resources: Resources) -> None:
        """Call this before any step runs, since a step may change a param's value."""
        self._resources |= {
            (program, name): (resources.originals[name], each) for name, each in resources.copies.items()
        }
        for read in reads:
            for file, line in read.holders[:1]:
                holder, line = self._workspace.spec_line(file, line) or (file, line)
                self._reads.setdefault(holder, []).append((line, read.key))
        for param in program.params:
            name = param.name.text
            value = self._workspace.value(program, name)
            if isinstance(value, PurePath) or (isinstance(value, str) and _is_location(value)):
                # An application may use another path, so only the content that is read there is checked.
                self._values[program, name] = Part(digest("a path")), value
            elif content := value_digest(value):
                may_differ = name in self._defines or not _is_literal(param.code.expression)
                part = Part(content, "param", program.package, name) if may_differ else Part(content)
                self._values[program, name] = part, value

    def of(self, program: Program, name: str, observed: Collection[str]) -> dict[str, Part]:
        """The parts of a declaration's features, by label. `observed` are the keys of what its extraction read."""
        names, parts = self._code.of(program, name), dict[str, Part]()
        for each in names:
            is_borrowed = not isinstance(each[0], str) and each[0] is not program
            suffix = f" of {_owner(each[0])}" if is_borrowed else ""
            parts |= {label + suffix: part for label, part in self._parts_of(each)}
        return parts | self._read_by(names, observed)

    def _parts_of(self, place: Name) -> Iterator[tuple[str, Part]]:
        scope, name = place[0], place[1].removesuffix(BINDING)
        content = self._code.definition(place).digest
        if isinstance(scope, str):
            text = short_digest(self._file_of(scope).read_bytes())
            label = f"the module {scope}" if name == WHOLE else f"{name} in the module {scope}"
            yield label, Part(content, "definition", scope, name, text)
        elif place in self._values:
            yield f"the param {name}", self._values[place][0]
            yield name, Part(content)
        elif place in self._resources:
            yield name, Part(digest(self._resources[place][1]))
        elif name in scope.tables:
            yield name, Part(digest(self._workspace.models[scope].get(name, b"")))
        else:
            label = "the top-level Python" if name == WHOLE else name
            if "#" in name and not name.startswith(INPUTS):
                label = f"the inline body {name}"
            yield label, Part(digest(content + self._defines[name]) if name in self._defines else content)

    def _file_of(self, scope: Scope) -> Path:
        place = self._modules.place_of(scope) if isinstance(scope, str) else self._workspace.file_of(scope)
        assert place is not None
        return place

    def _read_by(self, names: list[Name], observed: Collection[str]) -> dict[str, Part]:
        """The files and variables that these definitions read at import, and the named files that they read later."""
        definitions = {each: self._code.definition(each) for each in names}
        params = {each: self._values[each][1] for each in names if each in self._values}
        texts = set(strings_in([each for each in params.values() if not isinstance(each, Path)])).union(
            *(texts_in(each.nodes) for each in definitions.values())
        )
        at_import = {
            key
            for (scope, _), definition in definitions.items()
            for line, key in self._reads.get(str(self._file_of(scope)) if isinstance(scope, str) else scope, ())
            if any(line in lines for lines in definition.lines)
        }
        variables = texts.intersection(key.partition(":")[2] for key in at_import if kind_of(key) == VARIABLE)
        parts = {f"the environment variable {n}": Part(variable_digest(n), "variable", "", n) for n in variables}
        # Where a path may start: at a param, or beside a file that asks for its own place.
        starts = {place: Path(value).absolute() for place, value in params.items() if isinstance(value, str | Path)}
        with_file = (scope for (scope, _), each in definitions.items() if "__file__" in words_in(each.nodes))
        starts |= {(scope, "__file__"): self._file_of(scope).parent for scope in with_file}
        later = {self._inputs.key(FILE, value) for value in params.values() if isinstance(value, Path)}
        later |= {key for key in observed if kind_of(key) == FILE}
        later -= {f"{FILE}:{key.partition(':')[2]}" for key in observed if kind_of(key) == WRITTEN}
        words = (
            {word for text in texts for word in re.split(r"[/\\]", text)} | {"", ".."} if later or at_import else set()
        )
        for key in [*sorted(later - at_import), *sorted(at_import)]:
            path, kind = self._inputs.path(key), "file" if key in at_import else "later file"
            way = _way_to(path, starts, words, is_known_read=key in at_import) if kind_of(key) in _ON_DISK else None
            if way and self._is_checked(key, kind):
                parts[self._label(*way)] = Part(path_digest(path), kind, *way)
        return parts

    def _label(self, owner: str, start: str, rest: str) -> str:
        if start == "__file__":
            return f"the file {rest} beside {owner if self._modules.is_own(owner) else 'the package'}"
        return f"the file that {start} names" if rest == "." else f"the file {rest}" + f" in {start}" * bool(start)

    def _is_checked(self, key: str, kind: str) -> bool:
        path = self._inputs.path(key)
        if any(path.is_relative_to(original) for original, _ in self._resources.values()):
            return False
        if kind_of(key) == ENTRY:
            return path_digest(path) == ABSENT
        if kind_of(key) == FOLDER:
            # All sorts of files come and go in the project's own folder.
            return path != self._inputs.folder
        if not path.is_file():
            return kind == "file" and not path.name.endswith("-wal")
        # A database is there to be changed while an application runs.
        with contextlib.suppress(OSError), path.open("rb") as file:
            return file.read(len(_DATABASE)) != _DATABASE
        return False


def _way_to(
    path: Path, starts: Mapping[Name, Path], words: set[str], *, is_known_read: bool
) -> tuple[str, str, str] | None:
    """The owner and the name of what a path starts from, and the rest. None if the code's `words` do not spell it.

    If the code is known to read the file (`is_known_read`), it need spell only a part of the path.
    """

    def is_spelled(rest: PurePath) -> bool:
        names = [each for each in rest.parts if each not in ("..", rest.anchor)]
        return words.issuperset(names[:1] if is_known_read and not rest.anchor else names)

    for (scope, name), start in sorted(starts.items(), key=lambda each: -len(each[1].parts)):
        if name == "__file__" and start.anchor == path.anchor:
            rest = PurePath(os.path.relpath(path, start))
        elif path.is_relative_to(start):
            rest = path.relative_to(start)
        else:
            continue
        if is_spelled(rest) or (is_known_read and name != "__file__" and start != Path.cwd()):
            return _owner(scope), name, rest.as_posix()
    ways = [path.relative_to(Path.cwd()), path] if path.is_relative_to(Path.cwd()) else [path]
    return next((("", "", each.as_posix()) for each in reversed(ways) if is_spelled(each)), None)


def _owner(scope: Scope) -> str:
    return scope if isinstance(scope, str) else scope.package


def _is_location(text: str) -> bool:
    return len(PurePath(text).parts) > 1 and os.path.exists(text)  # noqa: PTH110 (never raises)


def _is_literal(expression: ast.expr | None) -> bool:
    return expression is not None and not any(isinstance(each, ast.Name) for each in ast.walk(expression))
