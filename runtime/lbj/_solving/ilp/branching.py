"""Solving through HiGHS: the linear relaxation, then a few branches on it, and only then the integer program."""

from __future__ import annotations

import contextlib
import math
import time
from array import array

import numpy as np
from numpy.typing import NDArray

from lbj._errors import SolverError
from lbj._logic.problem import GroundProblem
from lbj._solving.answer import Answer
from lbj._solving.ilp import lowering
from lbj._solving.ilp.highs import HighsModel, Status, Unsettled
from lbj._solving.ilp.lemmas import Lemmas
from lbj._solving.ilp.program import REAL, LinearProgram
from lbj._solving.ilp.rounding import Rounder
from lbj._solving.ilp.separation import Separator
from lbj._solving.patience import OutOfTime

_METHOD = "HiGHS"
# HiGHS's tolerances are absolute, near 1e-7, so the largest cost is brought to this size.
_LARGEST_COST = 1e4
# If the optimum is less than this share of the largest cost, it was found too coarsely.
_COARSE = 1e-3
# With more rows than this for each column, rows are added only once they are broken.
LAZY_ROWS_PER_COLUMN = 4.0
# Re-solving a warm relaxation is far cheaper than a node of HiGHS's own search, but gets no cuts.
RELAXATIONS = 2000
_PATIENCE_WITH_CUTS = 50
_DEEPEST = 100
_FEW_CUTS = 500
_INTEGRAL = 1e-6
_TIE = 1e-7
# Costs that differ by less than this share of the optimum may be taken for equal.
_RESOLUTION = 1e-7
# An answer that costs this much more than its point has been let through by HiGHS's tolerance.
_MISJUDGED = 1e-4
# A late answer is better than none, so rounding may overrun the limit by this many seconds.
_GRACE = 10.0
# Under a time limit, this share of the time is kept for local search, in case the proof is not done by then.
_SHARE_FOR_MOVES = 0.1
# Repairing a global constraint may break a limit on its candidates. Each of these prices makes it choose fewer.
_PRICES = (0, 0.05, 0.1, 0.2, 0.3, 0.45, 0.7, 1.01)


def solve(
    problem: GroundProblem, scored: bool, known: array[int] | None, deadline: float, without_answer: float = math.inf
) -> Answer:
    """Improves on `known` until it is proved, or until the monotonic clock reaches `deadline`.

    While it has no answer, it gives up at the earlier time `without_answer`.
    """
    problem = lowering.with_large_tables_as_rules(problem) if len(problem.factors) else problem
    record, program = _Record(problem, scored, deadline, without_answer), None
    if known is not None:
        record.consider(known)
    try:
        while record.least:
            # No answer that pays more than a known one can win, so larger costs need not set the scale.
            if program is None or program.has_weights:
                program = record.program()
            if program.has_impossible_row:
                break
            largest = min(2 * record.least, float(np.abs(program.costs).max(initial=0)))
            try:
                _Solver(program, record, largest).run()
            except _Misled:
                continue
            if record.least >= _COARSE * largest:
                break
    except OutOfTime:
        if record.best is None and scored and program is not None and program.globals:
            # Rounding does not know their rows. Without the scores, the first legal answer ends the search.
            last = solve(problem, False, None, deadline + _GRACE)
            return Answer(last.assignment, last.assignment is None and last.is_proved, _METHOD, math.inf)
        return Answer(
            record.best, False, _METHOD, math.inf if record.best is None else max(record.least - record.floor, 0)
        )
    return Answer(record.best, True, _METHOD, resolution=_RESOLUTION)


class _Misled(Exception):
    """The program lacked some lemmas."""


class _Record:
    """What outlasts each program: the best answer, and the lemmas."""

    def __init__(self, problem: GroundProblem, scored: bool, deadline: float, without_answer: float) -> None:
        self.problem, self.scored, self.lemmas = problem, scored, Lemmas()
        self.last_deadline, self._without_answer = deadline, without_answer
        self.best: array[int] | None = None
        # The cost of the best answer, and a cost that no better one goes below.
        self.least, self.floor = math.inf, 0.0

    @property
    def deadline(self) -> float:
        return min(self.last_deadline, self._without_answer) if self.best is None else self.last_deadline

    def program(self) -> LinearProgram:
        deadline = self.last_deadline + _GRACE * (self.best is None)
        return lowering.program_of(
            self.problem, scored=self.scored, most=2 * self.least, lemmas=self.lemmas.implied, deadline=deadline
        )

    def consider(self, assignment: array[int]) -> float:
        if (cost := self.problem.cost(assignment, scored=self.scored)) < self.least:
            self.best, self.least = assignment, cost
        return cost


class _Solver:
    def __init__(self, program: LinearProgram, record: _Record, largest: float) -> None:
        self._formulas, self._program, self._record = record.problem.formulas, program, record
        self._scale = _LARGEST_COST / largest if largest else 1.0
        self._costs = np.clip(program.costs, -largest, largest) * self._scale
        self._is_added = program.is_equation | (len(program.lower) <= LAZY_ROWS_PER_COLUMN * len(self._costs))
        self._model = HighsModel(program, self._costs)
        self._model.add_rows(np.flatnonzero(self._is_added))
        self._separators = [
            Separator(record.problem, program, record.scored, *each) for each in program.globals.items()
        ]
        for separator in self._separators:
            self._model.add_cuts(separator.first_rows(), may_go=False)
        self._relaxations, self._latest = 0, (self._costs < 0).astype(np.float64)
        # The number of rows, and the bound, when idle cuts were last dropped.
        self._lean_height, self._lean_cost = self._model.height, 0.0
        # Seconds to leave for rounding and local search.
        self._reserve = 0.0

    def run(self) -> None:
        """Leaves the record's answer optimal, or None if there is none."""
        if not len(self._costs):
            self._consider(self._costs)
        elif self._record.deadline < math.inf:
            self._search_with_fallback()
        else:
            self._search()

    def _search(self) -> None:
        with contextlib.suppress(Unsettled):
            if self._branch(0):
                return
        self._model.make_integral()
        if (point := self._optimum(is_whole=True)) is not None:
            self._accept(point)

    def _search_with_fallback(self) -> None:
        """Without an answer, round the local one first.

        If time runs out, round the latest relaxation, and improve the best.
        """
        record, started = self._record, time.monotonic()
        rounder = None if record.best is not None else Rounder(self._program)
        if rounder is not None:
            self._round(rounder, record.last_deadline + _GRACE)
        self._reserve = time.monotonic() - started + _SHARE_FOR_MOVES * max(record.last_deadline - started, 0)
        try:
            self._search()
        except OutOfTime:
            deadline = record.last_deadline + _GRACE * (rounder is not None)
            self._round(rounder := rounder or Rounder(self._program), deadline)
            if record.best is not None and not self._separators:
                self._improve(rounder, record.best)
            raise

    def _round(self, rounder: Rounder, deadline: float) -> None:
        # The surest columns first, and of those, the ones with most at stake.
        order = np.lexsort((-np.abs(self._costs), np.minimum(self._latest, 1 - self._latest).round(3)))
        if (point := rounder.rounded(order, (self._latest > 0.5).view(np.uint8), deadline)) is None:
            return
        for price in _PRICES if self._separators else _PRICES[:1]:
            if self._record.consider(self._decoded(point, price)) < math.inf:
                return

    def _improve(self, rounder: Rounder, best: array[int]) -> None:
        program, deadline = self._program, self._record.last_deadline
        is_own = program.choices >= 0
        preferred = np.where(is_own, np.array(best)[np.maximum(program.choices, 0)] == program.values, self._costs < 0)
        if rounder.rounded(np.argsort(~is_own, kind="stable"), preferred.view(np.uint8), deadline) is not None:
            self._consider(rounder.improved(self._costs, deadline))

    def _branch(self, depth: int) -> bool:
        """Whether all the answers within the columns' present bounds were searched."""
        self._relaxations += 1
        # HiGHS's own search would start afresh for each cut that its answer breaks.
        if self._relaxations > RELAXATIONS * (_PATIENCE_WITH_CUTS if self._separators else 1) or depth > _DEEPEST:
            return False
        point = self._optimum(is_whole=depth == 0)
        if point is None:
            return True
        # Once the choices are whole, so are their combinations.
        doubt = np.minimum(point, 1 - point) * (self._program.choices != REAL)
        if doubt.max() < _INTEGRAL:
            self._accept(point)
            return True
        if depth == 0:
            self._consider(point)
        column = int(np.argmax((doubt > _INTEGRAL) * doubt * (np.abs(self._costs) + 1e-3 * _LARGEST_COST)))
        for value in (1, 0) if point[column] > 0.5 else (0, 1):
            self._model.bound(column, value, value)
            try:
                if not self._branch(depth + 1):
                    return False
            finally:
                self._model.bound(column, 0, 1)
        return True

    def _optimum(self, *, is_whole: bool) -> NDArray[np.float64] | None:
        """The best point that meets every row, unless there is none, or it is no better than the best answer."""
        while True:
            status, point = self._model.run(self._record.deadline - self._reserve), self._model.point()
            if status is Status.INFEASIBLE:
                if is_whole and self._record.best is not None:
                    raise SolverError("HiGHS called a problem infeasible, though it has a solution.")
                return None
            if status is Status.OUT_OF_TIME or point is None:
                if point is not None:
                    self._consider(point)
                self._raise_floor(self._model.dual_bound() - float(self._costs[self._costs < 0].sum()))
                raise OutOfTime
            self._latest = point
            if is_whole:
                self._raise_floor(self._cost_at(point))
            if self._cost_at(point) >= self._record.least * self._scale - _TIE:
                return None
            broken = self._program.broken_rows(point)
            broken = broken[~self._is_added[broken]][: max(1000, 2 * len(point))]
            if len(broken):
                self._is_added[broken] = True
                self._model.add_rows(broken)
            if not (self._separated(point) or len(broken)):
                return point

    def _separated(self, point: NDArray[np.float64]) -> bool:
        """Add the rows of global constraints that the point breaks, and say whether there were any."""
        found = [cuts for separator in self._separators if len((cuts := separator.cuts(point)).lower)]
        # Cuts go only once the bound has risen, so that none can come and go for ever.
        is_crowded = self._model.height > 2 * self._lean_height + _FEW_CUTS
        if (
            found
            and is_crowded
            and not self._model.is_integral
            and (cost := self._cost_at(point)) > self._lean_cost + _MISJUDGED
        ):
            self._model.drop_idle_cuts()
            self._lean_height, self._lean_cost = self._model.height, cost
        for cuts in found:
            self._model.add_cuts(cuts)
        return bool(found)

    def _raise_floor(self, scaled: float) -> None:
        """Raise the known bound on the cost, leaving room for HiGHS's tolerance."""
        self._record.floor = max(self._record.floor, (scaled - _MISJUDGED) / self._scale)

    def _cost_at(self, point: NDArray[np.float64]) -> float:
        # A column with a negative cost is paid for by being 0.
        return float((self._costs * (point - (self._costs < 0))).sum())

    def _accept(self, point: NDArray[np.float64]) -> None:
        cost = self._record.consider(assignment := self._decoded(point))
        is_misjudged = self._program.has_weights and cost * self._scale > self._cost_at(point) + _MISJUDGED
        if is_misjudged and self._record.lemmas.learn(self._formulas, assignment):
            raise _Misled
        if cost == math.inf:
            raise SolverError("HiGHS returned an answer that breaks a hard rule.")

    def _consider(self, point: NDArray[np.float64]) -> None:
        self._record.consider(self._decoded(point))

    def _decoded(self, point: NDArray[np.float64], price: float = 0) -> array[int]:
        assignment = self._program.decode(self._formulas, point)
        for separator in self._separators:
            assignment = separator.repaired(point, assignment, price)
        return assignment
