"""A sheet of an Excel workbook, read as its CSV would be."""

from __future__ import annotations

import datetime
import importlib.util
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lbj._errors import DataError, did_you_mean
from lbj.data._rows import Row, Source
from lbj.data._tables import check_skip, table_rows
from lbj.data._text import OLD_WORKBOOK, PathLike, column_names, unreadable, without_unused

# How Excel stores a control character, such as the carriage return in pasted text.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F])_")
# Excel shows 15 digits, so that 0.1 + 0.2 is 0.3.
_DIGITS = 15
_LONGEST_WHOLE = 1e21
# A workbook that asks to be calculated as it is opened. openpyxl reports that of every workbook that does not deny it.
_TO_CALCULATE = re.compile(rb"""<(?:\w+:)?(?:calcPr|sheetCalcPr)\s[^>]*fullCalcOnLoad=["'](?:1|true)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
# What openpyxl makes of a stored 0, in each kind of format.
_ZEROS = (0, datetime.time(), datetime.timedelta())

# The cells of each row, by the row's number.
_Grid = dict[int, list[str]]


class _ErrorValue(str):
    """A cell that shows an error, such as #N/A."""

    row: int
    coordinate: str


def read_excel(
    path: PathLike,
    sheet: str | int | None = None,
    *,
    columns: str | Iterable[str] | None = None,
    skip: int = 0,
    errors_as: str | None = None,
) -> Iterator[Row]:
    """Each row of a sheet in an .xlsx workbook, with its cells as text. Empty rows are skipped.

    `sheet` is a name, or a position from 0, and is needed if several sheets have cells. `columns` names those of a
    sheet that has no header. The first `skip` rows are left out. A cell that shows an error, such as #N/A, is refused,
    unless `errors_as` gives the text to read in its place.
    """
    check_skip(path, skip)
    if not isinstance(errors_as, str | None):
        raise DataError(f'errors_as= for {path} must be text, such as "", not {errors_as!r}.')
    if importlib.util.find_spec("openpyxl") is None:
        raise DataError(f"Reading {path} needs the `excel` extra. Install it: pip install openpyxl")
    names = None if columns is None else without_unused(column_names(columns))
    place, grid = _read_sheet(path, sheet, skip)
    for row in table_rows(Source(place, None, is_sheet=True), _records(place, grid, names), names):
        for column, cell in row.items():
            if isinstance(cell, _ErrorValue):
                if errors_as is None:
                    raise DataError(
                        f"{place}:{cell.row}: {cell.coordinate}, in the column {column!r}, shows the error {cell}. "
                        'Mend the cell, or pass errors_as="" to read such cells as empty.'
                    )
                row[column] = errors_as
        yield row


def _read_sheet(path: PathLike, wanted: str | int | None, skip: int) -> tuple[str, _Grid]:
    import openpyxl

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        # openpyxl warns of the features that saving would lose, and nothing is saved.
        with warnings.catch_warnings(action="ignore"):
            values = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            sheet = _chosen(path, values.worksheets, wanted)
            place, grid = f"{path}[{sheet.title}]", _grid(sheet)
            has_placeholders = _may_have_placeholders(content)
            # Streaming shows neither merged cells nor formulas, and only a blank cell or a placeholder can hide one.
            has_blanks = len(set(map(len, grid.values()))) > 1 or any("" in cells for cells in grid.values())
            if has_blanks or has_placeholders:
                whole = openpyxl.load_workbook(io.BytesIO(content), keep_links=False)[sheet.title]
                _refuse_uncalculated(place, sheet, whole, skip, has_placeholders)
                _fill_merged(grid, whole.merged_cells.ranges)
    except (DataError, MemoryError):
        raise
    # A damaged workbook can make the library raise almost any error.
    except Exception as error:
        raise DataError(f"{path} cannot be read as an .xlsx workbook. {_cause(content, error)}") from None
    return place, {number: cells for number, cells in grid.items() if number > skip}


def _cause(content: bytes, error: Exception) -> str:
    if content.startswith(OLD_WORKBOOK):
        return "It is in the older .xls format, or has a password. Save it as a plain .xlsx, or as CSV."
    if not content.startswith(b"PK"):
        return "If it is text, such as CSV, use read_csv."
    return f"It is damaged, or in another format such as .ods or .xlsb ({error}). Save it as .xlsx, or as CSV."


def _chosen(path: PathLike, sheets: list[Any], wanted: str | int | None) -> Any:
    for sheet in sheets:
        # Some programs state a wrong size, and the cells beyond it would be lost.
        sheet.reset_dimensions()
    if wanted is None:
        filled = [sheet for sheet in sheets if any(_text(cell).strip() for row in sheet.rows for cell in row)]
        if len(filled) > 1:
            titles = ", ".join(repr(sheet.title) for sheet in filled)
            raise DataError(f"{path} has several sheets with cells: {titles}. Pass sheet= to pick one.")
        return (filled or sheets)[0]
    for position, sheet in enumerate(sheets):
        if wanted in (position, sheet.title):
            return sheet
    names = [sheet.title for sheet in sheets]
    advice = did_you_mean(str(wanted), names)
    raise DataError(f"{path} has no sheet {wanted!r}. Its sheets are {', '.join(map(repr, names))}.{advice}")


def _grid(sheet: Any) -> _Grid:
    return {number: [_text(cell) for cell in row] for number, row in enumerate(sheet.rows, 1) if row}


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str() if cell.data_type == "e":
            error = _ErrorValue(value)
            error.row, error.coordinate = cell.row, cell.coordinate
            return error
        case str():
            return _ESCAPED.sub(lambda escape: chr(int(escape[1], 16)), value) if "_x" in value else value
        case bool():
            return str(value).upper()
        case int() | float() if abs(value) < _LONGEST_WHOLE and value == int(value):
            # A format of zeros keeps those that lead a postcode.
            shape = cell.number_format or ""
            return str(int(value)).zfill(0 if shape.strip("0") else len(shape))
        case float():
            return f"{value:.{_DIGITS}g}"
        case datetime.datetime() if value.time() == datetime.time() and "h" not in cell.number_format.lower():
            return value.date().isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _may_have_placeholders(content: bytes) -> bool:
    """XlsxWriter stores 0 as each formula's result, and asks whoever opens the workbook to calculate it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [name for name in archive.namelist() if name.endswith(".xml")]
        return all(any(sign.search(archive.read(name)) for name in parts) for sign in (_TO_CALCULATE, _FORMULA))


def _refuse_uncalculated(place: str, values: Any, whole: Any, skip: int, has_placeholders: bool) -> None:
    """Libraries write formulas without their results. One whose result is empty text has another type."""
    for row in values.iter_rows(min_row=skip + 1):
        for cell in row:
            is_blank = cell.value is None and cell.data_type == "n" and hasattr(cell, "row")
            is_placeholder = has_placeholders and cell.data_type != "b" and cell.value in _ZEROS
            if (is_blank or is_placeholder) and whole.cell(cell.row, cell.column).data_type == "f":
                raise DataError(
                    f"{place}:{cell.row}: the formula in {cell.coordinate} was never calculated. "
                    "Open the workbook in Excel, or recalculate it in LibreOffice with Ctrl+Shift+F9, and save it."
                )


def _fill_merged(grid: _Grid, merged: Iterable[Any]) -> None:
    """A cell that is merged down several rows, as a label often is, belongs to each of them."""
    filled = {number for number, cells in grid.items() if any(map(str.strip, cells))}
    for area in merged:
        column = area.min_col - 1
        if top := grid.get(area.min_row, [])[column : column + 1]:
            for number in filled.intersection(range(area.min_row + 1, area.max_row + 1)):
                grid[number] += [""] * (column - len(grid[number]))
                grid[number][column : column + 1] = top


def _records(place: str, grid: _Grid, names: tuple[str, ...] | None) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, all as wide as the table."""
    rows = {number: cells for number, cells in grid.items() if any(map(str.strip, cells))}
    used = {position for cells in rows.values() for position, cell in enumerate(cells) if cell.strip()}
    start, stop = 0, max(used, default=0) + 1
    if names is not None:
        # A table need not start in the first column.
        start = min(used) if used and stop > len(names) else 0
        if stop - start > len(names):
            number = next(number for number, cells in rows.items() if "".join(cells[start + len(names) :]).strip())
            raise DataError(f"{place}:{number}: this row has more cells than the {len(names)} that columns= names.")
        stop = start + len(names)
    for number, cells in rows.items():
        yield number, (cells + [""] * (stop - len(cells)))[start:stop]
