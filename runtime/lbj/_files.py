"""Files that several processes share: readers see all of the old one or all of the new, and may hold on to it."""

import contextlib
import os
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

# Windows cannot replace a file while another process reads it. These are the seconds to wait between tries.
_WAITS = (0.01, 0.03, 0.1, 0.3, 1, 3) if sys.platform == "win32" else ()


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path, content) as switch:
        switch()


@contextlib.contextmanager
def staged(path: Path, content: bytes, *, modified: float | None = None) -> Iterator[Callable[[], None]]:
    """Write `content` beside `path`, and give the function that puts it in its place."""
    partial = path.with_name(f".{path.name}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if modified is not None:
            os.utime(partial, (modified, modified))
        yield lambda: replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def replace(source: Path, target: Path) -> None:
    for seconds in _WAITS:
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(seconds)
    source.replace(target)


def hold(folder: Path, holder: object) -> None:
    """Tell builds that a folder is in use, for as long as `holder` lives."""
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            weakref.finalize(holder, os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH)


def is_held(folder: Path) -> bool:
    """True also where that cannot be told, as on Windows."""
    if sys.platform == "win32":
        return folder.exists()
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            os.close(descriptor)
    except OSError:
        return folder.exists()
    return False
