"""Keeping the diagnostics of open specs up to date as they are edited."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from lbjc.analysis.loader import examine, read_source
from lbjc.diagnostics.diagnostic import Diagnostic, Severity
from lbjc.diagnostics.source import Source
from lbjc.editors.files import Buffer, Buffers

_log = logging.getLogger(__name__)

# In seconds: how long typing must stop before a check starts.
_PAUSE = 0.2


@dataclass(frozen=True)
class _Check:
    """The faults of one spec and of those that it imports."""

    diagnostics: list[Diagnostic]
    files: frozenset[Path]


def _check(path: Path, buffers: Buffers) -> _Check:
    files = {path}

    def read(wanted: Path) -> Source:
        files.add(wanted)
        return buffers.get(wanted) or read_source(wanted)

    try:
        _, diagnostics = examine(path, read)
    except Exception as error:
        _log.exception("Checking %s failed", path)
        # Saying nothing would pass the spec as sound.
        message, hint = f"lbjc could not check this spec: {error!r}", "the server's log has the traceback"
        diagnostics = [Diagnostic("internal-error", Severity.ERROR, buffers[path].whole_file, message, hint)]
    return _Check(diagnostics, frozenset(files))


class Checker:
    """Checks one spec at a time, off the event loop, and only its latest text."""

    def __init__(self, publish: Callable[[Path, list[Diagnostic]], None]) -> None:
        self.buffers: dict[Path, Buffer] = {}
        self._publish = publish
        self._checks: dict[Path, _Check] = {}
        self._stale: set[Path] = set()
        self._unpublished: set[Path] = set()
        self._edits = 0
        self._worker: asyncio.Task[None] | None = None

    def edit(self, buffer: Buffer) -> None:
        self.buffers[buffer.path] = buffer
        self._schedule([buffer.path, *self._readers_of(buffer.path)])

    def close(self, path: Path) -> None:
        self.buffers.pop(path, None)
        self._replace(path, None)
        self._schedule(self._readers_of(path))

    def changed_on_disk(self, path: Path) -> None:
        # A new file, or a new `package` line, changes what its neighbours' imports mean.
        self._schedule(other for other in self.buffers if other.parent == path.parent)

    def _readers_of(self, path: Path) -> list[Path]:
        return [reader for reader, check in self._checks.items() if path in check.files]

    def _schedule(self, paths: Iterable[Path]) -> None:
        self._stale.update(paths)
        self._edits += 1
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def _work(self) -> None:
        settled = None
        while self._stale:
            if settled != self._edits:
                settled = self._edits
                await asyncio.sleep(_PAUSE)
            elif (path := self._stale.pop()) in self.buffers:
                await self._refresh(path)
        # Only now does every check agree on the text of each file.
        while self._unpublished:
            path = self._unpublished.pop()
            self._publish(path, self._diagnostics_in(path))

    async def _refresh(self, path: Path) -> None:
        buffers = dict(self.buffers)
        check = await asyncio.to_thread(_check, path, buffers)
        if all(buffers.get(file) is self.buffers.get(file) for file in check.files):
            self._replace(path, check)
        else:
            self._stale.add(path)

    def _replace(self, path: Path, check: _Check | None) -> None:
        old = self._checks.pop(path, None)
        if check is not None:
            self._checks[path] = check
        self._unpublished.add(path)
        for each in filter(None, (old, check)):
            self._unpublished.update(diagnostic.span.source.path for diagnostic in each.diagnostics)

    def _diagnostics_in(self, path: Path) -> list[Diagnostic]:
        """Each once, though several open specs may import the file."""
        found = {
            (each.span.start, each.span.end, each.code, each.message): each
            for check in self._checks.values()
            for each in check.diagnostics
            if each.span.source.path == path
        }
        return [found[key] for key in sorted(found)]
