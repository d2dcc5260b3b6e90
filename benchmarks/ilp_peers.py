"""The peers for inference. Each solves problems whose scores and rows are handed to it.

A problem is (scores, rows): a score for each 0-1 column, and rows as (lower, upper, columns, coefficients).
As a program it solves a pickled list with CPMpy, whose solver cannot share a process with highspy.
"""

import math
import pickle
import sys
import time
from pathlib import Path

import numpy as np

# CP-SAT takes whole numbers.
PRECISION = 1e6
CPMPY_SECONDS = 10


def with_highspy(problem):
    """A new model, solved as a MIP. The gap is zero, since the optima must be equal."""
    import highspy

    scores, rows = problem
    solver, columns = highspy.Highs(), np.arange(len(scores), dtype=np.int32)
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.addVars(len(scores), np.zeros(len(scores)), np.ones(len(scores)))
    solver.changeColsCost(len(scores), columns, np.array(scores))
    solver.changeColsIntegrality(len(scores), columns, np.ones(len(scores), np.uint8))
    solver.changeObjectiveSense(highspy.ObjSense.kMaximize)
    if rows:
        lower, upper, indexes, values = zip(*rows, strict=True)
        starts = np.cumsum([0, *map(len, indexes[:-1])], dtype=np.int32)
        flat = [
            np.array([entry for row in part for entry in row], kind) for part, kind in ((indexes, "i4"), (values, "f8"))
        ]
        solver.addRows(len(rows), np.array(lower, float), np.array(upper, float), len(flat[0]), starts, *flat)
    solver.run()
    return solver.getObjectiveValue()


def with_cpmpy(problem):
    import cpmpy

    scores, rows = problem
    chosen = [cpmpy.boolvar() for _ in scores]
    model = cpmpy.Model(
        maximize=cpmpy.sum([round(score * PRECISION) * x for score, x in zip(scores, chosen, strict=True)])
    )
    for lower, upper, columns, coefficients in rows:
        total = cpmpy.sum([weight * chosen[column] for column, weight in zip(columns, coefficients, strict=True)])
        model += total <= upper if lower == -math.inf else total == upper
    model.solve(time_limit=CPMPY_SECONDS)
    if model.status().exitstatus.name != "OPTIMAL":
        return math.nan
    return sum(score for score, x in zip(scores, chosen, strict=True) if x.value())


if __name__ == "__main__":
    import cpmpy  # noqa: F401 (loaded before the clock starts)

    problems = pickle.loads(Path(sys.argv[1]).read_bytes())
    started = time.perf_counter()
    optima = [with_cpmpy(problem) for problem in problems]
    print(time.perf_counter() - started, *optima)
