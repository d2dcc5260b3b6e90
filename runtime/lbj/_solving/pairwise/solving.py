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
BUDGET, BUDGET_PER_CELL = 2_000_000, 3000
# A cell takes 8 bytes. The search's copies may have as many again.
_MOST_CELLS = 2**24
# Messages are rounded at the size of the largest cost. An optimum below this share of it was found too coarsely.
_COARSE = 1e-4
_RESOLUTION = 1e-9


def solve(problem: GroundProblem, deadline: float) -> Answer | None:
    """None if it does not apply, or if its answer breaks a hard rule that was left out."""
    formulas, rules, factors, _ = problem
    graph, best, cost = Graph(formulas, rules, factors, 2, False, deadline), None, math.inf
    while True:
        if (network := network_of(graph, _MOST_CELLS)) is None:
            return None
        # No better answer pays as much as a known one, so such costs need not be counted with.
        largest, budget = network.forbid_from(cost), BUDGET + BUDGET_PER_CELL * network.cell_count
        found, cost, gap = search(network, cost, budget, _MOST_CELLS, deadline)
        best, is_coarse = best if found is None else found, 0 < cost < _COARSE * largest
        if gap or not is_coarse:
            break
    if best is None:
        return Answer(None, not gap, METHOD)
    if lost := evaluation.cost(formulas, rules.only(graph.wide), best, False):
        return None if lost == math.inf else Answer(best, False, METHOD)
    return Answer(best, not gap, METHOD, math.inf if is_coarse else gap, _RESOLUTION)
