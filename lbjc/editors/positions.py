"""Between offsets in code points, and an editor's lines and columns, which count from 0."""

from __future__ import annotations

from dataclasses import dataclass

from lbjc.diagnostics.source import Source
from lbjc.editors.files import BOM, Buffer

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@dataclass(frozen=True)
class Positions:
    """Columns count the units of this encoding."""

    encoding: str = "utf-16"

    def position(self, source: Source, offset: int) -> tuple[int, int]:
        offset = min(offset, len(source.text))
        line = source.line_of(offset) - 1
        return line, self._units(_hidden(source, line) + source.lines[line][: source.column_of(offset) - 1])

    def offset(self, source: Source, line: int, column: int) -> int:
        """A place past the end of a line, or of the text, is at that end."""
        if line >= len(source.lines):
            return len(source.text)
        offset = sum(map(len, source.lines[:line])) + line
        column -= self._units(_hidden(source, line))
        for character in source.lines[line]:
            column -= self._units(character)
            if column < 0:
                break
            offset += 1
        return offset

    def _units(self, text: str) -> int:
        codec, size = _CODECS[self.encoding]
        return len(text.encode(codec, "surrogatepass")) // size


def _hidden(source: Source, line: int) -> str:
    """What the editor has at the start of a line, and the compiler does not see."""
    return BOM if line == 0 and isinstance(source, Buffer) and source.has_bom else ""
