"""Reading a spec and the specs that it imports."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lbjc.analysis.analyse import analyse
from lbjc.analysis.program import Program
from lbjc.analysis.scope import imported_modules
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Diagnostic, Failure, has_errors, in_file_order
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax.packages import package_of
from lbjc.syntax.parser import check_size, parse

# textX takes about a dozen frames for each level of brackets.
_RECURSION_LIMIT = 4_000


def read_source(path: Path) -> Source:
    nothing = Source(path, "")
    try:
        most = check_size(nothing)
        with path.open(encoding="utf-8-sig") as file:
            # A size to read is allocated at once, so it is given only for a file that may be too large.
            source = Source(path, file.read(most + 1 if path.stat().st_size > most else -1))
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        near = [] if os.path.isfile(path) else [str(each) for each in sorted(path.parent.glob("*.lbj"))]  # noqa: PTH113 (never raises)
        hint = suggestion(str(path), near) or (f"give a spec, such as {near[0]}" if near else None)
        raise Failure(Problem.UNREADABLE_SPEC.at(nothing.whole_file, reason=reason, hint=hint)) from None
    check_size(source)
    return source


def examine(path: Path, read: Callable[[Path], Source] = read_source) -> tuple[Program | None, list[Diagnostic]]:
    """As much of the program as could be made out, and all its faults. No user code runs."""
    loader = _Loader(read)
    with deep_recursion():
        return loader.load(path), in_file_order(loader.diagnostics)


def load(path: Path, read: Callable[[Path], Source] = read_source) -> tuple[Program, list[Diagnostic]]:
    """The program and its warnings. If it has errors, Failure holds them all."""
    program, diagnostics = examine(path, read)
    if program is None or has_errors(diagnostics):
        raise Failure(*diagnostics)
    return program, diagnostics


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for the deepest syntax that a spec may have."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)


class _Loader:
    def __init__(self, read: Callable[[Path], Source]) -> None:
        self._read = read
        self.diagnostics: list[Diagnostic] = []
        self._loaded: dict[Path, Program | None] = {}
        self._loading: list[Path] = []
        self._neighbours: dict[str, Path] | None = None

    def load(self, path: Path) -> Program | None:
        if path not in self._loaded:
            self._loading.append(path)
            try:
                self._loaded[path] = self._analysed(path)
            except Failure as failure:
                self.diagnostics += failure.diagnostics
                self._loaded[path] = None
            self._loading.pop()
        return self._loaded[path]

    def _analysed(self, path: Path) -> Program:
        spec, diagnostics = parse(self._read(path))
        self.diagnostics += diagnostics
        specs = {
            module: self._imported(other, span)
            for module, span in imported_modules(spec)
            if (other := self._specs_beside(path).get(module)) is not None
        }
        return analyse(spec, specs, self.diagnostics.append)

    def _imported(self, path: Path, place: Span) -> Program | None:
        if path not in self._loading:
            return self.load(path)
        cycle = [*self._loading[self._loading.index(path) :], path]
        self.diagnostics.append(Problem.IMPORT_CYCLE.at(place, cycle=" -> ".join(each.name for each in cycle)))
        return None

    def _specs_beside(self, path: Path) -> dict[str, Path]:
        """The specs of this folder, by the packages that they generate."""
        if self._neighbours is None:
            self._neighbours = {package_of(other): other for other in sorted(path.parent.glob("*.lbj"))}
        return self._neighbours
