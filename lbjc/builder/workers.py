"""Running tasks here, on this machine's cores, or on a Dask cluster.

Whatever fails on a worker is run again here. So errors come from the build's own process, with their way back to
the spec, and a lost worker costs only time.
"""

from __future__ import annotations

import contextlib
import functools
import io
import os
import pickle
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar

from lbj._tools import Declared, Progress, in_folder

if TYPE_CHECKING:
    from lbj._tools import Content

# The most processes that `ProcessPoolExecutor` accepts on Windows.
_MOST_ON_WINDOWS = 61

Result = TypeVar("Result")
Task: TypeAlias = "Callable[[Content, Progress], Result]"


class Future(Protocol):
    def result(self) -> Any: ...


class Pool(Protocol):
    @property
    def size(self) -> int: ...

    def submit(self, packed: bytes, content: Content) -> Future:
        """Have a worker call `run_packed`."""


def run_packed(packed: bytes, content: Content) -> Any:
    return pickle.loads(packed)(content, lambda *_: None)


def pack(task: Task[Any], own_modules: Collection[str]) -> bytes:
    """The user's own code travels with the task, since a worker cannot import it."""
    import cloudpickle

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            if isinstance(value, Declared):
                raise pickle.PicklingError(f"it calls {value.name}, which only this build has")
            return super().reducer_override(value)

    with contextlib.ExitStack() as registered, io.BytesIO() as packed:
        for module in (sys.modules[name] for name in own_modules if name in sys.modules):
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        Packer(packed).dump(task)
        return packed.getvalue()


class Job(Generic[Result]):
    """A task that has been sent to the pool, if there is one."""

    def __init__(self, task: Task[Result], content: Content, pool: Pool | None, own_modules: Collection[str]) -> None:
        self._task, self._content = task, content
        self._future: Future | None = None
        # The error that kept the pool from running the task, if any.
        self.setback: Exception | None = None
        try:
            self._future = None if pool is None else pool.submit(pack(task, own_modules), content)
        except Exception as error:
            self.setback = error

    def result(self, progress: Progress) -> Result:
        if self._future is not None:
            try:
                result: Result = self._future.result()
                return result
            except Exception as error:
                self.setback = error
        return self._task(self._content, progress)


class Cores:
    """Processes that start before any of the user's code has run, so they inherit none of its threads or state."""

    def __init__(self, size: int, folder: Path, scratch: Path | None) -> None:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        self.size = size = min(size, _MOST_ON_WINDOWS) if sys.platform == "win32" else size
        self._scratch = scratch
        others = set(multiprocessing.active_children())
        sys.stdout.flush()
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._executor = ProcessPoolExecutor(size, context, functools.partial(_start_worker, folder))
        # The executor starts its processes only at the first task, so give it an empty one.
        self._executor.submit(int)
        self._children: Callable[[], set[Any]] = lambda: set(multiprocessing.active_children()) - others

    def submit(self, packed: bytes, content: Content) -> Future:
        return self._executor.submit(_run_locally, self._scratch, packed, content)

    def close(self) -> None:
        for process in self._children():
            process.kill()
        self._executor.shutdown(cancel_futures=True)


def _run_locally(scratch: Path | None, packed: bytes, content: Content) -> Any:
    with in_folder(scratch):
        return run_packed(packed, content)


def _start_worker(folder: Path) -> None:
    import multiprocessing
    import signal
    import threading

    def end_with_the_build() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_build, daemon=True).start()


@contextlib.contextmanager
def cores(count: int, folder: Path, scratch: Path | None) -> Iterator[Cores | None]:
    with contextlib.closing(Cores(count, folder, scratch)) if count > 1 else contextlib.nullcontext() as pool:
        yield pool
