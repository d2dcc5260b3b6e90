"""Turning an exception in a running spec into a diagnostic at the spec's line."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lbj
import lbjc
from lbj._tools import Unbuilt, culprit_of
from lbjc.codegen.module import Module
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax.packages import package_of

_OWN_FOLDERS = tuple(folder + os.sep for package in (lbj, lbjc) for folder in package.__path__)
_MOST_FRAMES = 4
_SET_IN_PARAM = re.compile(r"\s*param\s+(\w+)\s*=\s*\{\{")


class Faults:
    def __init__(self, refusal_hint: str | None = None) -> None:
        self._refusal_hint = refusal_hint
        self._modules: dict[str, tuple[Source, Module]] = {}

    def register(self, file: str, source: Source, module: Module) -> None:
        self._modules[file] = source, module

    @contextmanager
    def reported(self, fallback: Span, *, for_example: Span | None = None) -> Iterator[None]:
        """Raises Failure. The fallbacks serve when no line of a spec is in the traceback."""
        try:
            yield
        except Failure:
            raise
        except (Exception, SystemExit) as error:
            place = for_example if for_example and culprit_of(error) else fallback
            raise Failure(self.diagnose(error, place)) from error

    def diagnose(self, error: BaseException, fallback: Span) -> Diagnostic:
        places, notes = self.trace(error)
        shown = str(error) if isinstance(error, lbj.LbjError) else f"{type(error).__name__}: {error}".rstrip(": ")
        problem = Problem.REFUSED if isinstance(error, lbj.LbjError) else Problem.EXCEPTION
        hint = self._refusal_hint if problem is Problem.REFUSED else None
        if isinstance(error, RecursionError):
            hint = "if a classifier reads its own answer for a neighbour, declare it `cached`"
        elif isinstance(error, Unbuilt):
            shown, hint = (
                f"{error.name} is used before the build has made it",
                "call it from a body, not while the spec is imported",
            )
        elif isinstance(error, ModuleNotFoundError):
            hint = _import_hint(error.name or "", fallback)
        elif (
            places
            and isinstance(error, TypeError)
            and (match := _SET_IN_PARAM.match(places[-1].source.lines[places[-1].line - 1]))
        ):
            hint = f"make it a list, and write `{{{{*{match[1]}}}}}` where it is to be tuned"
        shown, *more = shown.split("\n")
        notes = [line.strip() for line in more] + notes
        return problem.at(places[-1] if places else fallback, error=shown, notes=notes, hint=hint)

    def trace(self, error: BaseException) -> tuple[list[Span], list[str]]:
        """The spec's lines in the traceback, outermost first, and notes on the rest of it."""
        places: list[Span] = []
        deeper: list[str] = []
        for frame in traceback.extract_tb(error.__traceback__):
            if place := self._place(frame):
                places.append(place)
                deeper.clear()
            elif not self._is_own(frame.filename):
                deeper.append(f"in {frame.name}, at {frame.filename}:{frame.lineno}: {frame.line}")
        callers = dict.fromkeys(f"reached from {place.source.path}:{place.line}" for place in reversed(places[:-1]))
        culprit = culprit_of(error)
        return places, [
            *deeper[-_MOST_FRAMES:],
            *list(callers)[:_MOST_FRAMES],
            *([str(culprit)] if culprit else []),
        ]

    def _is_own(self, file: str) -> bool:
        is_plumbing = file.startswith("<") or file.endswith((".pyx", "contextlib.py", "functools.py")) or "tqdm" in file
        return is_plumbing or file.startswith(_OWN_FOLDERS) or file in self._modules

    def _place(self, frame: traceback.FrameSummary) -> Span | None:
        if frame.filename not in self._modules:
            return None
        source, module = self._modules[frame.filename]
        line = module.spec_lines.get(frame.lineno or 0)
        if line is None or frame.lineno is None:
            return None
        place = source.line_span(line)
        # Where the expression that failed stands unchanged in the spec, point at just that.
        generated = module.text.split("\n")[frame.lineno - 1].encode()
        failed = generated[frame.colno : frame.end_colno].decode(errors="ignore")
        if frame.end_lineno == frame.lineno and failed and place.text.count(failed) == 1:
            start = place.start + place.text.index(failed)
            return source.span(start, start + len(failed))
        return place


def _import_hint(module: str, place: Span) -> str:
    if module.startswith("lbjc."):
        return f"the runtime is called `lbj`: write `lbj{module.removeprefix('lbjc')}`"
    # The spec's folder is the working one.
    if (spec := Path(f"{module}.lbj")).is_file():
        return f"for the spec {spec}, write `from {package_of(spec)} import ...`"
    return f"install it, or put {module}.py beside {place.source.path.name}"
