"""An integer linear program, with its way back to an assignment."""

from __future__ import annotations

from array import array
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lbj._logic.formulas import Formulas, Rules
from lbj._solving import translation

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FEASIBILITY = 1e-6


@dataclass(frozen=True)
class LinearProgram:
    """Minimise `offset + costs.x` over 0-1 columns, where each row is at least, or exactly, its `lower`."""

    offset: float
    costs: NDArray[np.float64]
    # What a column being 1 means. The choice is -1 for a column that stands for a formula.
    choices: NDArray[np.int32]
    values: NDArray[np.int32]
    bounds: NDArray[np.int32]
    columns: NDArray[np.int32]
    coefficients: NDArray[np.int32]
    lower: NDArray[np.int32]
    is_equation: NDArray[np.bool_]

    @staticmethod
    def of(formulas: Formulas, rules: Rules, *, scored: bool = True, every_choice: bool = False) -> LinearProgram:
        offset, columns, rows, entries = translation.translate(formulas, rules, scored, every_choice)
        return LinearProgram(
            offset=offset,
            costs=columns["cost"].copy(),
            choices=columns["choice"].copy(),
            values=columns["value"].copy(),
            bounds=np.concatenate([np.zeros(1, np.int32), rows["end"]]),
            columns=entries["column"].copy(),
            coefficients=entries["coefficient"].copy(),
            lower=rows["lower"].copy(),
            is_equation=rows["is_equation"] != 0,
        )

    @property
    def has_impossible_row(self) -> bool:
        """Only rows that cannot hold are kept without columns."""
        return bool((self.bounds[1:] == self.bounds[:-1]).any())

    def decode(self, formulas: Formulas, point: NDArray[np.float64]) -> array[int]:
        return translation.decode(formulas, self.choices, self.values, point)

    def broken_rows(self, point: NDArray[np.float64]) -> NDArray[np.int64]:
        """The rows that the point falls short of, worst first."""
        rows, gaps = translation.shortfalls(
            self.bounds, self.columns, self.coefficients, self.lower, point, _FEASIBILITY
        )
        return rows[np.argsort(-gaps, kind="stable")]
