"""From a ground problem to its integer program. The rules' rows come from `translation`, and the factors' from here."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._logic.factors import Factors
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import patience
from lbj._solving.elimination.graph import Graph
from lbj._solving.ilp import rows
from lbj._solving.ilp.program import CostTables, LinearProgram

# A larger table, if few of its scores differ from the usual one, gets a column for only those.
LARGEST_DENSE = 20_000


def program_of(
    problem: GroundProblem, *, choices: Collection[int] = (), deadline: float = math.inf, **settings: Any
) -> LinearProgram:
    """Of the choices that nothing reads, only `choices` get columns. The settings are for `LinearProgram.of`.

    On a chain this is the flow form, whose relaxation is integral: rules between neighbours are in the columns.
    """
    formulas, rules, factors, clauses = problem
    if len(clauses):
        program = LinearProgram.of(formulas, rules, choices=range(len(formulas.sizes())), **settings)
        return replace(program, **rows.with_clauses(clauses, formulas, program))
    if not len(factors):
        return LinearProgram.of(formulas, rules, choices=choices, **settings)
    folding = _Folding(Graph(formulas, rules, factors), rules, factors)
    tables = folding.costs(deadline)
    opened = sorted({*choices, *(choice for scope in tables for choice in scope)})
    program = LinearProgram.of(formulas, rules.without(folding.folded), choices=opened, **settings)
    return program.with_tables(formulas, tables, deadline)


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
        homeless = {*graph.wide, *(rule for term, rule, *_ in self._placed if self._hosts[term] is None)}
        self.folded = {rule for _, rule, *_ in self._placed} - homeless

    def costs(self, deadline: float) -> CostTables:
        tables: dict[tuple[int, ...], NDArray[np.float64]] = {}
        for term, costs in self._each_cost():
            patience.check(deadline)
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
        for term, rule, failing, misses in self._placed:
            if rule in self.folded:
                if term not in of_rules:
                    of_rules[term] = np.zeros(math.prod(self._sizes[choice] for choice in self._scopes[term]))
                # A reward is lost wherever the rule holds.
                weight = self._rules[rule][1]
                of_rules[term] += max(-weight, 0)
                of_rules[term][failing] += weight * misses
        yield from of_rules.items()


def with_large_tables_as_rules(problem: GroundProblem) -> GroundProblem:
    formulas, rules, factors, _ = problem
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
    potentials = [factors.potentials[each] for each in kept]
    return GroundProblem(formulas, rules, Factors.from_pieces(joined.tobytes(), starts.tobytes(), potentials))
