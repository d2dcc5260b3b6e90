"""An integer linear program, with its way back to an assignment."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules
from lbj._records import record
from lbj._solving import patience
from lbj._solving.ilp import rows as row_loops
from lbj._solving.ilp import translation

# For some choices, the cost of each combination of their values.
CostTables: TypeAlias = "Mapping[tuple[int, ...], NDArray[np.float64]]"

# In place of a choice: the column is for a miss or for a combination of values, and need not be made whole.
REAL = -2
_FEASIBILITY = 1e-6


@record
class LinearProgram:
    """Minimise `offset + costs.x` over columns from 0 to 1, where each row is at least, or exactly, its `lower`."""

    offset: float
    costs: NDArray[np.float64]
    # What a column being 1 means. The choice is -1 for a column that stands for a formula, or else REAL.
    choices: NDArray[np.int32]
    values: NDArray[np.int32]
    bounds: NDArray[np.int32]
    columns: NDArray[np.int32]
    coefficients: NDArray[np.float64]
    lower: NDArray[np.float64]
    is_equation: NDArray[np.bool_]
    # Whether it has rows of arithmetic, which HiGHS meets only to within its tolerance.
    has_weights: bool
    # The columns of each global constraint's candidates, by its literal. It has none of their rows.
    globals: dict[int, NDArray[np.int32]]

    @staticmethod
    def of(
        formulas: Formulas,
        rules: Rules,
        *,
        scored: bool = True,
        choices: Iterable[int] = (),
        most: float = math.inf,
        lemmas: dict[int, dict[int, float]] | None = None,
    ) -> LinearProgram:
        """The arguments are those of `translation.translate`."""
        offset, columns, rows, entries, has_weights, candidates = translation.translate(
            formulas, rules, scored, choices, most, lemmas or {}
        )
        return LinearProgram(
            offset=offset,
            costs=columns["cost"].copy(),
            choices=columns["choice"].copy(),
            values=columns["value"].copy(),
            bounds=np.concatenate([np.zeros(1, np.int32), rows["end"]]),
            columns=entries["column"].astype(np.int32),
            coefficients=entries["coefficient"].copy(),
            lower=rows["lower"].copy(),
            is_equation=rows["is_equation"] != 0,
            has_weights=has_weights,
            globals=candidates,
        )

    def with_tables(self, formulas: Formulas, tables: CostTables, deadline: float) -> LinearProgram:
        """With a column for each possible combination. Those that have a value add up to that value's column."""
        sizes = formulas.sizes()
        own = {
            each: column for column, each in enumerate(zip(self.choices.tolist(), self.values.tolist(), strict=True))
        }
        costs, width, height = [self.costs], len(self.costs), 0
        # Each entry's row, column and coefficient; and each row's constant.
        entries: list[Any] = [np.zeros((3, 0), np.int32)]
        lower: list[int] = []
        for scope, table in tables.items():
            patience.check(deadline)
            possible = [
                [value for value in range(sizes[choice]) if formulas.is_possible(choice, value)] for choice in scope
            ]
            open_costs = table[np.ix_(*possible)]
            cells = np.nonzero(open_costs < np.inf)
            combined = width + np.arange(len(cells[0]))
            for choice, values, places in zip(scope, possible, cells, strict=True):
                entries.append([height + places, combined, np.ones(len(places), np.int32)])
                # Of two values, the first is one less the second's column.
                signs = [1, -1] if len(values) == 2 else [-1] * len(values)
                columns = [own[choice, values[-1] if len(values) == 2 else value] for value in values]
                entries.append([range(height, height + len(values)), columns, signs])
                lower += [max(sign, 0) for sign in signs]
                height += len(values)
            costs.append(open_costs[cells])
            width += len(combined)
        rows, columns_of, coefficients = np.concatenate(entries, axis=1).astype(np.int32)
        order, added = np.argsort(rows, kind="stable"), np.full(width - len(self.costs), REAL, np.int32)
        return LinearProgram(
            offset=self.offset,
            costs=np.concatenate(costs),
            choices=np.append(self.choices, added),
            values=np.append(self.values, added),
            bounds=np.append(self.bounds, self.bounds[-1] + np.cumsum(np.bincount(rows))).astype(np.int32),
            columns=np.append(self.columns, columns_of[order]),
            coefficients=np.append(self.coefficients, coefficients[order]),
            lower=np.append(self.lower, lower),
            is_equation=np.append(self.is_equation, np.ones(height, bool)),
            has_weights=self.has_weights,
            globals=self.globals,
        )

    @property
    def has_impossible_row(self) -> bool:
        """Only rows that cannot hold are kept without columns."""
        return bool((self.bounds[1:] == self.bounds[:-1]).any())

    def decode(self, formulas: Formulas, point: NDArray[np.float64]) -> array[int]:
        return row_loops.decode(formulas, self.choices, self.values, point)

    def broken_rows(self, point: NDArray[np.float64]) -> NDArray[np.int64]:
        """The rows that the point falls short of, worst first."""
        rows, gaps = row_loops.shortfalls(self.bounds, self.columns, self.coefficients, self.lower, point, _FEASIBILITY)
        return rows[np.argsort(-gaps, kind="stable")]
