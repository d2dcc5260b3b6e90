"""Seeing what the user's code reads: through Python's audit events, and by wrapping what raises none."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path, PurePath
from types import FrameType
from typing import Any

from lbj._tools import is_installed, record
from lbjc.builder.tracking.inputs import (
    CACHE,
    ENTRY,
    FILE,
    FOLDER,
    MODULE,
    NAMED,
    SCRATCH,
    SOURCES,
    STATUS,
    UNSEEN,
    VARIABLE,
    Inputs,
    probe,
)
from lbjc.builder.tracking.modules import MISSING_MODULE, is_library
from lbjc.syntax.packages import OWN_PACKAGES

_CHILD, _NETWORK = "a child process", "a network connection"
_UNSEEN_EVENTS = {
    **dict.fromkeys(["os.fork", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"], _CHILD),
    "_posixsubprocess.fork_exec": _CHILD,
    "_winapi.CreateProcess": _CHILD,
    "socket.connect": _NETWORK,
}
_SYSTEM = re.compile(r"/(proc/(?!self/fd/)|sys/|dev/(?!shm/|stdin|fd/))")
_IMPORTERS = ("importlib", "_frozen_importlib", "lbjc.builder.tracking.modules")
_ENVIRONMENT = ("os", "collections.abc", "_collections_abc", "posixpath", "ntpath")


@record
class Read:
    key: str
    # The top-level lines, by file, that were running. There are none on a thread that the user's code started.
    holders: tuple[tuple[str, int], ...]


class _Recording:
    def __init__(self, inputs: Inputs, boundary: FrameType, is_import: bool) -> None:
        self._inputs, self._boundary, self._is_import = inputs, boundary, is_import
        self.reads: dict[Read, None] = {}
        self._written: set[str] = set()
        self.busy = threading.local()

    def opened(self, frame: FrameType, path: str | bytes, mode: object, flags: int) -> None:
        path = os.fsdecode(path)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._may_write(path)
            self._inputs.written.add(self._inputs.key(FILE, path))
        if flags & (os.O_TRUNC | os.O_EXCL):
            self._written.add(self._inputs.key(FILE, path))
        elif _is_importing(frame) and path.endswith(".py"):
            if not is_library(path):
                # A module that appears beside this one may change what an import finds.
                self._inputs.digest(self._inputs.key(SOURCES, Path(path).parent))
            self._note_path(frame, MODULE, path)
        elif not flags & os.O_WRONLY and not (_is_importing(frame) and ".pyc" in Path(path).suffixes):
            self._note_path(frame, FILE, path)

    def listed(self, frame: FrameType, path: str | bytes | None) -> None:
        if not _is_importing(frame):
            self._note_path(frame, FOLDER, os.fsdecode(path or "."))

    def connected(self, frame: FrameType, database: str | bytes) -> None:
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        name = os.fsdecode(database)
        path = url2pathname(urlsplit(name).path) if name.startswith("file:") else name
        # While another process has it open, its latest changes may be only in the write-ahead log.
        for each in (path, f"{os.path.realpath(path)}-wal") if path not in ("", ":memory:") else ():
            self._may_write(each)
            self._note_path(frame, FILE, each)

    def globbed(self, frame: FrameType, folder: Path, pattern: str | PurePath) -> None:
        """Note the plain names after a pattern's last wildcard.

        They are only looked up, so no listing event shows them.
        """
        parts = PurePath(pattern).parts
        plain = max((index + 1 for index, part in enumerate(parts) if re.search(r"[*?\[]", part)), default=0)
        if plain < len(parts):
            for match in folder.glob("/".join(parts[:plain])) if plain else [folder]:
                self.looked_up(frame, match.joinpath(*parts[plain:]))

    def looked_up(self, frame: FrameType, path: str | bytes | Path) -> None:
        if self._is_for_user(frame):
            self._note_path(frame, ENTRY, os.fsdecode(path))

    def missed(self, frame: FrameType, module: str, folders: Collection[str] | None) -> None:
        if _is_user_frame(_caller(frame, _IMPORTERS)):
            name = module.rpartition(".")[2]
            for folder in folders or [each for each in sys.path if Path(each).is_relative_to(self._inputs.folder)]:
                for each in (name, f"{name}.py"):
                    self._note_path(frame, ENTRY, str(Path(folder, each)))

    def asked_variable(self, frame: FrameType, environment: object, name: str) -> None:
        if environment is not os.environ or not isinstance(name, str):
            return
        # A library that copies the whole environment does not depend on each variable.
        is_one = frame.f_code.co_name not in ("__iter__", "copy")
        if self._is_called_by_user(_caller(frame, _ENVIRONMENT), may_be_library=is_one):
            self._note(frame, f"{VARIABLE}:{name}")

    def asked_status(self, frame: FrameType, path: str | bytes | Path, kind: str = STATUS) -> None:
        if _is_user_frame(frame):
            self._note_path(frame, kind, os.fsdecode(path))

    def spelled(self, frame: FrameType, path: PurePath) -> None:
        caller = frame.f_back if frame.f_code.co_name == "__fspath__" and frame.f_back else frame
        is_by_user = not self._is_import and self._is_called_by_user(caller, may_be_library=True)
        if is_by_user and os.path.isfile(path):  # noqa: PTH113 (never raises)
            self._note_path(frame, NAMED, str(path))

    def _is_called_by_user(self, caller: FrameType, *, may_be_library: bool) -> bool:
        """Whether the caller is the user's code, or a library that such code has called in a step."""
        if _is_user_frame(caller):
            return True
        is_foreign = is_installed(caller.f_code.co_filename) and not _is_in(caller, OWN_PACKAGES)
        return may_be_library and is_foreign and not self._is_import and self._is_for_user(caller)

    def read_unseen(self, frame: FrameType, *arguments: object, means: str) -> None:
        if self._is_for_user(frame):
            self._note(frame, f"{UNSEEN}:{means}")

    def _may_write(self, path: str) -> None:
        if is_input(path):
            self._inputs.rewritable.extend(self._inputs.key(kind, path) for kind in (FILE, ENTRY, STATUS))

    def _note_path(self, frame: FrameType, kind: str, path: str) -> None:
        if not is_input(path) or path in self._inputs.generated:
            return
        if self._inputs.key(FILE, path) not in self._written:
            self._note(frame, self._inputs.key(kind, path))
        elif self._is_import and kind != ENTRY:
            # The import wrote this file itself, perhaps in a statement that the reader does not name. So track its
            # content.
            self._note(frame, f"{SCRATCH}:{probe(FILE, Path(path))}")

    def _note(self, frame: FrameType, key: str) -> None:
        # Taken now, so that an edit made while the step runs is noticed next time.
        self._inputs.digest(key)
        tops = (each for each in self._frames(frame) if each.f_code.co_name == "<module>" and _is_user_frame(each))
        holders = tuple((each.f_code.co_filename, each.f_lineno) for each in tops) if self._is_import else ()
        self.reads[Read(key, holders)] = None

    def _frames(self, frame: FrameType | None) -> Iterator[FrameType]:
        while frame is not None and frame is not self._boundary:
            yield frame
            frame = frame.f_back

    def _is_for_user(self, frame: FrameType) -> bool:
        """Whether the user's code led to this, other than by importing a library."""
        deciding = (each for each in self._frames(frame) if _is_user_frame(each) or each.f_code.co_name == "<module>")
        return (first := next(deciding, None)) is not None and _is_user_frame(first)


_Handler = Callable[..., None]
_EVENTS: dict[str, _Handler] = {
    "open": _Recording.opened,
    "os.listdir": _Recording.listed,
    "os.scandir": _Recording.listed,
    "pathlib.Path.glob": _Recording.globbed,
    "sqlite3.connect": _Recording.connected,
    MISSING_MODULE: _Recording.missed,
    **{event: functools.partial(_Recording.read_unseen, means=means) for event, means in _UNSEEN_EVENTS.items()},
}
_WRAPPED: list[tuple[object, str, _Handler]] = [
    *((os.path, name, _Recording.looked_up) for name in ("exists", "lexists", "isfile", "isdir")),
    *((Path, name, _Recording.looked_up) for name in ("exists", "is_file", "is_dir")),
    *((owner, name, _Recording.asked_status) for owner, name in [(os, "stat"), (Path, "stat"), (os.path, "getmtime")]),
    (os.path, "getsize", functools.partial(_Recording.asked_status, kind=FILE)),
    (PurePath, "__str__", _Recording.spelled),
    (type(os.environ), "__getitem__", _Recording.asked_variable),
]
_active: list[_Recording] = []


@contextlib.contextmanager
def recording(inputs: Inputs, *, is_import: bool = False) -> Iterator[Collection[Read]]:
    """Collect what is read inside the context. Reads have `holders` only if `is_import` is set."""
    _install()
    originals = [] if _active else [(owner, name, handler, getattr(owner, name)) for owner, name, handler in _WRAPPED]
    # Two frames up is the caller, beyond contextlib's.
    _active.append(_Recording(inputs, sys._getframe(2), is_import))
    for owner, name, handler, original in originals:
        setattr(owner, name, _wrapped(original, handler))
    try:
        yield _active[-1].reads
    finally:
        _active.pop()
        for owner, name, _, original in originals:
            setattr(owner, name, original)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Stop recording on this thread, so that lbjc's own reads do not count as the step's."""
    busy = _active[-1].busy if _active else threading.local()
    busy.now = True
    try:
        yield
    finally:
        busy.now = False


def note(keys: Iterable[str]) -> None:
    """Count these as read by the step that is running."""
    for active in _active[-1:]:
        active.reads |= dict.fromkeys(Read(key, ()) for key in keys)


@functools.cache
def _install() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if _active and event in _EVENTS:
            _dispatch(_EVENTS[event], arguments)

    sys.addaudithook(audit)


def _wrapped(original: Callable[..., Any], handler: _Handler) -> Callable[..., Any]:
    @functools.wraps(original)
    def wrapper(*arguments: Any, **named: Any) -> Any:
        if _active:
            _dispatch(handler, arguments or tuple(named.values()))
        return original(*arguments, **named)

    return wrapper


def _dispatch(handler: _Handler, arguments: tuple[Any, ...]) -> None:
    active = _active[-1]
    if getattr(active.busy, "now", False):
        return
    active.busy.now = True
    try:
        handler(active, sys._getframe(2), *arguments)
    except (TypeError, ValueError, NotImplementedError):
        pass  # A file descriptor, or a bad path, which the call itself will report.
    finally:
        active.busy.now = False


def is_input(path: str) -> bool:
    whole = Path(path).absolute()
    return not (is_library(str(whole)) or CACHE in whole.parts or _SYSTEM.match(str(whole)))


def _is_user_frame(frame: FrameType) -> bool:
    return not is_library(frame.f_code.co_filename)


def _is_importing(frame: FrameType) -> bool:
    return _is_in(frame, _IMPORTERS) and not _is_in(frame, ["importlib.resources"])


def _is_in(frame: FrameType, modules: Collection[str]) -> bool:
    name = str(frame.f_globals.get("__name__"))
    return any(name == each or name.startswith((f"{each}.", f"{each}_")) for each in modules)


def _caller(frame: FrameType, through: Collection[str]) -> FrameType:
    while frame.f_back is not None and _is_in(frame, through):
        frame = frame.f_back
    return frame
