"""The exact solver: the cheapest method that can prove its answer."""

from __future__ import annotations

import math
import numbers
import time
from dataclasses import dataclass

from lbj._errors import SolverError, brief
from lbj._logic.formulas import Formulas, Rules
from lbj._parameters import Parameters
from lbj._solving.answer import Answer
from lbj._solving.search import search

# The search may take about as long as HiGHS would need to start on the problem.
SEARCH_BUDGET = 300_000
SEARCH_BUDGET_PER_RULE = 100


@dataclass(frozen=True)
class ILPInference(Parameters):
    """Exact inference. After `time_limit` seconds on one problem, it settles for the best answer so far."""

    time_limit: float | None = None

    def __post_init__(self) -> None:
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, numbers.Real) and float(limit) > 0):
            raise SolverError(f"ILPInference's time_limit must be a number of seconds above 0, not {brief(limit)}.")


def solve(formulas: Formulas, rules: Rules, *, scored: bool = True, deadline: float = math.inf) -> Answer:
    """Unless `scored`, only the rules count. `deadline` is on the monotonic clock."""
    # Under a time limit, up to half of it may go to having some answer to fall back on.
    patience = -math.inf if deadline == math.inf else (time.monotonic() + deadline) / 2
    answer = Answer(*search(formulas, rules, scored, SEARCH_BUDGET + SEARCH_BUDGET_PER_RULE * len(rules), patience))
    if answer.is_proved:
        return answer
    # Most applications never get here, and so never load HiGHS.
    from lbj._solving import ilp

    return ilp.solve(formulas, rules, scored, answer, deadline)
