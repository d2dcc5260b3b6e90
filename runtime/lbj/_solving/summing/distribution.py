"""The distribution over a ground problem's answers: exactly if that is affordable, and otherwise as an estimate."""

from __future__ import annotations

import itertools
import math
from array import array
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lbj._limits import COUNTING
from lbj._locks import cached_property
from lbj._logic import evaluation
from lbj._logic.factors import Factors, Potential
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import rewriting
from lbj._solving.elimination import ordering
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.plan import Elimination
from lbj._solving.summing.base import Summing
from lbj._solving.summing.buckets import Buckets
from lbj._solving.summing.trellis import TooLarge, Trellis

# A sum in a table costs about this share of a step in a trellis.
_SUMS_TO_A_STEP = 5
# An estimate is the mean of this many, each from a trellis with up to so many states in a layer.
_ESTIMATES, MOST_STATES, _FEWEST_STATES = 16, 2000, 16


class Intractable(Exception):
    def __init__(self, rules: Sequence[int]) -> None:
        """The indexes of the wide rules. If there are none, the fault is in the loops of the factors and the others."""
        self.rules = rules


def sharpened(problem: GroundProblem, factor: float) -> GroundProblem:
    """With its objective times a positive factor."""
    formulas, rules, factors, _ = problem
    if factor == 1 or not len(formulas.best_values()):
        return problem
    scaled = {each: Potential(factor * each.array) for each in {*factors.potentials}}
    return GroundProblem(
        formulas.with_scores(factor * np.frombuffer(formulas.pieces()[3])),
        Rules((literal, factor * weight) for literal, weight in rules),
        Factors.from_pieces(*factors.pieces(), [scaled[each] for each in factors.potentials]),
    )


def narrowed(problem: GroundProblem) -> GroundProblem:
    """Wide hard rules become narrow ones where they can. Each rule keeps its index, and the new ones come last."""
    formulas, rules, factors, _ = problem
    wide = (
        {index for index in Graph(formulas, rules, factors).wide if rules[index][1] == math.inf} if len(rules) else ()
    )
    parts = {index: rewriting.conjuncts(formulas, rules.only([index]), distributes=True) for index in sorted(wide)}
    parts = {index: own for index, own in parts.items() if not Graph(formulas, own, Factors(), gives_up=True).wide}
    if not parts:
        return problem
    kept = ((1, 0.0) if index in parts else rule for index, rule in enumerate(rules))
    return problem.with_rules([*kept, *(rule for own in parts.values() for rule in own)])


def exactly(problem: GroundProblem, learned: Mapping[int, int] | None = None) -> Summing:
    """`learned` has the number of the penalty for each rule whose weight will change. Those are from 0, with no gap."""
    graph, learned = Graph(*problem[:3]), learned or {}
    if not graph.wide and (line := Elimination(graph, None, 0)).is_affordable:
        return Buckets(line)
    limit = COUNTING.read()
    if not graph.wide and (plan := ordering.plan_for(graph, _SUMS_TO_A_STEP * limit - ordering.BUDGET)):
        return Buckets(plan)
    firsts = {number: index for index, number in sorted(learned.items(), key=lambda pair: pair[1])}
    meters = [Rules((graph.rules[index][0], learned.get(index) == number) for index in graph.wide) for number in firsts]
    try:
        return Trellis(graph, Elimination(graph, None, 0).sequence(), [*firsts.values()], meters, limit)
    except TooLarge:
        raise Intractable(graph.wide) from None


class Distribution:
    def __init__(self, problem: GroundProblem, *, approximate: bool = False) -> None:
        """Raises Intractable unless it may `approximate`. If there is no answer, `log_partition` is minus infinity."""
        self.problem, self.is_exact = problem, True
        try:
            parts = [exactly(narrow := narrowed(problem))]
        except Intractable:
            if not approximate:
                raise
            parts, self.is_exact = _thinned(narrow), False
        sums = [each.log_sum() for each in parts]
        self._parts = [(each, total) for each, total in zip(parts, sums, strict=True) if total > -math.inf]
        self._log_mean = sums[0] if self.is_exact else float(np.logaddexp.reduce(sums)) - math.log(len(sums))
        self._is_fresh, self._constant = True, parts[0].graph.constant

    @property
    def is_empty(self) -> bool:
        return not self._parts

    @cached_property
    def log_partition(self) -> float:
        formulas, rules, _, _ = self.problem
        best, constant = formulas.best_values(), rules.only(self._constant)
        lost = sum(miss * constant[index][1] for index, miss in evaluation.misses(formulas, constant, best).items())
        return self._log_mean + formulas.score(best) - lost

    def _refreshed(self) -> list[Summing]:
        for each, _ in () if self._is_fresh else self._parts:
            each.log_sum()
        self._is_fresh = True
        return [each for each, _ in self._parts]

    def marginals(self) -> NDArray[np.float64]:
        """Laid out as the scores are."""
        found = [each.marginals() for each in self._refreshed()]
        return np.minimum(found[0] if len(found) == 1 else np.mean(found, axis=0), 1)

    def probability(self, fixed: array[int]) -> float:
        """That each choice has its value here, unless that is -1."""
        self._is_fresh = False
        return min(
            math.fsum(math.exp(each.log_sum(fixed) - total) for each, total in self._parts) / len(self._parts), 1
        )

    def probability_within(self, allowed: Mapping[int, Sequence[bool]]) -> float:
        """That each of these choices has one of the values that are marked. The distribution must be exact."""
        if not all(map(any, allowed.values())):
            return 0
        (summing, total), (usual, offsets, best) = self._parts[0], self._layout
        scores, self._is_fresh = usual.copy(), False
        for choice, is_allowed in allowed.items():
            scores[offsets[choice] : offsets[choice + 1]][np.logical_not(is_allowed)] = -math.inf
        return min(math.exp(summing.log_sum_under(scores) - best - total), 1)

    @cached_property
    def _layout(self) -> tuple[NDArray[np.float64], list[int], float]:
        formulas = self.problem.formulas
        offsets = [0, *itertools.accumulate(formulas.sizes())]
        return np.frombuffer(formulas.pieces()[3]), offsets, formulas.score(formulas.best_values())

    def samples(self, count: int, seed: int) -> list[array[int]]:
        (summing,), random = self._refreshed(), np.random.RandomState(seed)
        return [summing.sample(random) for _ in range(count)]


def _thinned(problem: GroundProblem) -> list[Summing]:
    """Trellises that keep a sample of each layer's states (Fearnhead and Clifford, 2003). Each sum is unbiased."""
    graph, random = Graph(*problem[:3]), np.random.RandomState(0)
    sequence, values = Elimination(graph, None, 0).sequence(), sum(graph.formulas.sizes())
    most = min(max(COUNTING.read() // (_ESTIMATES * values), _FEWEST_STATES), MOST_STATES)

    def thin(logarithms: NDArray[np.float64]) -> NDArray[np.float64]:
        if len(logarithms) <= most:
            return np.zeros(len(logarithms))
        weights = np.exp(logarithms - logarithms.max())
        order = np.argsort(-weights, kind="stable")
        # The heaviest are sure to stay. The others stay in proportion to their weights, which are raised to make up.
        levels = np.cumsum(weights[order][::-1])[::-1][:most] / np.arange(most, 0, -1)
        level = max(levels[np.argmax(weights[order[:most]] <= levels)], 1e-300)
        chances = np.minimum(weights / level, 1)
        is_kept = np.diff(np.floor(np.cumsum(np.concatenate([[random.random_sample()], chances])))) > 0
        return np.where(is_kept | (chances == 1), -np.log(np.maximum(chances, 1e-300)), -np.inf)

    return [Trellis(graph, sequence, [], [], 2**60, thin) for _ in range(_ESTIMATES)]
