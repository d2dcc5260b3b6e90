"""The text of files: an editor's unsaved buffers, and otherwise what is on disk."""

from __future__ import annotations

import functools
import re
import tokenize
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lbjc.analysis.loader import read_source
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Source

BOM = "\ufeff"


@dataclass(frozen=True, eq=False)
class Buffer(Source):
    """Its text is what the compiler would read from the saved file."""

    version: int = 0
    has_bom: bool = False

    @classmethod
    def of(cls, path: Path, text: str, version: int = 0) -> Buffer:
        return cls(path, re.sub(r"\r\n?", "\n", text.removeprefix(BOM)), version, text.startswith(BOM))


Buffers: TypeAlias = Mapping[Path, Buffer]


def source_at(path: Path, buffers: Buffers) -> Source | None:
    """A spec or a Python module, if it can be read."""
    if path in buffers:
        return buffers[path]
    try:
        if path.suffix != ".py":
            return _shared(path, read_source(path).text)
        with tokenize.open(path) as file:
            return _shared(path, file.read())
    except (Failure, OSError, SyntaxError, UnicodeError):
        return None


@functools.lru_cache(maxsize=32)
def _shared(path: Path, text: str) -> Source:
    """The same object while the text is the same, since outlines are cached by it."""
    return Source(path, text)
