"""Exact inference with factors: elimination where that is enough, and else a linear program over their combinations."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._logic import evaluation
from lbj._logic.factors import Factors
from lbj._logic.formulas import Formulas, Rules
from lbj._solving.answer import Answer
from lbj._solving.elimination import ordering as structure
from lbj._solving.elimination.graph import Graph
from lbj._solving.ilp.program import CostTables, LinearProgram

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A larger table, if few of its scores differ from the usual one, gets a column for only those.
LARGEST_DENSE = 20_000


def solve(
    formulas: Formulas, rules: Rules, factors: Factors, deadline: float, any_answer: Callable[[], Answer]
) -> Answer:
    graph = Graph(formulas, rules, factors)
    plan, left_out = structure.plan_for(graph), set(graph.wide)
    if plan is None:
        # Rules that fit inside factors add no ties, so the factors alone may still be cheap.
        left_out = {*range(len(rules))} - _Folding(graph, rules, factors).folded
        plan = structure.plan_for(Graph(formulas, _without(rules, left_out), factors))
    known = None
    if plan is not None:
        answer = structure.answer_by(plan)
        if not left_out or (known := answer.assignment) is None:
            return answer
        cost = evaluation.cost(formulas, Rules(rules[index] for index in left_out), known, False)
        if cost == 0:
            return answer
        known = known if cost < math.inf else None
    if known is None and deadline < math.inf:
        known = any_answer().assignment
    return _by_highs(formulas, *_large_tables_as_rules(formulas, rules, factors), known, deadline)


def _by_highs(formulas: Formulas, rules: Rules, factors: Factors, known: array[int] | None, deadline: float) -> Answer:
    from lbj._solving.ilp import branching as ilp

    program, most = program_of(formulas, rules, factors), best_total(factors)

    def cost(assignment: array[int]) -> float:
        return evaluation.cost(formulas, rules, assignment, True) + max(most - factors.score(formulas, assignment), 0)

    return ilp.solve(formulas, program, cost, known, deadline)


def best_total(factors: Factors) -> float:
    return sum(float(potential.array.max()) for potential in factors.potentials)


def program_of(formulas: Formulas, rules: Rules, factors: Factors, choices: Collection[int] = ()) -> LinearProgram:
    """On a chain this is the flow form, whose relaxation is integral: rules between neighbours are in the columns."""
    folding = _Folding(Graph(formulas, rules, factors), rules, factors)
    tables = folding.costs()
    opened = sorted({*choices, *(choice for scope in tables for choice in scope)})
    return LinearProgram.of(formulas, _without(rules, folding.folded), choices=opened).with_tables(formulas, tables)


def _without(rules: Rules, left_out: Collection[int]) -> Rules:
    return Rules(rule for index, rule in enumerate(rules) if index not in left_out)


class _Folding:
    """Puts each rule into a factor that has all of its choices."""

    def __init__(self, graph: Graph, rules: Rules, factors: Factors) -> None:
        self._rules, self._factors, self._sizes = rules, factors, graph.formulas.sizes()
        self._scopes, self._placed = graph.all_scopes(), graph.placed_rules()
        around: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)
        for scope in dict.fromkeys(tuple(sorted({*scope})) for scope in self._scopes[: len(factors)]):
            for choice in scope:
                around[choice].append(scope)
        self._hosts = [next((each for each in around[scope[0]] if {*scope} <= {*each}), None) for scope in self._scopes]
        homeless = {*graph.wide, *(rule for term, rule, _ in self._placed if self._hosts[term] is None)}
        self.folded = {rule for _, rule, _ in self._placed} - homeless

    def costs(self) -> CostTables:
        tables: dict[tuple[int, ...], NDArray[np.float64]] = {}
        for term, costs in self._each_cost():
            scope, host = self._scopes[term], self._hosts[term]
            assert host is not None
            axes = [host.index(choice) for choice in scope]
            # This sorts the axes, and takes the diagonal where a choice repeats.
            operands: list[Any] = [costs.reshape([self._sizes[choice] for choice in scope]), axes, sorted({*axes})]
            costs = np.einsum(*operands)
            shape = [self._sizes[choice] if choice in scope else 1 for choice in host]
            tables.setdefault(host, np.zeros([self._sizes[choice] for choice in host]))[...] += costs.reshape(shape)
        return tables

    def _each_cost(self) -> Iterator[tuple[int, NDArray[np.float64]]]:
        for term, potential in enumerate(self._factors.potentials):
            yield term, potential.array.max() - potential.array
        of_rules: dict[int, NDArray[np.float64]] = {}
        for term, rule, failing in self._placed:
            if rule in self.folded:
                if term not in of_rules:
                    of_rules[term] = np.zeros(math.prod(self._sizes[choice] for choice in self._scopes[term]))
                # A reward is lost wherever the rule holds.
                weight = self._rules[rule][1]
                of_rules[term] += max(-weight, 0)
                of_rules[term][failing] += weight
        yield from of_rules.items()


def _large_tables_as_rules(formulas: Formulas, rules: Rules, factors: Factors) -> tuple[Rules, Factors]:
    rules, kept, sizes = rules.copy(), [], formulas.sizes()
    for factor, potential in enumerate(factors.potentials):
        scores, scope = potential.array, factors.scope(factor)
        if len(scores) > LARGEST_DENSE and 2 * len(unusual := np.flatnonzero(scores != np.median(scores))) < len(
            scores
        ):
            combinations = zip(
                *(axis.tolist() for axis in np.unravel_index(unusual, [sizes[each] for each in scope])), strict=True
            )
            for values, gain in zip(combinations, (scores[unusual] - np.median(scores)).tolist(), strict=True):
                rules.add(
                    formulas.enough(1, [-formulas.atom(*each) for each in zip(scope, values, strict=True)]), -gain
                )
        else:
            kept.append(factor)
    scopes = [factors.scope(factor) for factor in kept]
    starts = np.cumsum([0, *map(len, scopes)], dtype=np.int32)
    joined = array("i", [choice for scope in scopes for choice in scope])
    return rules, Factors.from_pieces(joined.tobytes(), starts.tobytes(), [factors.potentials[each] for each in kept])
