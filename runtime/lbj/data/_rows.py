"""A row of a table."""

import math
from typing import Any, NamedTuple

from lbj._errors import DataError, MissingKey, brief, did_you_mean
from lbj.data._numbers import as_typed
from lbj.data._text import brief_mapping


class MissingColumn(MissingKey, DataError):
    """A row has no such column."""


class Source(NamedTuple):
    """What all the rows of a file share. Pickled rows name this class, so it keeps its name."""

    path: str
    decimal: str | None
    is_sheet: bool = False


class Row(dict[str, str]):
    """A mapping of column to text. Case, and spaces around a column's name, do not matter."""

    __slots__ = ("__dict__", "__weakref__", "_line", "_source")
    _source: Source
    _line: int

    def __missing__(self, column: str) -> str:
        matches = self._matches(column)
        if len(matches) == 1:
            return self[matches[0]]
        advice = did_you_mean(str(column), [*map(str, self)]) or self._reading_advice()
        raise MissingColumn(
            f"{self._place()}there is no column {column!r}. The columns are {', '.join(map(brief, self))}.{advice}"
        )

    def __contains__(self, column: object) -> bool:
        return super().__contains__(column) or len(self._matches(column)) == 1

    def __repr__(self) -> str:
        return brief_mapping(self, 12)

    def get(self, column: str, default: Any = None, /) -> Any:
        return self[column] if column in self else default  # noqa: SIM401 (this is get)

    def number(self, column: str) -> float:
        """The cell as a finite number, written with a point or with the `decimal` mark given to `read_csv`."""
        text = self[column]
        # The usual case, spelled out because this runs for each cell.
        try:
            if self._source.decimal is None and math.isfinite(plain := float(text)) and "_" not in text:
                return plain
        except (ValueError, AttributeError):
            pass
        decimal = self._source.decimal if hasattr(self, "_source") else None
        if (number := as_typed(text, decimal)) is None:
            advice = ". Store it in the sheet as one" if self._is_of_sheet() else _advice(text, decimal)
            raise DataError(f"{self._place()}{brief(text)} in the column {column!r} is not a number{advice}.")
        return number

    def _matches(self, column: object) -> list[str]:
        wanted = column.casefold().split() if isinstance(column, str) else None
        return [name for name in self if isinstance(name, str) and name.casefold().split() == wanted]

    def _reading_advice(self) -> str:
        is_unsplit = len(self) == 1 and not self._is_of_sheet()
        advice = " If a title is above the header, pass skip=; if there is no header, columns=."
        return advice + " If the file has more columns, pass delimiter=." * is_unsplit

    def _is_of_sheet(self) -> bool:
        return hasattr(self, "_source") and self._source.is_sheet

    def _place(self) -> str:
        return f"{self._source.path}:{self._line}: " if hasattr(self, "_source") else ""


def _advice(text: str, decimal: str | None) -> str:
    if decimal is not None:
        return f" with decimal={decimal!r}"
    readings = [f'decimal="{mark}" to read it as {n!r}' for mark in ",." if (n := as_typed(text, mark)) is not None]
    return f". Give read_csv {', or '.join(readings)}" if readings else ""
