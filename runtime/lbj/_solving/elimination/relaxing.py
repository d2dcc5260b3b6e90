"""Elimination with some rules left out. Each of those gets counters only once an answer has broken it."""

from __future__ import annotations

import math
from array import array
from dataclasses import dataclass

from lbj._logic import evaluation
from lbj._logic.factors import Factors
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import rewriting
from lbj._solving.counters import Counters
from lbj._solving.elimination import ordering
from lbj._solving.elimination.graph import WIDEST_TABLE, Graph
from lbj._solving.elimination.guided import Guide
from lbj._solving.elimination.plan import Elimination
from lbj._solving.elimination.prices import Pricing

# The work of a search, in about nanoseconds: some to start, some for each choice of each answer, and as much as the
# elimination's.
BUDGET, BUDGET_PER_CHOICE = 150_000, 3000
# With prices it is the last method before HiGHS, and may take this many times as long, in a few hundred megabytes.
_PRICED_SHARE, _MOST_PRICED = 100, 200_000_000
_PRICING_STEPS = 300
_WIDEST_STATE = 256
_ROUND = 10_000
# Scores are rounded at 1e-16 of what the prices add to them, which must be far below the cost of the answer.
_LARGEST_PAYMENT = 1e7
PRICED_RESOLUTION = 1e-16 * _LARGEST_PAYMENT


@dataclass(slots=True)
class Relaxation:
    problem: GroundProblem
    plan: Elimination
    # The rules that are in the plan's tables, and the others.
    kept: Rules
    left_out: Rules
    deadline: float = math.inf
    # How the last search found its answers; and the best answer that it met, if it gave up.
    method: str = ""
    known: array[int] | None = None

    def best(self, count: int = 1, is_distinct: bytearray | None = None, share: float = 1) -> list[array[int]] | None:
        """As `Guide.search` gives them, within this share of the usual work."""
        return self._searched(self.plan, {}, count, is_distinct, int(share * self._budget(count)))

    def best_at_length(self, count: int, is_distinct: bytearray | None) -> list[array[int]] | None:
        """Like `best`, with a larger budget, for when the alternative is a HiGHS solve for each answer."""
        return self._searched(self.plan, {}, count, is_distinct, min(_PRICED_SHARE * self._budget(count), _MOST_PRICED))

    def best_with_prices(self, count: int = 1, is_distinct: bytearray | None = None) -> list[array[int]] | None:
        formulas, _, factors, _ = self.problem
        choices = len(formulas.sizes())
        # Where rules far outnumber the choices, a linear program finds their prices sooner.
        if (
            len(self.left_out) > 2 * choices + 100
            or not (pricing := Pricing(formulas, self.kept, self.left_out)).priced
        ):
            return None
        if (
            plan := ordering.plan_for(graph := Graph(formulas, pricing.rules, factors, 2, False, self.deadline))
        ) is None:
            return None
        if any(index < len(self.kept) for index in graph.wide):
            return None
        pricing.settle(plan, _PRICING_STEPS, self.deadline)
        self.known = pricing.known or self.known
        if all(len(scope) == 1 for scope in graph.all_scopes()):
            # With the doubtful choices last, their combinations need not each be carried past all the others.
            plan = Elimination(graph, sorted(range(choices), key=Guide(plan).margins().__getitem__), 0)
        prices = {index: price for index, price in zip(pricing.priced, pricing.prices.tolist(), strict=True) if price}
        budget = self._budget(count)
        found = self._searched(plan, prices, count, is_distinct, max(budget, min(_PRICED_SHARE * budget, _MOST_PRICED)))
        is_coarse = found and 0 < self.problem.cost(found[0]) < pricing.largest_payment / _LARGEST_PAYMENT
        return None if is_coarse else found

    def _budget(self, count: int) -> int:
        return min(
            BUDGET + BUDGET_PER_CHOICE * count * len(self.problem.formulas.best_values()) + int(self.plan.work), 2**60
        )

    def _searched(
        self, plan: Elimination, prices: dict[int, float], count: int, is_distinct: bytearray | None, budget: int
    ) -> list[array[int]] | None:
        """The rules that have `prices` are counted from the start."""
        formulas, left_out, guide = self.problem.formulas, self.left_out, Guide(plan)
        watched, counted = left_out.only(prices), {*prices}
        while True:
            if count == 1 and not counted:
                found: list[array[int]] | None = guide.best()
            elif (counters := Counters(formulas, watched, plan.sequence(), [*prices.values()])).width > _WIDEST_STATE:
                return None
            else:
                found = guide.search(counters, count, is_distinct, budget, self.deadline)
            if found is None:
                return None
            broken = {index for each in found for index in evaluation.losing(formulas, left_out, each)}
            is_feasible = all(left_out[index][1] < math.inf for index in broken)
            if broken <= counted:
                is_wide = counted and Graph(formulas, left_out.only(counted), Factors(), 2, True).wide
                self.method = "best-first search" if is_wide else ordering.method_of(plan)
                # Counters add in another order than the evaluator, which has the last word.
                return found if is_feasible else None
            if is_feasible and self.known is None:
                self.known = found[0]
            # A counter hears of an inner part only at its end, but of each clause as soon as it fails.
            for rule in rewriting.conjuncts(formulas, left_out.only(sorted(broken - counted)), distributes=True):
                watched.add(*rule)
            counted |= broken
            budget -= _ROUND + len(left_out)


def of_factors(problem: GroundProblem, deadline: float = math.inf) -> Relaxation | None:
    """A relaxation that keeps the factors, and leaves out all the rules."""
    formulas, rules, factors, _ = problem
    if (plan := ordering.plan_for(Graph(formulas, none := Rules(), factors))) is None:
        return None
    return Relaxation(problem, plan, none, rewriting.conjuncts(formulas, rules) if len(rules) else none, deadline)


def of_narrow_rules(problem: GroundProblem, deadline: float = math.inf) -> Relaxation | None:
    """With just the rules left out that are too wide for tables. Without factors, that is any over three choices.

    Raises `patience.OutOfTime` if making the tables outlasts the deadline.
    """
    formulas, rules, factors, _ = problem
    widest = WIDEST_TABLE if len(factors) else 2
    if not (graph := Graph(formulas, rules, factors, widest, True, deadline)).wide:
        return (
            None if (plan := ordering.plan_for(graph)) is None else Relaxation(problem, plan, rules, Rules(), deadline)
        )
    for distributes in (True, False):
        split = rewriting.conjuncts(formulas, rules, distributes)
        if plan := ordering.plan_for(graph := Graph(formulas, split, factors, widest, False, deadline)):
            return Relaxation(problem, plan, split.without(graph.wide), split.only(graph.wide), deadline)
    return None
