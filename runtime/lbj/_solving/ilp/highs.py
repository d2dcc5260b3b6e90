"""The only module that talks to HiGHS. It reports failures as return codes, so each is checked."""

from __future__ import annotations

import math
import threading
import time
from enum import Enum, auto
from typing import Any

import highspy
import numpy as np
from numpy.typing import NDArray

from lbj._errors import SolverError
from lbj._solving.ilp.program import REAL, LinearProgram
from lbj._solving.ilp.separation import Cuts


class Unsettled(Exception):
    """HiGHS could not solve a relaxation."""


class Status(Enum):
    OPTIMAL = auto()
    INFEASIBLE = auto()
    OUT_OF_TIME = auto()


_STATUSES = {
    highspy.HighsModelStatus.kOptimal: Status.OPTIMAL,
    highspy.HighsModelStatus.kInfeasible: Status.INFEASIBLE,
    # Every column is bounded, so this can only mean infeasible.
    highspy.HighsModelStatus.kUnboundedOrInfeasible: Status.INFEASIBLE,
    highspy.HighsModelStatus.kTimeLimit: Status.OUT_OF_TIME,
}
_OPTIONS = {
    "output_flag": False,
    # With the default gaps it can call a worse answer optimal.
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    # Presolve has given false verdicts, and costs more than it saves on these programs.
    "presolve": "off",
    # Only the proof counts here, and these heuristics slow it.
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    # A process that forks after a threaded solve hangs.
    "threads": 1,
}
# A relaxation is solved this many seconds at a time, since Ctrl-C is heard only in between.
_SLICE = 0.5
_BASIC = highspy.HighsBasisStatus.kBasic


def _check(status: Any, action: str) -> None:
    if status == highspy.HighsStatus.kError:
        raise SolverError(f"HiGHS failed to {action}.")


class HighsModel:
    """A program's columns, with as many of its rows as have been added."""

    def __init__(self, program: LinearProgram, costs: NDArray[np.float64]) -> None:
        self._program, self.is_integral = program, False
        self._highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        # For each row, whether it is a cut, which could be found again.
        self._may_go: list[bool] = []
        self._all = np.arange(len(costs), dtype=np.int32)
        for option, value in _OPTIONS.items():
            self._set(option, value)
        _check(self._highs.addVars(len(costs), np.zeros(len(costs)), np.ones(len(costs))), "add the columns")
        _check(self._highs.changeColsCost(len(costs), self._all, costs), "set the costs")

    def _set(self, option: str, value: object) -> None:
        _check(self._highs.setOptionValue(option, value), f"set {option}")

    def add_rows(self, rows: NDArray[np.int64]) -> None:
        program = self._program
        sizes = program.bounds[rows + 1] - program.bounds[rows]
        starts = (np.cumsum(sizes) - sizes).astype(np.int32)
        entries = np.repeat(program.bounds[rows] - starts, sizes) + np.arange(sizes.sum())
        lower = program.lower[rows]
        upper = np.where(program.is_equation[rows], lower, math.inf)
        columns, coefficients = program.columns[entries], program.coefficients[entries]
        _check(self._highs.addRows(len(rows), lower, upper, len(entries), starts, columns, coefficients), "add rows")
        self._may_go += [False] * len(rows)

    def add_cuts(self, cuts: Cuts, *, may_go: bool = True) -> None:
        count = len(cuts.lower)
        status = self._highs.addRows(count, cuts.lower, np.full(count, math.inf), len(cuts.columns), *cuts[:3])
        _check(status, "add cuts")
        self._may_go += [may_go] * count

    def drop_idle_cuts(self) -> None:
        """Drop the cuts that the last relaxation's optimum does not rest on, since they slow every later solve."""
        statuses = self._highs.getBasis().row_status
        is_idle = [may_go and each == _BASIC for may_go, each in zip(self._may_go, statuses, strict=True)]
        idle = np.flatnonzero(is_idle).astype(np.int32)
        _check(self._highs.deleteRows(len(idle), idle), "drop cuts")
        self._may_go = [may_go for may_go, gone in zip(self._may_go, is_idle, strict=True) if not gone]

    @property
    def height(self) -> int:
        return len(self._may_go)

    def bound(self, column: int, lower: float, upper: float) -> None:
        _check(self._highs.changeColBounds(column, lower, upper), "bound a column")

    def make_integral(self) -> None:
        self.is_integral = True
        whole = self._all[self._program.choices != REAL]
        kinds = np.full(len(whole), highspy.HighsVarType.kInteger.value, np.uint8)
        _check(self._highs.changeColsIntegrality(len(whole), whole, kinds), "make the columns integral")

    def run(self, deadline: float) -> Status:
        """`deadline` is on the monotonic clock."""
        while True:
            seconds = max(deadline - time.monotonic(), 0)
            if self.is_integral:
                self._set("time_limit", seconds)
                self._run_in_a_thread()
            else:
                # For a relaxation its limit counts all the runs of this model.
                self._set("time_limit", min(seconds, _SLICE + self._highs.getRunTime() / 4) + self._highs.getRunTime())
                self._run_until_settled()
            status = self._highs.getModelStatus()
            if status not in _STATUSES:
                raise SolverError(f"HiGHS stopped with the status {self._highs.modelStatusToString(status)!r}.")
            if _STATUSES[status] is not Status.OUT_OF_TIME or self.is_integral or time.monotonic() >= deadline:
                return _STATUSES[status]

    def _run_until_settled(self) -> None:
        """Where rows are nearly parallel, a warm start can leave it with no verdict."""
        for method in ("simplex", "simplex", "ipm"):
            self._set("solver", method)
            status = self._run()
            self._set("solver", "choose")
            if status != highspy.HighsStatus.kError and self._highs.getModelStatus() in _STATUSES:
                return
            self._highs.clearSolver()
        raise Unsettled

    def _run(self) -> Any:
        if (status := self._highs.run()) == highspy.HighsStatus.kError:
            # The thread pool is shared, and refuses a size other than the one that it was started with.
            self._set("threads", 0)
            return self._highs.run()
        return status

    def _run_in_a_thread(self) -> None:
        """The integer solver cannot go on from where it stopped. So this thread waits, and hears Ctrl-C.

        highspy's own way takes a lock that all models share, and prints.
        """
        self._highs.HandleUserInterrupt = True
        statuses, finished = [], threading.Event()

        def work() -> None:
            try:
                statuses.append(self._run())
            finally:
                finished.set()

        threading.Thread(target=work).start()
        try:
            while not finished.wait(_SLICE):
                pass
        except BaseException:
            self._highs.cancelSolve()
            raise
        _check(statuses[0] if statuses else highspy.HighsStatus.kError, "solve")

    def dual_bound(self) -> float:
        """What the integer solver has proved of the objective so far."""
        info = self._highs.getInfo()
        return float(info.mip_dual_bound) if self.is_integral and info.valid and info.mip_node_count > 0 else -math.inf

    def point(self) -> NDArray[np.float64] | None:
        solution = self._highs.getSolution()
        return np.array(solution.col_value) if solution.value_valid else None
