"""Solving by message passing, with any wider rules left out."""

from __future__ import annotations

import math

from lbj._logic import evaluation
from lbj._logic.problem import GroundProblem
from lbj._solving.answer import Answer
from lbj._solving.elimination.graph import Graph
from lbj._solving.pairwise.branching import search
from lbj._solving.pairwise.network import network_of

METHOD = "message passing"
# The search may take about as long as HiGHS needs for one relaxation, in nanoseconds.
BUDGET, BUDGET_PER_COST = 1_000_000, 1500
# The work grows exponentially with the gap, so a second search is tried only if that is below so many mean regrets.
_NARROW_GAP = 6
# The second search has twice the budget, and this much more.
MORE_BUDGET = 20_000_000
# Sums of larger costs could overflow.
_LARGEST_COST = 1e280
# A cell takes 8 bytes. The search's copies may have as many again.
_MOST_CELLS = 2**24
# Messages are rounded at the size of the largest cost. An optimum below this share of it was found too coarsely.
_COARSE = 1e-4
_RESOLUTION = 1e-9


def solve(problem: GroundProblem, deadline: float) -> Answer | None:
    """None if it does not apply, or if its answer breaks a hard rule that was left out."""
    formulas, rules, factors, _ = problem
    graph, best, cost = Graph(formulas, rules, factors, 2, False, deadline), None, math.inf
    extra = 0
    while True:
        if (network := network_of(graph, _MOST_CELLS)) is None:
            return None
        budget = BUDGET + BUDGET_PER_COST * network.cost_count()
        # No better answer pays as much as a known one, so such costs need not set the scale.
        if (largest := network.forbid_from(cost)) > _LARGEST_COST:
            return None
        found, cost, gap = search(network, cost, budget + extra, _MOST_CELLS, deadline)
        best, is_coarse = best if found is None else found, 0 < cost < _COARSE * largest
        # A complete network is mostly an assignment, for which HiGHS's bound is far tighter.
        if not (extra or network.is_complete) and 0 < gap < _NARROW_GAP * network.mean_regret():
            extra = budget + MORE_BUDGET
        elif gap or not is_coarse:
            break
    if best is None:
        return Answer(None, not gap, METHOD)
    if lost := evaluation.cost(formulas, rules.only(graph.wide), best, False):
        return None if lost == math.inf else Answer(best, False, METHOD)
    return Answer(best, not gap, METHOD, math.inf if is_coarse else gap, _RESOLUTION)
