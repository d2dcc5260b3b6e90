"""The only module that talks to Dask."""

from __future__ import annotations

import importlib.metadata
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from lbj import LbjError
from lbj._tools import Content
from lbjc.builder.workers import Future, run_packed

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 2


class Cluster:
    def __init__(self, address: str, when_empty: Callable[[], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise LbjError("--scheduler needs Dask. Install it: pip install distributed") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LbjError(f"The Dask scheduler at {address} cannot be reached: {error}") from None
        self._when_empty, self._version = when_empty, importlib.metadata.version("lbjc")
        self._sent: tuple[Content, Any] = (b"", None)

    @property
    def size(self) -> int:
        return max(self._threads(), 1)

    def _threads(self) -> int:
        try:
            return int(sum(self._client.nthreads().values()))
        except Exception:
            # The scheduler is gone, which each task finds out for itself.
            return 1

    def submit(self, packed: bytes, content: Content) -> Future:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if self._sent[0] is not content:
                # Scattered data is lost with its worker. The scheduler keeps a task's, and can hand it out again.
                self._sent = content, self._client.submit(bytes, content, pure=False)
            future = self._client.submit(_run, self._version, packed, self._sent[1], pure=False)
        return SimpleNamespace(result=lambda: self._awaited(future))

    def _awaited(self, future: Any) -> Any:
        has_told = False
        while True:
            try:
                return future.result(timeout=_PATIENCE_SECONDS)
            except TimeoutError:
                if future.done():
                    return future.result()
                if not has_told and not self._threads():
                    has_told = True
                    self._when_empty()

    def close(self) -> None:
        self._client.close()


def _run(version: str, packed: bytes, content: bytes) -> Any:
    if (own := importlib.metadata.version("lbjc")) != version:
        raise LbjError(f"it has lbjc {own}, not {version}")
    return run_packed(packed, content)
