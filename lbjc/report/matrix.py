"""A confusion matrix as a heat map, whose cells shrink as its labels grow in number."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lbjc.inspection.wording import shortened
from lbjc.report.findings import Confusion
from lbjc.report.placement import text_width

_GRID = 880
_SMALLEST_CELL, _LARGEST_CELL = 12, 46
_LONGEST_LABEL = 30
_TITLE = 24
_SHADES = 6
# Each tooltip repeats two labels, so a crowded matrix has them only for its largest cells.
_MOST_TOOLTIPS = 700


@dataclass(frozen=True)
class Cell:
    row: int
    column: int
    count: int
    # "right", "wrong", or "mixed" for the cell where the merged labels meet; and from 1 to `_SHADES`.
    kind: str
    shade: int
    # The count, as far as it fits.
    text: str
    has_tooltip: bool


@dataclass(frozen=True)
class HeatMap:
    cell: int
    label_size: int
    count_size: float
    left: int
    top: int
    side: int
    # Whether the columns' labels are turned on end.
    is_turned: bool
    labels: Sequence[str]
    cells: Sequence[Cell]


def heat_map(confusion: Confusion) -> HeatMap:
    size = len(confusion.labels)
    cell = max(min(_GRID // max(size, 1), _LARGEST_CELL if size < 9 else 32), _SMALLEST_CELL)
    label_size, count_size = min(cell - 2, 12), min(max(cell * 0.36, 8), 13)
    labels = [_cut_in_the_middle(label) for label in confusion.labels]
    widest = math.ceil(max((text_width(label, label_size) for label in labels), default=0))
    is_turned = widest > cell - 2
    totals = Counter[int]()
    for (row, _), count in confusion.counts.items():
        totals[row] += count
    largest = {place for place, _ in Counter(confusion.counts).most_common(_MOST_TOOLTIPS)}
    cells = [
        Cell(
            row,
            column,
            count,
            "wrong" if row != column else "mixed" if confusion.merged and row == size - 1 else "right",
            # The root keeps a rare mistake apart from a frequent one, though both are small shares of their row.
            math.ceil(_SHADES * math.sqrt(count / totals[row])),
            _fitted(count, int(cell / (0.62 * count_size))),
            (row, column) in largest,
        )
        for (row, column), count in confusion.counts.items()
    ]
    left, top = _TITLE + widest + 6, _TITLE + (widest if is_turned else label_size) + 6
    return HeatMap(cell, label_size, count_size, left, top, cell * size, is_turned, labels, cells)


def _cut_in_the_middle(label: str) -> str:
    """Long labels often start alike."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else shortened(label, half) + label[-half:]


def _fitted(count: int, digits: int) -> str:
    spellings = [str(count), *([f"{round(count / 1000)}k"] if count >= 1000 else [])]
    return next((each for each in spellings if len(each) <= digits), "")
