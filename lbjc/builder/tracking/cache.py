"""The finished steps of one package, in `.lbjc`. Everything is checked when it is read, so damage costs only time."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lbjc.builder.tracking.inputs import CACHE, digest
from lbjc.builder.tracking.planning import Record

if TYPE_CHECKING:
    from lbj._tools import Content

VECTORS = "vectors.sqlite"
_OURS = re.compile(r"[0-9a-f]{16}\.(record|output|stamp|folds)(\.\d+\.partial)?")


class Cache:
    def __init__(self, spec_folder: Path, package: str) -> None:
        self.folder = spec_folder / CACHE / package

    def _path(self, name: str, kind: str) -> Path:
        # Names may differ only in case, or be too long for a file system.
        return self.folder / f"{digest(name)}.{kind}"

    def _write(self, path: Path, content: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def read_json(self, name: str, kind: str) -> Any:
        with contextlib.suppress(OSError, ValueError):
            checksum, _, text = self._path(name, kind).read_bytes().partition(b"\n")
            if checksum.decode() == digest(text):
                return json.loads(text)
        return None

    def write_json(self, name: str, kind: str, value: object) -> None:
        text = json.dumps(value).encode()
        self._write(self._path(name, kind), digest(text).encode() + b"\n" + text)

    def record_of(self, step: str) -> Record | None:
        with contextlib.suppress(TypeError):
            return Record(**self.read_json(step, "record"))
        return None

    def output_of(self, step: str, record: Record, *, maps: bool = False) -> Content | None:
        """A step's output, or None if it is missing or damaged. With `maps`, the file is mapped and not read."""
        from lbj._tools import Mapped

        path = self._path(step, "output")
        with contextlib.suppress(OSError):
            output: Content = Mapped.of(path) if maps and path.stat().st_size else path.read_bytes()
            return output if digest(output) == record.output else None
        return None

    def write(self, step: str, record: Record, output: Content) -> None:
        if isinstance(output, bytes):
            self._write(self._path(step, "output"), output)
        else:
            self.folder.mkdir(parents=True, exist_ok=True)
            output.rename(self._path(step, "output"))
        self.write_json(step, "record", dataclasses.asdict(record))

    def drop_output(self, step: str) -> None:
        with contextlib.suppress(OSError):
            self._path(step, "output").unlink()

    def remove_all_but(self, steps: Collection[str]) -> None:
        kept = {self._path(step, kind).name for step in steps for kind in ("record", "output", "folds")}
        with contextlib.suppress(OSError):
            for path in list(self.folder.iterdir()):
                if _OURS.fullmatch(path.name) and path.name not in kept:
                    path.unlink()
            self.folder.rmdir()
