"""Opening the package of a spec, whatever has become of the spec since."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import lbj.data
from lbj import FOLD, DataError
from lbj._tools import BY_IMPORT, Declaration, Declared, Package, core_of, objects_in
from lbjc import paths
from lbjc.analysis.loader import read_source
from lbjc.builder import output
from lbjc.builder.faults import Faults
from lbjc.builder.tracking import shortcut
from lbjc.builder.tracking.cache import Cache
from lbjc.builder.tracking.inputs import Inputs
from lbjc.builder.tracking.modules import importing_from
from lbjc.builder.tracking.planning import changes_in_words
from lbjc.codegen.module import Module
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax.packages import package_of

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Built:
    source: Source
    spec_folder: Path
    module: ModuleType
    history: output.History
    # The keys of what has changed since the build.
    changed: list[str]
    faults: Faults

    @property
    def staleness(self) -> str | None:
        return changes_in_words(self.changed)

    @property
    def declarations(self) -> dict[str, Declaration]:
        """The spec's declarations, and those that it imports by name. Inline classifiers are left out."""
        named = vars(self.module).items()
        return {name: core_of(each) for name, each in named if isinstance(each, Declared) and "#" not in each.name}

    def find(self, name: str, what: str, suits: Callable[[Any], bool]) -> Any:
        names = [each for each, declared in self.declarations.items() if suits(declared)]
        if name not in names:
            facts = {"package": self.module.__name__, "what": what, "name": name, "names": ", ".join(names) or "none"}
            raise Failure(Problem.NOT_IN_PACKAGE.at(self.source.whole_file, hint=suggestion(name, names), **facts))
        return self.declarations[name]

    def in_spec_folder(self) -> AbstractContextManager[None]:
        """Where the spec's own `from` and `testFrom` clauses are evaluated."""
        return contextlib.chdir(self.spec_folder)

    @property
    def cache(self) -> Cache:
        return Cache(self.spec_folder, self.module.__name__)

    @contextlib.contextmanager
    def with_stored_vectors(self) -> Iterator[None]:
        """Inside this context, encoders read and add to the vectors that builds have stored."""

        @functools.cache
        def store_of(package: Package, name: str, version: str | None) -> object:
            from lbjc.builder.tracking.vector_store import VectorStore

            return version and VectorStore(
                self.cache.folder, f"{name} {version}", version, Inputs(self.spec_folder), None
            )

        origin: Any = BY_IMPORT
        origin.vector_stores = store_of
        try:
            yield
        finally:
            origin.vector_stores = None

    def reported(self) -> AbstractContextManager[None]:
        """Turns what the user's code raises into a Failure."""
        return self.faults.reported(self.source.whole_file)

    def objects(self, expression: str) -> Iterator[Any]:
        """What `--from` gives. It sees the package's names, and the readers."""
        source = Source(Path("--from"), expression)
        place = source.span(0, len(expression))
        with self.faults.reported(place):
            given = _json_lines() if expression == STANDARD_INPUT else self._evaluated(place)
            yield from (each for each in given if each is not FOLD)

    def _evaluated(self, place: Span) -> Iterable[Any]:
        names = {name: getattr(lbj.data, name) for name in lbj.data.__all__} | {"Path": Path} | vars(self.module)
        if os.path.exists(place.text) and place.text not in names:  # noqa: PTH110 (never raises)
            raise Failure(Problem.BAD_FROM.at(place, reason="this is a path", example=f"read_csv({place.text!r})"))
        try:
            return objects_in(
                eval(compile(place.text.strip(), "<--from>", "eval"), names), "the command's `--from` clause"
            )
        except (SyntaxError, NameError) as error:
            if isinstance(error, NameError) and str(error.name) not in place.text:
                raise
            reason = error.msg if isinstance(error, SyntaxError) else error
            raise Failure(Problem.BAD_FROM.at(place, reason=reason, example="read_csv('new.csv')")) from None


@contextlib.contextmanager
def opened(
    spec: Path, home: Path | None, warn: Callable[[Diagnostic], None], *, has_from: bool = False
) -> Iterator[Built]:
    """Import a spec's built package. `home` is the folder that holds it, by default where the last build wrote."""
    source, name = read_source(spec), package_of(spec)
    spec_folder = paths.spec_folder(spec)
    folder = paths.real(home or shortcut.last_home(spec) or spec_folder) / name
    history = output.history_of(folder)
    if history is None or output.belongs_to_another(folder, spec):
        raise Failure(Problem.NOT_BUILT.at(source.whole_file, path=folder, spec=spec))
    inputs, faults = (
        Inputs(spec_folder),
        Faults(f"check {'what --from gives, or else ' * has_from}the spec and its data"),
    )
    changed = [key for key, content in history.inputs.items() if inputs.digest(key) != content]
    if staleness := changes_in_words(changed):
        warn(Problem.STALE_PACKAGE.at(source.whole_file, package=name, changes=staleness, spec=spec))
    with importing_from(folder.parent, spec_folder):
        with contextlib.chdir(spec_folder), faults.reported(source.whole_file), warnings.catch_warnings():
            # The command says what has changed in its own way.
            warnings.filterwarnings("ignore", module="lbj._packages.provenance")
            module = importlib.import_module(name)
        for package in list(BY_IMPORT.packages.values()):
            _register(faults, package, spec.parent)
        yield Built(source, spec_folder, module, history, changed, faults)


def _register(faults: Faults, package: Package, spec_folder: Path) -> None:
    file = package.folder / "__init__.py"
    with contextlib.suppress(Failure, OSError):
        source, text = read_source(spec_folder / package.spec), file.read_text(encoding="utf-8")
        lines = {own: line for own, line in package.spec_lines().items() if line <= len(source.lines)}
        faults.register(str(file), source, Module(text, lines))


def _json_lines() -> Iterator[Any]:
    # JSON is UTF-8, whatever the locale.
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            if line.strip():
                yield json.loads(line)
        except ValueError as error:
            raise DataError(f"Line {number:,} of standard input is not one JSON value: {error}.") from None
