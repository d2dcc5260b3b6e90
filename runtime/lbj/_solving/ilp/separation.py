"""The rows of global constraints, which are added to a program only once its point breaks them."""

from __future__ import annotations

from array import array
from typing import NamedTuple

import numpy as np

from lbj._global_constraints.base import Indexes, Numbers, Rows
from lbj._logic.global_nodes import constraint_at
from lbj._logic.problem import GroundProblem
from lbj._solving.ilp.program import LinearProgram
from lbj._solving.recognition import recognised


class Cuts(NamedTuple):
    """Rows over a program's columns, each of which is at least its `lower`."""

    starts: Indexes
    columns: Indexes
    coefficients: Numbers
    lower: Numbers


class Separator:
    """Finds the rows of one global constraint that a point breaks."""

    def __init__(
        self, problem: GroundProblem, program: LinearProgram, scored: bool, literal: int, columns: Indexes
    ) -> None:
        """`columns` has each candidate's column. It is `~column` if the candidate is chosen when the column is 0."""
        self._is_inverted = columns < 0
        self._columns = np.where(self._is_inverted, ~columns, columns)
        found = recognised(problem, literal)
        self._pooled = None if found is None else found.pooled(scored=scored)
        self._constraint = found.constraint if found else constraint_at(problem.formulas, literal)[0]
        is_read = (program.costs != 0) | (np.bincount(program.columns, minlength=len(program.costs)) > 0)
        # Without a way to repair an answer, or with another constraint to suit, every candidate must come out right.
        self._matters = is_read[self._columns] | (found is None or len(program.globals) > 1)

    def first_rows(self) -> Cuts:
        return self._over_columns(self._constraint.first_rows())

    def cuts(self, point: Numbers) -> Cuts:
        return self._over_columns(self._constraint.cuts(self._shares(point), self._matters))

    def repaired(self, point: Numbers, assignment: array[int], price: float = 0) -> array[int]:
        """The assignment that is nearest to the point, changed to obey the constraint if there is a quick way.

        Each chosen candidate pays `price` times the largest gain.
        """
        if self._pooled is None:
            return assignment
        gains = self._pooled.gains
        charge = price and price * gains[np.isfinite(gains)].max(initial=0)
        chosen = self._constraint.repaired(self._shares(point), gains - charge)
        return assignment if chosen is None else self._pooled.assignment(chosen, assignment)

    def _shares(self, point: Numbers) -> Numbers:
        return np.where(self._is_inverted, 1 - point[self._columns], point[self._columns])

    def _over_columns(self, rows: Rows) -> Cuts:
        is_inverted = self._is_inverted[rows.candidates]
        constants = np.diff(np.concatenate([[0], np.cumsum(rows.signs * is_inverted)])[rows.bounds])
        coefficients = np.where(is_inverted, -rows.signs, rows.signs).astype(np.float64)
        return Cuts(
            rows.bounds[:-1], self._columns[rows.candidates], coefficients, (rows.least - constants).astype(np.float64)
        )
