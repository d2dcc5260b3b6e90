"""The exact solver. It tries the methods that suit a problem, cheapest first, until one proves its answer.

A method takes the problem, and returns None if it does not apply after all. HiGHS comes last, and always applies.
"""

from __future__ import annotations

import math
import time
from array import array
from collections.abc import Callable
from dataclasses import dataclass

from lbj._logic import evaluation
from lbj._logic.formulas import Rules
from lbj._logic.problem import GroundProblem
from lbj._solving.answer import Answer
from lbj._solving.elimination import ordering
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.plan import Elimination
from lbj._solving.ilp import lowering
from lbj._solving.search import search

# The search may take about as long as HiGHS would need to start on the problem.
SEARCH_BUDGET = 300_000
SEARCH_BUDGET_PER_RULE = 100

_LOCAL = "the local choice"


@dataclass(slots=True)
class _Attempt:
    problem: GroundProblem
    scored: bool
    deadline: float
    # The best answer so far.
    known: array[int] | None = None


def solve(problem: GroundProblem, *, scored: bool = True, deadline: float = math.inf) -> Answer:
    """Unless `scored`, only the rules count. `deadline` is on the monotonic clock."""
    attempt = _Attempt(problem, scored, deadline)
    for method in _methods_for(problem, scored):
        if (answer := method(attempt)) is not None:
            if answer.is_proved:
                return answer
            attempt.known = answer.assignment
    return _by_highs(attempt)


def _methods_for(problem: GroundProblem, scored: bool) -> tuple[Callable[[_Attempt], Answer | None], ...]:
    if len(problem.clauses):
        return (_by_local_choice,)
    if len(problem.factors):
        return _by_elimination, _by_any_answer
    if not scored:
        return (_by_search,)
    # A long chain has many faults to repair, which multiply in a search. One pass along it costs less.
    is_large = SEARCH_BUDGET_PER_RULE * len(problem.rules) > SEARCH_BUDGET
    return (_along_a_chain, _by_search, _over_pairs) if is_large else (_by_search, _over_pairs)


def _by_local_choice(attempt: _Attempt) -> Answer | None:
    local = attempt.problem.formulas.best_values()
    return None if _cost(attempt.problem, local, True) else Answer(local, True, _LOCAL)


def _by_search(attempt: _Attempt) -> Answer:
    formulas, rules, _, _ = attempt.problem
    # Under a time limit, up to half of it may go to having some answer to fall back on.
    patience = -math.inf if attempt.deadline == math.inf else (time.monotonic() + attempt.deadline) / 2
    budget = SEARCH_BUDGET + SEARCH_BUDGET_PER_RULE * len(rules)
    found, is_proved = search(formulas, rules, attempt.scored, budget, patience)
    return Answer(found, is_proved, _LOCAL if found == formulas.best_values() else "branch and bound")


def _by_any_answer(attempt: _Attempt) -> Answer | None:
    """One to fall back on under a time limit. The search leaves out the factors, so it proves nothing."""
    if attempt.known is not None or attempt.deadline == math.inf:
        return None
    return _by_search(attempt)._replace(is_proved=False)


def _along_a_chain(attempt: _Attempt) -> Answer | None:
    formulas, rules, factors, _ = attempt.problem
    if (pairs := Graph(formulas, rules, factors, 2, True)).wide or not (
        line := Elimination(pairs, None, 0)
    ).is_affordable:
        return None
    return ordering.answer_by(line) if evaluation.cost(formulas, rules, formulas.best_values(), False) else None


def _over_pairs(attempt: _Attempt) -> Answer | None:
    formulas, rules, factors, _ = attempt.problem
    plan = None if (pairs := Graph(formulas, rules, factors, 2, True)).wide else ordering.plan_for(pairs)
    return None if plan is None else ordering.answer_by(plan)


def _by_elimination(attempt: _Attempt) -> Answer | None:
    """It leaves out the rules that are too wide. If its answer breaks none of them, that is the optimum."""
    formulas, rules, factors, _ = attempt.problem
    graph = Graph(formulas, rules, factors)
    plan, left_out = ordering.plan_for(graph), set(graph.wide)
    if plan is None:
        # Rules that fit inside factors add no ties, so the factors alone may still be cheap.
        left_out = {*range(len(rules))} - lowering.Folding(graph, rules, factors).folded
        if (plan := ordering.plan_for(Graph(formulas, lowering.without(rules, left_out), factors))) is None:
            return None
    answer = ordering.answer_by(plan)
    if not left_out or answer.assignment is None:
        return answer
    cost = evaluation.cost(formulas, Rules(rules[index] for index in left_out), answer.assignment, False)
    return answer._replace(is_proved=cost == 0) if cost < math.inf else None


def _by_highs(attempt: _Attempt) -> Answer:
    # Most applications never get here, and so never load HiGHS.
    from lbj._solving.ilp import branching

    problem, scored = attempt.problem, attempt.scored
    problem = lowering.with_large_tables_as_rules(problem) if len(problem.factors) else problem
    program, most = lowering.program_of(problem, scored=scored), lowering.best_total(problem.factors)

    def cost(assignment: array[int]) -> float:
        return _cost(problem, assignment, scored) + max(most - problem.factors.score(problem.formulas, assignment), 0)

    return branching.solve(problem.formulas, program, cost, attempt.known, attempt.deadline)


def _cost(problem: GroundProblem, assignment: array[int], scored: bool) -> float:
    """What it loses to the rules, and if `scored`, against each choice's best value."""
    formulas, rules, _, clauses = problem
    is_barred = len(clauses) and not clauses.hold(formulas, assignment)
    return math.inf if is_barred else evaluation.cost(formulas, rules, assignment, scored)
