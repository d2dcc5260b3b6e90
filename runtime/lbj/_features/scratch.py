"""Large arrays in mapped files, which the system can page out. Small ones stay in memory.

Only a build names a folder for them. An application keeps everything in memory.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._errors import LbjError

# In bytes. Below this, a file would cost more time than it saves memory.
LARGE = 1 << 25

_folder: Path | None = None


class Mapped(mmap.mmap):
    """A whole file, read-only. Another process on this machine gets its path, and not a copy."""

    path: Path
    # Removes a scratch file once nothing uses it.
    _removal: Any = None

    @classmethod
    def of(cls, path: Path, *, is_scratch: bool = False) -> Self:
        with path.open("rb") as file:
            mapped = cls(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.path = path
        mapped._removal = weakref.finalize(mapped, _remove, path) if is_scratch else None
        return mapped

    def rename(self, path: Path) -> None:
        self.path = self.path.replace(path)

    def __reduce__(self) -> tuple[Any, ...]:
        # The build removes what is left in the folder when it ends.
        if self._removal is not None:
            self._removal.detach()
        return Mapped.of, (self.path,)


# What `bundles.pack` gives.
Content: TypeAlias = bytes | Mapped


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


@contextlib.contextmanager
def in_folder(folder: Path | None) -> Iterator[None]:
    """Within this context, large arrays go to the folder, which is made when it is first needed."""
    global _folder
    before, _folder = _folder, folder
    try:
        yield
    finally:
        _folder = before


def is_large(size: int) -> bool:
    return size >= LARGE and _folder is not None


@contextlib.contextmanager
def _in_the_folder() -> Iterator[Path]:
    assert _folder is not None
    try:
        _folder.mkdir(parents=True, exist_ok=True)
        yield _folder
    except OSError as error:
        raise LbjError(
            f"The examples are too large for memory, and cannot be written to {_folder}: {error.strerror or error}. "
            "Make room on that disk."
        ) from None


def empty(count: int, dtype: Any) -> NDArray[Any]:
    size = count * np.dtype(dtype).itemsize
    if not is_large(size):
        return np.empty(count, dtype)
    with _in_the_folder() as folder, tempfile.TemporaryFile(dir=folder) as file:
        # The room is taken now. A write to a mapped page that the disk cannot hold would kill the process.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.writelines(bytes(min(LARGE, size - start)) for start in range(0, size, LARGE))
            file.flush()
        return np.frombuffer(mmap.mmap(file.fileno(), size), dtype)


def counting(count: int) -> NDArray[np.int64]:
    """Like `np.arange`."""
    numbers = empty(count, np.int64)
    numbers[:1], numbers[1:] = 0, 1
    return numbers.cumsum(out=numbers)


def concatenated(arrays: list[NDArray[Any]], dtype: Any) -> NDArray[Any]:
    return np.concatenate([np.zeros(0, dtype), *arrays], out=empty(sum(map(len, arrays)), dtype))


def joined(pieces: list[Any]) -> Content:
    """Like `b"".join`, for flat buffers."""
    if not is_large(sum(memoryview(each).nbytes for each in pieces)):
        return b"".join(pieces)
    with _in_the_folder() as folder:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.writelines(pieces)
        return Mapped.of(Path(file.name), is_scratch=True)


class Spool:
    """An array that grows at its end, on disk."""

    def __init__(self) -> None:
        with _in_the_folder() as folder:
            self._file: IO[bytes] = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def extend(self, pieces: Iterable[Any]) -> None:
        with _in_the_folder():
            self._file.writelines(pieces)
            self._file.flush()

    def array(self, dtype: Any) -> NDArray[Any]:
        """The whole array. This closes the file, so call it once, at the end."""
        with _in_the_folder(), self._file as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0) if file.tell() else b"", dtype)
