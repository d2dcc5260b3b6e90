"""CSV and its relatives."""

from __future__ import annotations

import csv
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from typing import Any

from lbj._errors import DataError, MissingKey, brief, did_you_mean
from lbj.data._text import PathLike, column_names, opened

_DELIMITERS = (",", ";", "\t")
_LINES_SAMPLED = 50
_LONGEST_CELL = 2**31 - 1


class MissingColumn(MissingKey, DataError):
    """A row has no such column."""


class Row(dict[str, str]):
    """A mapping of column to text. Case, and spaces around a column's name, do not matter."""

    __slots__ = ("__dict__", "__weakref__", "_line", "_path")
    _path: str
    _line: int

    def __missing__(self, column: str) -> str:
        matches = self._matches(column)
        if len(matches) == 1:
            return self[matches[0]]
        raise MissingColumn(
            f"{self._place()}there is no column {column!r}. The columns are {', '.join(map(repr, self))}."
            f"{did_you_mean(str(column), self) or ' The header must be the first line that is not empty.'}"
        )

    def __contains__(self, column: object) -> bool:
        return super().__contains__(column) or len(self._matches(column)) == 1

    def get(self, column: str, default: Any = None, /) -> Any:
        return self[column] if column in self else default  # noqa: SIM401 (this is get)

    def number(self, column: str) -> float:
        """The cell as a finite number, written with a decimal point."""
        text = self[column]
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or "_" in text:
            advice = " Write numbers with a decimal point and no commas." if "," in text else ""
            raise DataError(f"{self._place()}{brief(text)} in the column {column!r} is not a number.{advice}")
        return number

    def _matches(self, column: object) -> list[str]:
        wanted = column.strip().casefold() if isinstance(column, str) else None
        return [name for name in self if name.casefold() == wanted]

    def _place(self) -> str:
        return f"{self._path}:{self._line}: " if hasattr(self, "_path") else ""


def read_csv(
    path: PathLike,
    delimiter: str | None = None,
    columns: str | Iterable[str] | None = None,
    *,
    quotes: bool = True,
    encoding: str = "utf-8-sig",
    errors: str = "strict",
) -> Iterator[Row]:
    """Each row of a table. Empty rows are skipped.

    The delimiter is a comma, a semicolon or a tab, whichever fits, unless it is given. `columns`
    names those of a file that has no header. With `quotes=False`, quotation marks are plain text.
    """
    if delimiter is not None and len(delimiter) != 1:
        raise DataError(f"The delimiter for {path} must be one character, not {delimiter!r}.")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    names = None if columns is None else column_names(columns)
    with opened(path, encoding, errors, newline="") as file:
        sample = list(itertools.islice(file, _LINES_SAMPLED))
        delimiter = delimiter or _delimiter_of(path, sample, names, quotes)
        # A space after the delimiter is part of it if the first line is written that way.
        is_spaced = names is None and f"{delimiter} " in next(filter(str.strip, sample), "")
        reader = _reader(itertools.chain(sample, file), delimiter, quotes, strict=True, skipinitialspace=is_spaced)
        records = _records(path, reader)
        if names is None:
            line, header = next(records, (0, []))
            names = tuple(cell.strip() for cell in header)
        else:
            line = 1
        yield from _rows(os.fspath(path), records, names, line)


def _reader(lines: Iterable[str], delimiter: str, quotes: bool, **options: Any) -> Any:
    return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE, **options)


def _records(path: PathLike, reader: Any) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not empty, with the line where it starts."""
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}:{line}: a quoted cell is not closed properly ({error}). "
            "If quotation marks are plain text in this file, pass quotes=False."
        ) from None


def _rows(path: str, records: Iterable[tuple[int, list[str]]], names: tuple[str, ...], line: int) -> Iterator[Row]:
    repeated = [name for position, name in enumerate(names) if name and name in names[:position]]
    if repeated:
        raise DataError(f"{path}:{line}: the column {repeated[0]!r} is there twice. Rename one of them.")
    has_unnamed = "" in names
    for line, cells in records:
        if len(cells) != len(names) and (len(cells) < len(names) or any(cells[len(names) :])):
            raise DataError(
                f"{path}:{line}: this row has {len(cells)} cells, but the columns are {brief(list(names))}. "
                "Quote cells that hold the delimiter, and remove any title above the header."
            )
        row = Row(zip(names, cells, strict=False))
        if has_unnamed:
            del row[""]
        row._path, row._line = path, line
        yield row


def _delimiter_of(path: PathLike, sample: list[str], names: tuple[str, ...] | None, quotes: bool) -> str:
    """The delimiter that splits the header, and gives the most rows the header's width."""
    fits: dict[str, int] = {}
    for delimiter in _DELIMITERS:
        widths = [len(cells) for cells in _reader(sample, delimiter, quotes) if any(cells)]
        width = len(names) if names is not None else next(iter(widths), 0)
        if width > 1 and width in widths:
            fits[delimiter] = widths.count(width)
    best = [delimiter for delimiter, rows in fits.items() if rows == max(fits.values())]
    if len(best) > 1:
        raise DataError(f"{path}: both {best[0]!r} and {best[1]!r} could be its delimiter. Pass delimiter=.")
    return best[0] if best else ","
