"""The exact solver: the cheapest method that can prove its answer."""

from __future__ import annotations

import math
import time
from array import array
from dataclasses import replace

from lbj._logic import evaluation
from lbj._logic.clauses import Clauses
from lbj._logic.factors import Factors
from lbj._logic.formulas import Formulas, Rules
from lbj._solving.answer import Answer
from lbj._solving.elimination import ordering as structure
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.plan import Elimination
from lbj._solving.ilp import factors as factored
from lbj._solving.ilp.program import LinearProgram
from lbj._solving.search import search

# The search may take about as long as HiGHS would need to start on the problem.
SEARCH_BUDGET = 300_000
SEARCH_BUDGET_PER_RULE = 100

NO_FACTORS = Factors()


def solve(
    formulas: Formulas, rules: Rules, factors: Factors = NO_FACTORS, *, scored: bool = True, deadline: float = math.inf
) -> Answer:
    """Unless `scored`, only the rules count. `deadline` is on the monotonic clock."""
    if len(factors):
        return factored.solve(formulas, rules, factors, deadline, lambda: _repaired(formulas, rules, True, deadline))
    is_large = scored and SEARCH_BUDGET_PER_RULE * len(rules) > SEARCH_BUDGET
    # A long chain has many faults to repair, which multiply in a search. One pass along it costs less.
    if is_large and not (pairs := Graph(formulas, rules, factors, 2, True)).wide:
        line = Elimination(pairs, None, 0)
        if line.is_affordable and evaluation.cost(formulas, rules, formulas.best_values(), False):
            return structure.answer_by(line)
    answer = _repaired(formulas, rules, scored, deadline)
    if answer.is_proved:
        return answer
    if scored and not (pairs := Graph(formulas, rules, factors, 2, True)).wide and (plan := structure.plan_for(pairs)):
        return structure.answer_by(plan)
    # Most applications never get here, and so never load HiGHS.
    from lbj._solving.ilp import branching as ilp

    program = LinearProgram.of(formulas, rules, scored=scored)
    return ilp.solve(
        formulas, program, lambda values: evaluation.cost(formulas, rules, values, scored), answer.assignment, deadline
    )


def solve_with_clauses(formulas: Formulas, rules: Rules, clauses: Clauses, deadline: float) -> Answer:
    from lbj._solving.ilp import branching as ilp

    def cost(values: array[int]) -> float:
        return evaluation.cost(formulas, rules, values, True) if clauses.hold(formulas, values) else math.inf

    if not cost(local := formulas.best_values()):
        return Answer(local, True, "the local choice")
    program = LinearProgram.of(formulas, rules, choices=range(len(local)))
    return ilp.solve(formulas, replace(program, **clauses.added_to(formulas, program)), cost, None, deadline)


def _repaired(formulas: Formulas, rules: Rules, scored: bool, deadline: float) -> Answer:
    # Under a time limit, up to half of it may go to having some answer to fall back on.
    patience = -math.inf if deadline == math.inf else (time.monotonic() + deadline) / 2
    budget = SEARCH_BUDGET + SEARCH_BUDGET_PER_RULE * len(rules)
    found, is_proved = search(formulas, rules, scored, budget, patience)
    return Answer(found, is_proved, "the local choice" if found == formulas.best_values() else "branch and bound")
