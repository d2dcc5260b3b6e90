"""A spec's text, and places in it."""

from __future__ import annotations

import bisect
import itertools
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lbj._tools import record


@dataclass(frozen=True, eq=False)
class Source:
    path: Path  # as the user gave it, for messages
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(), which also breaks at characters that Python takes as plain text.
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(itertools.accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def line_of(self, offset: int) -> int:
        return bisect.bisect_right(self._line_starts, offset)

    def column_of(self, offset: int) -> int:
        return offset - self._line_starts[self.line_of(offset) - 1] + 1

    def span(self, start: int, end: int | None = None) -> Span:
        return Span(self, start, start + 1 if end is None else end)

    @property
    def whole_file(self) -> Span:
        """The place of a fault that belongs to no line."""
        return Span(self, 0, 0)

    def line_span(self, line: int) -> Span:
        """A line without its indentation."""
        text, start = self.lines[line - 1], self._line_starts[line - 1]
        return Span(self, start + len(text) - len(text.lstrip()), start + len(text.rstrip()))


@record
class Span:
    """Offsets count code points; lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.line_of(self.start)

    @property
    def column(self) -> int:
        return self.source.column_of(self.start)

    @property
    def inside(self) -> Span:
        """Without the brackets at its ends."""
        return Span(self.source, self.start + 1, self.end - 1)
