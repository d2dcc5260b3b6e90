"""Solving through HiGHS: the linear relaxation, then a few branches on it, and only then the integer program."""

from __future__ import annotations

import math
import time
from array import array
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._errors import SolverError
from lbj._logic.formulas import Formulas
from lbj._solving.answer import Answer
from lbj._solving.ilp.highs import HighsModel, Status
from lbj._solving.ilp.program import COMBINATION, LinearProgram
from lbj._solving.ilp.rounding import Rounder

# What an assignment costs, as the program counts it.
Cost: TypeAlias = "Callable[[array[int]], float]"

_METHOD = "HiGHS"
# HiGHS's tolerances are absolute, near 1e-7, so the largest cost is brought to this size.
_LARGEST_COST = 1e4
# If the optimum is less than this share of the largest cost, it was found too coarsely.
_COARSE = 1e-3
# With more rows than this for each column, rows are added only once they are broken.
LAZY_ROWS_PER_COLUMN = 4.0
# Re-solving a warm relaxation is far cheaper than a node of HiGHS's own search, but gets no cuts.
RELAXATIONS = 2000
_DEEPEST = 100
_INTEGRAL = 1e-6
_TIE = 1e-7
# A late answer is better than none, so rounding may overrun the limit by this many seconds.
_GRACE = 10.0


def solve(formulas: Formulas, program: LinearProgram, cost: Cost, known: array[int] | None, deadline: float) -> Answer:
    """Improves on `known` until it is proved, or until the monotonic clock reaches `deadline`."""
    if program.has_impossible_row:
        return Answer(None, True, _METHOD)
    least = math.inf if known is None else cost(known)
    while True:
        # No answer that pays more than a known one can win, so larger costs need not set the scale.
        largest = min(2 * least, float(np.abs(program.costs).max(initial=0)))
        solver = _Solver(formulas, program, cost, largest, known, deadline)
        try:
            solver.run()
        except _OutOfTime:
            return Answer(solver.best, False, _METHOD)
        known, least = solver.best, solver.least
        if not 0 < least < _COARSE * largest:
            return Answer(known, True, _METHOD)


class _OutOfTime(Exception):
    pass


class _Solver:
    def __init__(
        self,
        formulas: Formulas,
        program: LinearProgram,
        cost: Cost,
        largest: float,
        known: array[int] | None,
        deadline: float,
    ) -> None:
        self._formulas, self._program, self._cost, self.deadline = formulas, program, cost, deadline
        self.best, self.least = known, math.inf if known is None else cost(known)
        self._scale = _LARGEST_COST / largest if largest else 1.0
        self._costs = np.clip(program.costs, -largest, largest) * self._scale
        self._is_added = program.is_equation | (len(program.lower) <= LAZY_ROWS_PER_COLUMN * len(self._costs))
        self._model = HighsModel(program, self._costs)
        self._model.add_rows(np.flatnonzero(self._is_added))
        self._relaxations, self._latest = 0, (self._costs < 0).astype(np.float64)

    def run(self) -> None:
        """Leaves `best` optimal, or None if there is none."""
        if not len(self._costs):
            self._consider(self._costs)
        elif self.best is None and self.deadline < math.inf:
            self._search_with_fallback()
        else:
            self._search()

    def _search(self) -> None:
        if not self._branch(0):
            self._model.make_integral()
            point = self._optimum(is_whole=True)
            if point is not None:
                self._accept(point)

    def _search_with_fallback(self) -> None:
        """Round the local answer first. If time runs out, round the latest relaxation too, in time set aside for it."""
        rounder, limit, started = Rounder(self._program), self.deadline, time.monotonic()
        self._round(rounder, limit + _GRACE)
        self.deadline -= time.monotonic() - started
        try:
            self._search()
        except _OutOfTime:
            self._round(rounder, limit + _GRACE)
            raise

    def _round(self, rounder: Rounder, deadline: float) -> None:
        # The surest columns first, and of those, the ones with most at stake.
        order = np.lexsort((-np.abs(self._costs), np.minimum(self._latest, 1 - self._latest).round(3)))
        if (point := rounder.rounded(order, (self._latest > 0.5).view(np.uint8), deadline)) is not None:
            self._consider(point)

    def _branch(self, depth: int) -> bool:
        """Whether all the answers within the columns' present bounds were searched."""
        self._relaxations += 1
        if self._relaxations > RELAXATIONS or depth > _DEEPEST:
            return False
        point = self._optimum(is_whole=depth == 0)
        if point is None:
            return True
        # Once the choices are whole, so are their combinations.
        doubt = np.minimum(point, 1 - point) * (self._program.choices != COMBINATION)
        if doubt.max() < _INTEGRAL:
            self._accept(point)
            return True
        if depth == 0:
            self._consider(point)
        column = int(np.argmax((doubt > _INTEGRAL) * doubt * (np.abs(self._costs) + 1e-3 * _LARGEST_COST)))
        for value in (1, 0) if point[column] > 0.5 else (0, 1):
            self._model.bound(column, value, value)
            is_searched = self._branch(depth + 1)
            self._model.bound(column, 0, 1)
            if not is_searched:
                return False
        return True

    def _optimum(self, *, is_whole: bool) -> NDArray[np.float64] | None:
        """The best point that meets every row, unless there is none, or it is no better than the best answer."""
        while True:
            status, point = self._model.run(self.deadline - time.monotonic()), self._model.point()
            if status is Status.INFEASIBLE:
                if is_whole and self.best is not None:
                    raise SolverError("HiGHS called a problem infeasible, though it has a solution.")
                return None
            if status is Status.OUT_OF_TIME or point is None:
                if point is not None:
                    self._consider(point)
                raise _OutOfTime
            self._latest = point
            if self._cost_at(point) >= self.least * self._scale - _TIE:
                return None
            broken = self._program.broken_rows(point)
            broken = broken[~self._is_added[broken]][: max(1000, 2 * len(point))]
            if not len(broken):
                return point
            self._is_added[broken] = True
            self._model.add_rows(broken)

    def _cost_at(self, point: NDArray[np.float64]) -> float:
        # A column with a negative cost is paid for by being 0.
        return float((self._costs * (point - (self._costs < 0))).sum())

    def _accept(self, point: NDArray[np.float64]) -> None:
        if not self._consider(point):
            raise SolverError("HiGHS returned an answer that breaks a hard rule.")

    def _consider(self, point: NDArray[np.float64]) -> bool:
        """Keep the assignment nearest to the point if it is the best so far. Returns whether it is feasible."""
        assignment = self._program.decode(self._formulas, point)
        cost = self._cost(assignment)
        if cost < self.least:
            self.best, self.least = assignment, cost
        return cost < math.inf
