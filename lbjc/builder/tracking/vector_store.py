"""The vectors that builds keep, in one SQLite file for each package. Damage to it costs only time."""

from __future__ import annotations

import contextlib
import hashlib
import json
import numbers
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lbj import FeatureError
from lbj._tools import brief
from lbjc.builder.tracking import recording
from lbjc.builder.tracking.cache import VECTORS
from lbjc.builder.tracking.inputs import UNSEEN, Inputs, kind_of

_TABLES = """
    CREATE TABLE IF NOT EXISTS owners (name TEXT PRIMARY KEY, version TEXT, reads TEXT);
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, owner TEXT, checksum BLOB, vector BLOB);
"""
# Keys to a query. Old versions of SQLite take no more than 999 values.
_AT_A_TIME = 900
_SECONDS_TO_WAIT = 120


class VectorStore:
    """One classifier's. They hold while its `version` does, and all that its body was seen to read."""

    def __init__(
        self, folder: Path, name: str, version: str, inputs: Inputs, shared_reads: dict[str, str] | None
    ) -> None:
        """A body may use what another has loaded, so the reads of all bodies in one step are pooled. Without
        `shared_reads`, the version says all that matters.
        """
        self._path, self._name, self._version = folder / VECTORS, name, version
        self._inputs, self._shared = inputs, shared_reads
        self._reads: dict[str, str] | None = None

    def __call__(self, arguments: list[Any], compute: Callable[[list[Any]], list[Any]]) -> list[Any]:
        keys = [hashlib.sha256(f"{self._name} {self._spelled(each)}".encode()).digest() for each in arguments]
        found: dict[bytes, Any] = {}
        with self._opened() as database:
            found = self._looked_up(database, keys)
        if missing := {key: each for key, each in zip(keys, arguments, strict=True) if key not in found}:
            with recording.recording(self._inputs) as reads:
                new = dict(zip(missing, compute([*missing.values()]), strict=True))
            if self._shared is not None:
                # To say `stored` is to vouch for what cannot be seen, such as a call to a server.
                self._shared |= {
                    each.key: self._inputs.digest(each.key) for each in reads if kind_of(each.key) != UNSEEN
                }
            self._reads = {**(self._reads or {}), **(self._shared or {})}
            with self._opened() as database:
                self._keep(database, new)
            found |= new
        # The step depends on them even if the body did not run.
        recording.note(self._reads or ())
        return [found[key] for key in keys]

    def _spelled(self, argument: object) -> str:
        if isinstance(argument, tuple):
            return f"({','.join(map(self._spelled, argument))})"
        if isinstance(argument, str):
            return ascii(str.__str__(argument))
        if argument is None or isinstance(argument, bytes | numbers.Number):
            return ascii(argument)
        raise FeatureError(
            f"{self._name} is `stored` by the content of its argument, which must be a string, bytes, a number "
            f'or a tuple of them, not {brief(argument)}. Apply it to a part: {self._name}(x["text"]).'
        )

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection | None]:
        """A transaction; or None, if the file cannot be used."""
        database = None
        with contextlib.ExitStack() as stack:
            with self._failing_quietly():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                opened = stack.enter_context(contextlib.closing(sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT)))
                opened.executescript(_TABLES)
                database = opened
            with self._failing_quietly(), database or contextlib.nullcontext():
                yield database

    @contextlib.contextmanager
    def _failing_quietly(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError):
            pass
        except sqlite3.DatabaseError:
            with contextlib.suppress(OSError):
                self._path.unlink()

    def _present_reads(self, database: sqlite3.Connection) -> dict[str, str] | None:
        """What the vectors on disk depend on, or None if they are stale."""
        query = "SELECT reads FROM owners WHERE name = ? AND version = ?"
        for (text,) in database.execute(query, (self._name, self._version)):
            with contextlib.suppress(ValueError):
                reads: dict[str, str] = json.loads(text)
                return reads if all(self._inputs.digest(key) == each for key, each in reads.items()) else None
        return None

    def _looked_up(self, database: sqlite3.Connection | None, keys: list[bytes]) -> dict[bytes, Any]:
        if database is None or (reads := self._present_reads(database)) is None:
            return {}
        self._reads, found = {**(self._reads or {}), **reads}, {}
        for some in (keys[at : at + _AT_A_TIME] for at in range(0, len(keys), _AT_A_TIME)):
            query = f"SELECT key, checksum, vector FROM vectors WHERE key IN ({','.join('?' * len(some))})"
            for key, checksum, content in database.execute(query, some):
                if isinstance(content, bytes) and checksum == _checksum(key, content):
                    found[key] = np.frombuffer(content, "<f4").astype(np.float32) if content else None
        return found

    def _keep(self, database: sqlite3.Connection | None, new: dict[bytes, Any]) -> None:
        if database is None:
            return
        database.execute("BEGIN IMMEDIATE")
        if (reads := self._present_reads(database)) is None:
            database.execute("DELETE FROM vectors WHERE owner = ?", (self._name,))
        text = json.dumps({**(reads or {}), **(self._reads or {})})
        database.execute("REPLACE INTO owners VALUES (?, ?, ?)", (self._name, self._version, text))
        contents = ((key, b"" if each is None else each.astype("<f4").tobytes()) for key, each in new.items())
        rows = ((key, self._name, _checksum(key, content), content) for key, content in contents)
        database.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)


def _checksum(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(key + content).digest()[:8]
