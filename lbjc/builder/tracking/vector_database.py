"""The SQLite file that holds one package's stored vectors. Damage to it costs only time."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from lbjc.builder.tracking.cache import VECTORS

Result = TypeVar("Result")

# An owner is a vector under one value of `depends`. Its `user` also names the declaration that has that clause.
_TABLES = """
    CREATE TABLE IF NOT EXISTS owners (name TEXT PRIMARY KEY, version TEXT, reads TEXT, user TEXT, lasts INTEGER);
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, owner TEXT, checksum BLOB, vector BLOB);
"""
_SECONDS_TO_WAIT = 120
# These errors do not mean that the file is damaged.
_TRANSIENT_ERRORS = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}


def transact(folder: Path, work: Callable[[sqlite3.Connection], Result]) -> Result | None:
    """What `work` gives, or None if the file cannot be used. A damaged file is replaced by an empty one."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        # Where stale vectors cannot be removed, none can be trusted.
        for _ in range(2 if os.access(folder, os.W_OK) else 0):
            try:
                connection = sqlite3.connect(folder / VECTORS, timeout=_SECONDS_TO_WAIT)
                with contextlib.closing(connection), connection:
                    connection.executescript(_TABLES)
                    return work(connection)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _TRANSIENT_ERRORS:
                    break
                # It is closed by now, as it must be on Windows.
                remove(folder)
    return None


def remove(folder: Path) -> None:
    for name in (f"{VECTORS}-journal", VECTORS):
        (folder / name).unlink(missing_ok=True)


def drop(database: sqlite3.Connection, condition: str, *values: str) -> None:
    """Remove the owners that meet a condition, with their vectors."""
    for (name,) in database.execute(f"SELECT name FROM owners WHERE {condition}", values).fetchall():
        database.execute("DELETE FROM vectors WHERE owner = ?", (name,))
        database.execute("DELETE FROM owners WHERE name = ?", (name,))


def expire(folder: Path, *, everything: bool) -> None:
    """As a build starts, drop the vectors that held only for the last one."""
    transact(folder, lambda database: drop(database, "1" if everything else "NOT lasts"))
