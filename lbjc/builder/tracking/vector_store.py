"""The vectors that builds keep, and when they still hold."""

from __future__ import annotations

import contextlib
import hashlib
import json
import numbers
import sqlite3
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lbj import FeatureError
from lbj._tools import Mode, brief, record
from lbjc.builder.tracking import recording
from lbjc.builder.tracking.inputs import UNSEEN, Inputs, digest, kind_of
from lbjc.builder.tracking.named_files import NamedFiles, as_observed, without_names
from lbjc.builder.tracking.vector_database import drop, transact

# How many keys one query looks up. Old versions of SQLite take no more than 999 values.
_AT_A_TIME = 900


@record
class Body:
    """What decides the results of a vector that the spec defines, beside its code."""

    # The declaration whose step is running, and the ingredients of its `depends` clause.
    user: str
    depends: Mapping[str, str]
    # A body may use what another has loaded, so the reads of all bodies in one step are pooled here.
    reads: dict[str, str]
    named: NamedFiles | None
    # Whether the body uses a library whose reads lbjc cannot see.
    is_unseen: bool


class VectorStore:
    """One classifier's stored vectors. They are valid until its `version`, or anything that its body read, changes.

    After a read that cannot be seen they hold for this build only, unless `depends` says what they depend on.
    """

    def __init__(self, folder: Path, name: str, version: str, inputs: Inputs, body: Body | None) -> None:
        """Without a `body`, the version says all that matters."""
        self._folder, self._name, self._version, self._inputs, self._body = folder, name, version, inputs, body
        self._owner = f"{name} {digest(repr(sorted(body.depends.items())))}" if body and body.depends else name
        self._reads: dict[str, str] = {}
        self._has_run = False

    def __call__(
        self, arguments: list[Any], compute: Callable[[list[Any]], list[Any]], mode: Mode | None = None
    ) -> list[Any]:
        """Each argument's vector, stored or computed.

        `mode` is the one that `compute` runs in. If the body asks for the mode, its results are stored for that mode
        only.
        """
        spelled = [*map(self._spelled, arguments)]
        learner: Any = mode and mode.training
        in_mode = "predicting" if learner is None else f"training {learner.name}"
        found = transact(self._folder, lambda database: self._found(database, spelled, mode, in_mode)) or {}
        if missing := {text: each for text, each in zip(spelled, arguments, strict=True) if text not in found}:
            with recording.recording(self._inputs) as reads:
                new = dict(zip(missing, compute([*missing.values()]), strict=True))
            self._note([each.key for each in reads])
            keyed = {self._key(text, in_mode if mode and mode.was_asked else ""): each for text, each in new.items()}
            transact(self._folder, lambda database: self._keep(database, keyed))
            found |= new
        # The step depends on the body's reads even if every vector was already stored.
        recording.note(self._reads)
        return [found[text] for text in spelled]

    def _note(self, keys: list[str]) -> None:
        if (body := self._body) is None:
            return
        new = [key for key in keys if key not in body.reads or not self._has_run]
        body.reads.update({key: self._inputs.digest(key) for key in without_names(new)})
        if body.named is not None:
            with recording.paused():
                named = [*([] if self._has_run else body.named.in_code()), *body.named.as_it_ran(new)]
                body.reads.update(as_observed(self._inputs, named))
        self._reads |= body.reads
        self._has_run = True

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

    def _key(self, spelled: str, mode: str) -> bytes:
        return hashlib.sha256(f"{self._owner}\n{mode}\n{spelled}".encode()).digest()

    def _found(
        self, database: sqlite3.Connection, spelled: list[str], mode: Mode | None, in_mode: str
    ) -> dict[str, Any]:
        if (reads := self._present_reads(database)) is None:
            return {}
        self._reads |= reads
        found = _looked_up(database, {self._key(each, ""): each for each in spelled})
        rest = {self._key(each, in_mode): each for each in spelled if each not in found}
        if mode is not None and (own := _looked_up(database, rest)):
            found |= own
            mode.was_asked = True
        return found

    def _present_reads(self, database: sqlite3.Connection) -> dict[str, str] | None:
        """What the vectors on disk depend on, or None if they are stale."""
        query = "SELECT reads FROM owners WHERE name = ? AND version = ?"
        for (text,) in database.execute(query, (self._owner, self._version)).fetchall():
            with contextlib.suppress(ValueError, TypeError), recording.paused():
                reads: dict[str, str] = dict(json.loads(text))
                return reads if all(self._inputs.digest(key) == each for key, each in reads.items()) else None
        return None

    def _keep(self, database: sqlite3.Connection, new: dict[bytes, Any]) -> None:
        body = self._body
        user = f"{self._name} {body.user}" if body and body.depends else self._name
        database.execute("BEGIN IMMEDIATE")
        if (reads := self._present_reads(database)) is None:
            # This also drops the vectors that an earlier value of its `depends` gave.
            drop(database, "user = ?", user)
            database.execute("DELETE FROM vectors WHERE owner = ?", (self._owner,))
        reads = (reads or {}) | self._reads
        is_unseen = body is not None and (body.is_unseen or any(kind_of(key) == UNSEEN for key in reads))
        lasts = not is_unseen or bool(body and body.depends)
        row = self._owner, self._version, json.dumps(reads), user, lasts
        database.execute("REPLACE INTO owners VALUES (?, ?, ?, ?, ?)", row)
        contents = ((key, b"" if each is None else each.astype("<f4").tobytes()) for key, each in new.items())
        rows = ((key, self._owner, _checksum(key, content), content) for key, content in contents)
        database.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)


def _looked_up(database: sqlite3.Connection, texts: dict[bytes, str]) -> dict[str, Any]:
    """The stored vectors for these keys, by each key's text. Missing and damaged ones are left out."""
    keys, found = [*texts], {}
    for some in (keys[at : at + _AT_A_TIME] for at in range(0, len(keys), _AT_A_TIME)):
        query = f"SELECT key, checksum, vector FROM vectors WHERE key IN ({','.join('?' * len(some))})"
        for key, checksum, content in database.execute(query, some).fetchall():
            if key in texts and isinstance(content, bytes) and checksum == _checksum(key, content):
                found[texts[key]] = np.frombuffer(content, "<f4").astype(np.float32) if content else None
    return found


def _checksum(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(key + content).digest()[:8]
