"""Seeing which files and folders the user's code opens, through Python's audit events."""

from __future__ import annotations

import dis
import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

from lbjc.builder.inputs import CACHE, FILE, FOLDER, MODULE, SOURCES, Inputs
from lbjc.builder.modules import is_library

_EVENTS = {"open": FILE, "os.listdir": FOLDER, "os.scandir": FOLDER, "sqlite3.connect": FILE}
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_IMPORTER = "lbjc.builder.workspace"
_MEMOISED = type(functools.cache(len))
_STORES = {"STORE_GLOBAL", "STORE_SUBSCR", "STORE_ATTR", "STORE_DEREF"}
_MUTATORS = {"add", "append", "extend", "setdefault", "update"}


@dataclass(frozen=True)
class Read:
    key: str
    # The lines of the user's code, by file, that may hold on to what was read.
    holders: tuple[tuple[str, int], ...]


class _Recording:
    def __init__(self, inputs: Inputs, with_holders: bool) -> None:
        self.inputs, self.with_holders = inputs, with_holders
        self.reads: list[Read] = []
        self.written: set[str] = set()
        self.busy = threading.local()


_active: list[_Recording] = []


@contextmanager
def recording(inputs: Inputs, *, with_holders: bool = False) -> Iterator[list[Read]]:
    """Finding holders inspects the stack at each read, and only an import needs them."""
    _install()
    _active.append(_Recording(inputs, with_holders))
    try:
        yield _active[-1].reads
    finally:
        _active.pop()


@functools.cache
def _install() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _active or isinstance(arguments[0], int):
        return
    active = _active[-1]
    if getattr(active.busy, "now", False):
        return
    active.busy.now = True
    try:
        _note(active, event, os.path.abspath(os.fsdecode(arguments[0] or ".")), arguments, sys._getframe(1))
    except (TypeError, ValueError):
        pass  # Not a path, which the call itself will report.
    finally:
        active.busy.now = False


def _note(active: _Recording, event: str, path: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        active.written.add(path)
    is_pipe = path.startswith(("/dev/stdin", "/dev/fd/"))
    if (
        path in active.written
        or is_library(path)
        or CACHE in Path(path).parts
        or (path.startswith(_SYSTEM) and not is_pipe)
    ):
        return
    kind = _EVENTS[event]
    if frame.f_code.co_filename.startswith("<frozen importlib") or (
        "importlib" in frame.f_code.co_filename and kind == FOLDER
    ):
        if not path.endswith(".py"):
            return
        kind = MODULE
        # A module that appears beside this one may change what an import finds.
        active.inputs.digest(active.inputs.key(SOURCES, Path(path).parent))
    key = active.inputs.key(kind, os.fsdecode(arguments[0] or "."))
    if event == "sqlite3.connect" or (event == "open" and arguments[2] & os.O_RDWR):
        active.inputs.rewritable.append(key)
    # Taken now, so that an edit made while the step runs is noticed next time.
    active.inputs.digest(key)
    frames = list(_users_frames(frame)) if active.with_holders else []
    holders = tuple((each.f_code.co_filename, each.f_lineno) for each in frames if _may_hold(each, frames))
    active.reads.append(Read(key, holders))


def _users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """From the innermost, out to the builder or to the top level of a module."""
    while frame is not None and frame.f_globals.get("__name__") != _IMPORTER:
        if not is_library(frame.f_code.co_filename):
            yield frame
            if frame.f_code.co_name == "<module>":
                return
        frame = frame.f_back


def _may_hold(frame: FrameType, stack: list[FrameType]) -> bool:
    """Whether it could hand what was read to a second caller. A plain function that stores nothing cannot."""
    code = frame.f_code
    is_plain = getattr(frame.f_globals.get(code.co_name), "__code__", None) is code or code.co_name.endswith(
        ("comp>", "expr>")
    )
    stores = any(instruction.opname in _STORES for instruction in dis.get_instructions(code))
    nearby = (value for each in stack for value in list(each.f_globals.values()) if isinstance(value, _MEMOISED))
    is_memoised = any(getattr(each.__wrapped__, "__code__", None) is code for each in nearby)
    return not is_plain or is_memoised or stores or not _MUTATORS.isdisjoint(code.co_names)
