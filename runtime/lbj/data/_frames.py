"""Data frames, as their rows."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

from lbj._errors import DataError, brief
from lbj._whole_numbers import LARGEST_EXACT, GappedInt
from lbj.data._rows import Row

_ROWS_AT_A_TIME = 8192


class FrameRow(Row):
    """Its values keep their types, and a missing one is None."""

    __slots__ = ()
    _line: int

    def number(self, column: str) -> float:
        value: Any = self[column]
        if isinstance(value, str):
            return super().number(column)
        if not (hasattr(value, "__float__") and math.isfinite(value)):
            raise DataError(f"{self._place()}{brief(value)} in the column {column!r} is not a number.")
        return float(value)

    def _place(self) -> str:
        return f"Row {self._line:,} of the frame, counting from 0: " if hasattr(self, "_line") else ""

    def _reading_advice(self) -> str:
        return ""


def as_objects(given: Any) -> Any:
    """The rows of a frame, or the values of a series. Anything else is left as it is."""
    # This spares most programs the import.
    if type(given) is list or not any(hasattr(type(given), name) for name in ("columns", "to_frame")):
        return given
    # By its name, or a type checker would read every frame library on the way to an application's code.
    narwhals = importlib.import_module("narwhals")
    try:
        frame = narwhals.from_native(given, pass_through=True, allow_series=True)
    except narwhals.exceptions.DuplicateError as error:
        raise DataError(f"The frame has two columns of one name. {error}") from None
    if isinstance(frame, narwhals.LazyFrame):
        raise DataError("A lazy frame has no rows yet. Give what its collect() or compute() returns, or one partition.")
    if isinstance(frame, narwhals.Series):
        return _values(frame, _is_gapped(frame))
    return _rows(frame) if isinstance(frame, narwhals.DataFrame) else given


def with_same_rows(heads: Any, scores: Any) -> tuple[Any, Any]:
    """Rows are known by identity, so a frame that stands both for the heads and in `scores` is read once."""
    objects = as_objects(heads)
    if objects is heads or not isinstance(scores, Mapping):
        return objects, scores
    objects = list(objects)
    return objects, {
        key: (objects, *given[1:]) if isinstance(given, tuple) and given and given[0] is heads else given
        for key, given in scores.items()
    }


def _rows(frame: Any) -> Iterator[FrameRow]:
    names, gapped = frame.columns, [*map(_is_gapped, frame.iter_columns())]
    for start in range(0, len(frame), _ROWS_AT_A_TIME):
        columns = map(_values, frame[start : start + _ROWS_AT_A_TIME].iter_columns(), gapped)
        for number, values in enumerate(zip(*columns, strict=True), start):
            row = FrameRow(zip(names, values, strict=True))
            row._line = number  # noqa: SLF001
            yield row


def _is_gapped(column: Any) -> bool:
    """Whether it looks like a column of ints that pandas made floats of, to hold its blank cells as NaN."""
    if not (
        column.implementation.is_pandas_like() and str(column.to_native().dtype) == "float64" and column.null_count()
    ):
        return False
    numbers = column.drop_nulls().to_numpy()
    return bool(((abs(numbers) <= LARGEST_EXACT) & (numbers == numbers.round())).all())


def _values(column: Any, is_gapped: bool) -> list[Any]:
    values: list[Any] = column.to_list()
    if is_gapped:
        return [None if math.isnan(each) else GappedInt(each) for each in values]
    if not column.null_count():
        return values
    return [None if is_missing else each for each, is_missing in zip(values, column.is_null().to_list(), strict=True)]
