"""Finding an order in which a problem's choices are cheap to eliminate."""

from __future__ import annotations

from collections.abc import Sequence

from lbj._solving.answer import Answer
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.heuristic import cell_count, smallest_first
from lbj._solving.elimination.plan import Elimination

# Elimination may take about as many sums as HiGHS would need time for: some to start, and some for each column.
BUDGET = 3e6
BUDGET_PER_CELL = 50


def plan_for(graph: Graph, more: float = 0) -> Elimination | None:
    """`more` adds to the budget."""
    if (plan := Elimination(graph, None, 0)).is_affordable:
        return plan
    budget = more + BUDGET + BUDGET_PER_CELL * cell_count(graph)
    order = smallest_first(graph, budget)
    return plan if order is not None and (plan := Elimination(graph, order, budget)).is_affordable else None


def answer_by(plan: Elimination) -> Answer:
    return Answer(plan.solve(), True, method_of(plan))


def method_of(plan: Elimination) -> str:
    return "Viterbi" if plan.is_forest else "variable elimination"


def first_off_chain(scopes: Sequence[tuple[int, ...]]) -> tuple[int, str] | None:
    """The first term with which these are no longer chains, and what it does."""
    neighbours: dict[int, set[int]] = {}
    # For each end of a chain, its other end.
    ends: dict[int, int] = {}
    for term, scope in enumerate(scopes):
        first, *others = sorted({*scope})
        if len(others) > 1:
            return term, "ties more than two variables"
        if not others or (second := others[0]) in neighbours.get(first, ()):
            continue
        for one, other in ((first, second), (second, first)):
            neighbours.setdefault(one, set()).add(other)
            if len(neighbours[one]) > 2:
                return term, "gives a variable a third neighbour"
        if ends.get(first) == second:
            return term, "closes a loop"
        left, right = ends.pop(first, first), ends.pop(second, second)
        ends[left], ends[right] = right, left
    return None
