"""CSV and its relatives."""

from __future__ import annotations

import csv
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from lbj._errors import DataError, brief
from lbj.data._rows import Row, Source
from lbj.data._text import PathLike, column_names, opened, without_unused

_DELIMITERS = (",", ";", "\t")
_LINES_SAMPLED = 50
_LONGEST_CELL = 2**31 - 1
_EXCEL_HINT = re.compile(r'sep=([^"\r\n])\r?\n?')
_SKIP_TITLE = "If a title is above the header, pass skip= with the number of lines to leave out."
_RENAME = "pass skip={} and columns= to name them all yourself"

_Records = Iterator[tuple[int, list[str]]]


def read_csv(
    path: PathLike,
    delimiter: str | None = None,
    columns: str | Iterable[str] | None = None,
    *,
    quotes: bool = True,
    skip: int = 0,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    errors: str = "strict",
) -> Iterator[Row]:
    """Each row of a table. Empty rows are skipped.

    The delimiter is a comma, a semicolon or a tab, whichever fits, unless it is given; `" "` stands for
    any run of spaces. `columns` names those of a file that has no header. With `quotes=False`, quotation
    marks are plain text. The first `skip` lines are left out. `decimal` is the mark for `Row.number`.
    """
    _check_options(path, delimiter, quotes, skip, decimal)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    names = None if columns is None else without_unused(column_names(columns))
    with opened(path, encoding, errors, newline="") as file:
        lines = itertools.islice(file, skip, None) if skip else file
        sample = _sample(lines)
        if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])):
            delimiter, sample[0] = delimiter or hint[1], ""
        delimiter = delimiter or _delimiter_of(path, sample, names, quotes, skip)
        is_spaced = delimiter == " " or (names is None and _is_spaced(sample, delimiter, quotes))
        reader = _reader(itertools.chain(sample, lines), delimiter, quotes, strict=True, skipinitialspace=is_spaced)
        yield from table_rows(Source(os.fspath(path), decimal), _records(path, reader, skip), names)


def table_rows(source: Source, records: _Records, names: tuple[str, ...] | None) -> Iterator[Row]:
    """A row for each record, which is a line's number and its cells. Without `names`, the first is the header."""
    return _under_header(source, records) if names is None else _without_header(source, records, names)


def check_skip(path: PathLike, skip: int) -> None:
    if not isinstance(skip, int) or skip < 0:
        raise DataError(f"skip= for {path} must be a number of lines, not {skip!r}.")


def _check_options(path: PathLike, delimiter: str | None, quotes: bool, skip: int, decimal: str | None) -> None:
    if delimiter is not None and (len(delimiter) != 1 or delimiter in "\r\n" or (quotes and delimiter == '"')):
        raise DataError(f"The delimiter for {path} must be one character that can part cells, not {delimiter!r}.")
    check_skip(path, skip)
    if decimal not in (None, ".", ","):
        raise DataError(f'decimal= for {path} must be "." or ",", not {decimal!r}.')


def _sample(lines: Iterable[str]) -> list[str]:
    """The first lines, however many blank ones are among them."""
    sample, filled = [], 0
    for line in lines:
        sample.append(line)
        filled += not line.isspace()
        if filled == _LINES_SAMPLED:
            break
    return sample


def _reader(lines: Iterable[str], delimiter: str, quotes: bool, **options: Any) -> Any:
    return csv.reader(lines, delimiter=delimiter, quotechar='"' if quotes else None, **options)


def _delimiter_of(path: PathLike, sample: list[str], names: tuple[str, ...] | None, quotes: bool, skip: int) -> str:
    """The delimiter that splits the header, and gives the most rows the header's width."""
    shapes = {delimiter: _widths(sample, delimiter, quotes, skip) for delimiter in _DELIMITERS}
    fits: dict[str, int] = {}
    for delimiter, by_line in shapes.items():
        widths = list(by_line.values())
        width = next(iter(widths), 0) if names is None else len(names)
        if width > 1 and width in widths:
            fits[delimiter] = widths.count(width)
    best = [delimiter for delimiter, rows in fits.items() if rows == max(fits.values())]
    if len(best) > 1:
        raise DataError(
            f"{path}:{min(shapes[best[0]])}: both {best[0]!r} and {best[1]!r} could be its delimiter. Pass delimiter=."
        )
    if not best and names is None:
        _refuse_title(path, shapes)
    return best[0] if best else ","


def _widths(sample: list[str], delimiter: str, quotes: bool, skip: int) -> dict[int, int]:
    """How many cells each record has, by its line. Rows that are empty under another delimiter do not count."""
    records = _records("", _reader(sample, delimiter, quotes, skipinitialspace=True), skip)
    return {line: len(cells) for line, cells in records if "".join(cells).strip(" \t,;")}


def _refuse_title(path: PathLike, shapes: dict[str, dict[int, int]]) -> None:
    """A first line of one cell heads a single column, unless a wider table follows it."""
    for delimiter, by_line in shapes.items():
        start, width = next(((line, width) for line, width in by_line.items() if width > 1), (0, 0))
        below = [other for line, other in by_line.items() if line > start]
        if below.count(width) > len(below) / 2:
            raise DataError(
                f"{path}:{min(by_line)}: this line has one cell, but line {start} has {width}, split by "
                f"{delimiter!r}. If a title is above the header, pass skip={start - 1}. "
                "If there is only one column, pass a delimiter= that is not in the file."
            )


def _is_spaced(sample: list[str], delimiter: str, quotes: bool) -> bool:
    """Whether the header has a space after the delimiter, which is then part of the delimiter."""
    header = next(filter(str.strip, sample), "")
    return f"{delimiter} " in (re.sub(r'"[^"]*"', '""', header) if quotes else header)


def _records(path: PathLike, reader: Any, skip: int) -> _Records:
    """Each record that is not empty, with the line where it starts."""
    line = first = skip + 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or any(map(str.strip, cells))):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise DataError(
            f"{path}:{line}: a quoted cell is not closed properly ({error}). "
            "If quotation marks are plain text in this file, pass quotes=False."
        ) from None


def _under_header(source: Source, records: _Records) -> Iterator[Row]:
    line, header = next(records, (0, []))
    names = [cell.strip() for cell in header]
    if repeated := _repeated(names):
        raise DataError(
            f"{source.path}:{line}: the column {brief(repeated)} is there twice. Rename one, or {_RENAME.format(line)}."
        )
    # An unnamed first column is how pandas and R write row numbers. Text in any other would be lost.
    if unnamed := [position for position, name in enumerate(names) if position and not name]:
        records = _empty_at(unnamed, source, records, line)
    # Spreadsheets pad the header with empty cells, which a row need not have.
    while names and not names[-1]:
        names.pop()
    return _rows(source, records, tuple(names), header)


def _without_header(source: Source, records: _Records, names: tuple[str, ...]) -> Iterator[Row]:
    if repeated := _repeated(names):
        raise DataError(f"{source.path}: the column {repeated!r} is there twice in columns=. Rename one.")
    first = list(itertools.islice(records, 1))
    for line, cells in first:
        named = [(name, cell) for name, cell in zip(names, cells, strict=False) if name]
        if len(named) > 1 and all(name.casefold() == cell.strip().casefold() for name, cell in named):
            raise DataError(f"{source.path}:{line}: this is a header. Leave out columns=, or pass skip={line}.")
    return _rows(source, itertools.chain(first, records), names, None)


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if name and times > 1), None)


def _empty_at(positions: list[int], source: Source, records: _Records, header_line: int) -> _Records:
    for line, cells in records:
        for position in positions:
            if position < len(cells) and cells[position].strip():
                raise DataError(
                    f"{source.path}:{line}: {brief(cells[position])} is in column {position + 1}, which has no name. "
                    f"{_SKIP_TITLE} Otherwise name the column, or {_RENAME.format(header_line)}."
                )
        yield line, cells


def _rows(source: Source, records: _Records, names: tuple[str, ...], header: list[str] | None) -> Iterator[Row]:
    width, has_unnamed = len(names), "" in names
    for line, cells in records:
        if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
            raise _ragged(source, line, cells, names)
        if cells == header and width > 1:
            raise DataError(f"{source.path}:{line}: the header is here again. Were two files joined? Remove this line.")
        row = Row(zip(names, cells, strict=False))
        if has_unnamed:
            del row[""]
        row._source, row._line = source, line  # noqa: SLF001
        yield row


def _ragged(source: Source, line: int, cells: list[str], names: tuple[str, ...]) -> DataError:
    if len(cells) > len(names):
        advice = "Quote cells that hold the delimiter."
    elif len(cells) == 1 and len(cells[0].split()) == len(names):
        advice = 'If spaces part the cells, pass delimiter=" ".'
    else:
        advice = "Every row needs a cell for each column, even if it is empty."
    return DataError(
        f"{source.path}:{line}: this row has {len(cells)} cell{'s' * (len(cells) != 1)}, {brief(cells)}, but the "
        f"columns are {brief(list(names))}. {advice} {_SKIP_TITLE}"
    )
