"""Answering a build in which nothing at all has changed, without loading the compiler or the runtime."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import sys
from pathlib import Path

from lbjc.builder.events import Observer, Outcome, Request, Step
from lbjc.builder.tracking.cache import Cache
from lbjc.builder.tracking.inputs import UNSEEN, Inputs, digest, kind_of
from lbjc.builder.tracking.planning import in_words
from lbjc.diagnostics.diagnostic import Diagnostic, Severity
from lbjc.diagnostics.source import Source
from lbjc.paths import real, spec_folder
from lbjc.syntax.packages import own_folders, package_of


@functools.cache
def lbjc_identity() -> str:
    """Changes when lbjc is upgraded, or edited in place."""
    files = [
        (name, (status := Path(folder, name).stat()).st_size, status.st_mtime_ns)
        for top in own_folders()
        for folder, _, names in sorted(os.walk(top))
        for name in sorted(names)
        if not folder.endswith("__pycache__")
    ]
    return digest(repr(files))


def _request_digest(request: Request) -> str:
    installed = []
    for folder in sys.path:
        with contextlib.suppress(OSError):
            installed += sorted(
                entry.name for entry in os.scandir(folder) if entry.name.endswith((".dist-info", ".egg-info"))
            )
    asked = request.spec, sorted(request.defines.items()), request.output, Path.cwd(), os.environ.get("PYTHONPATH")
    return digest(repr([asked, sys.version, installed, lbjc_identity()]))


def _cache(request: Request) -> Cache:
    return Cache(request.spec.absolute().parent, package_of(request.spec))


def last_home(spec: Path) -> Path | None:
    """The folder in which the last build put the package, if it was told one."""
    stamp = _cache(Request(spec)).read_json("build", "stamp")
    return Path(stamp[-1]) if stamp and isinstance(stamp[-1], str) else None


def remember(request: Request, outcome: Outcome, may_replay: bool) -> None:
    warnings = [
        [each.code, str(each.span.source.path), each.span.start, each.span.end, each.message, each.hint, each.notes]
        for each in outcome.warnings
    ]
    may_replay &= not any(kind_of(key) == UNSEEN for key in outcome.inputs)
    stored = dataclasses.asdict(dataclasses.replace(outcome, warnings=[]))
    with contextlib.suppress(OSError):
        home = request.output and str(real(request.output))
        _cache(request).write_json("build", "stamp", [may_replay and _request_digest(request), stored, warnings, home])


def replay(request: Request, observer: Observer, outcome: Outcome) -> bool:
    """If the last build still holds, tell it again."""
    stamp = _cache(request).read_json("build", "stamp")
    if stamp is None or stamp[0] != _request_digest(request):
        return False
    _, stored, warnings, _ = stamp
    inputs = Inputs(spec_folder(request.spec))
    if any(inputs.digest(key) != content for key, content in {**stored["inputs"], **stored["written"]}.items()):
        return False
    vars(outcome).update(stored)
    outcome.steps = [
        Step(step["name"], step["stage"], False, in_words([]), 0, step["summary"]) for step in stored["steps"]
    ]
    for code, path, start, end, message, hint, notes in warnings:
        source = Source(Path(path), Path(path).read_text(encoding="utf-8-sig"))
        observer.warn(Diagnostic(code, Severity.WARNING, source.span(start, end), message, hint, tuple(notes)))
    for step in outcome.steps:
        observer.finished(step)
    return True
