"""Solving through HiGHS: the linear relaxation first, and the integer program only if that is fractional."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING

import numpy as np

from lbj._errors import SolverError
from lbj._logic.formulas import Formulas, Rules
from lbj._solving.answer import Answer
from lbj._solving.highs import Model, Status
from lbj._solving.program import LinearProgram

if TYPE_CHECKING:
    from numpy.typing import NDArray

# HiGHS's tolerances are absolute, near 1e-7, so the largest cost is brought to this size.
_LARGEST_COST = 1e4
# If the optimum is less than this share of the largest cost, it was found too coarsely.
_COARSE = 1e-3
# With more rows than this for each column, rows are added only once they are broken.
LAZY_ROWS_PER_COLUMN = 4.0
TRY_RELAXATION = True
_INTEGRAL = 1e-6


def solve(formulas: Formulas, rules: Rules, scored: bool, known: Answer, deadline: float) -> Answer:
    """Improves on `known` until it is proved, or until the monotonic clock reaches `deadline`."""
    program = LinearProgram.of(formulas, rules, scored=scored)
    if program.has_impossible_row:
        return Answer(None, math.inf, True)
    solver = _Solver(formulas, rules, scored, program, known, deadline)
    while True:
        # No answer that pays more than a known one can win, so larger costs need not set the scale.
        cap = 2 * solver.best.cost
        largest = min(cap, float(np.abs(program.costs).max(initial=0)))
        is_proved = solver.run(np.clip(program.costs, -cap, cap) * (_LARGEST_COST / largest if largest else 0))
        if not is_proved or not 0 < solver.best.cost < _COARSE * largest:
            return Answer(solver.best.assignment, solver.best.cost, is_proved)


class _Solver:
    def __init__(
        self, formulas: Formulas, rules: Rules, scored: bool, program: LinearProgram, known: Answer, deadline: float
    ) -> None:
        self._formulas, self._rules, self._scored, self._program = formulas, rules, scored, program
        self.best, self._deadline = known, deadline

    def run(self, costs: NDArray[np.float64]) -> bool:
        """Whether `best` is now proved."""
        program = self._program
        if not len(costs):
            return self._consider(costs)
        model = Model(program, costs)
        is_lazy = len(program.lower) > LAZY_ROWS_PER_COLUMN * len(costs)
        is_added = program.is_equation | (not is_lazy)
        model.add_rows(np.flatnonzero(is_added))
        is_integral = not TRY_RELAXATION
        if is_integral:
            model.make_integral()
        while True:
            status, point = model.run(self._deadline - time.monotonic()), model.point()
            if status is Status.INFEASIBLE:
                if self.best.assignment is not None:
                    raise SolverError("HiGHS called a problem infeasible, though it has a solution.")
                return True
            if status is Status.OUT_OF_TIME or point is None:
                if point is not None:
                    self._consider(point)
                return False
            broken = program.broken_rows(point)
            broken = broken[~is_added[broken]][: max(1000, 2 * len(costs))]
            if len(broken):
                is_added[broken] = True
                model.add_rows(broken)
            elif is_integral or np.abs(point - point.round()).max() < _INTEGRAL:
                if not self._consider(point):
                    raise SolverError("HiGHS returned an answer that breaks a hard rule.")
                return True
            else:
                self._consider(point)
                is_integral = True
                model.make_integral()

    def _consider(self, point: NDArray[np.float64]) -> bool:
        """Keep the assignment nearest to the point if it is the best so far. Returns whether it is feasible."""
        assignment = self._program.decode(self._formulas, point)
        cost = self._formulas.cost(self._rules, assignment, self._scored)
        if cost < self.best.cost:
            self.best = Answer(assignment, cost, False)
        return cost < math.inf
