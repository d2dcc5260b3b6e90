"""Parquet files, through PyArrow."""

from __future__ import annotations

import importlib.util
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lbj._errors import DataError, did_you_mean
from lbj.data._frames import FrameRow
from lbj.data._rows import Row, Source
from lbj.data._text import PathLike, column_names, unreadable

_ROWS_AT_A_TIME = 4096


class ParquetRow(FrameRow):
    __slots__ = ()

    def _place(self) -> str:
        return f"{self._source.path}, row {self._line:,}, counting from 0: " if hasattr(self, "_source") else ""


def read_parquet(path: PathLike, *, columns: str | list[str] | None = None) -> Iterator[Row]:
    """A row for each record, with all its columns or only these. Values keep their types, and a missing one is None."""
    if importlib.util.find_spec("pyarrow") is None:
        raise DataError(f"Reading {path} needs the `parquet` extra. Install it: pip install pyarrow")
    import pyarrow
    import pyarrow.parquet

    if Path(path).is_dir():
        raise DataError(f'{path} is a folder. Read its files with parts(read_parquet, "{path}/**/*.parquet").')
    source, number = Source(str(path), None), 0
    try:
        # Python opens it, so that a build sees which file was read.
        with Path(path).open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
            names = _checked_names(
                path, table.schema_arrow.names, None if columns is None else [*column_names(columns)]
            )
            for batch in table.iter_batches(_ROWS_AT_A_TIME, columns=names, use_threads=False):
                values = (_values(batch.column(name), pyarrow.types.is_floating) for name in names)
                for own in zip(*values, strict=True):
                    row = ParquetRow(zip(names, own, strict=True))
                    row._source, row._line, number = source, number, number + 1  # noqa: SLF001
                    yield row
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        if getattr(error, "errno", None):
            raise unreadable(path, error) from None
        raise DataError(f"{path} is no Parquet file, or is damaged: {str(error).strip().rstrip('.')}.") from None


def _checked_names(path: PathLike, present: list[str], wanted: list[str] | None) -> list[str]:
    counts = Counter(present)
    for name in present if wanted is None else wanted:
        if counts[name] != 1:
            fault = "two columns" if counts[name] else "no column"
            raise DataError(f"{path} has {fault} called {name!r}.{'' if counts[name] else did_you_mean(name, present)}")
    return present if wanted is None else wanted


def _values(column: Any, is_floating: Any) -> list[Any]:
    """Some writers store a missing number as NaN."""
    values: list[Any] = column.to_pylist()
    return (
        [None if each is None or math.isnan(each) else each for each in values] if is_floating(column.type) else values
    )
