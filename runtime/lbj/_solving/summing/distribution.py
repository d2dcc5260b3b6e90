"""The distribution over a ground problem's answers: exactly if that is affordable, and otherwise as an estimate."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from lbj._limits import COUNTING
from lbj._locks import cached_property
from lbj._logic import evaluation
from lbj._logic.components import Components
from lbj._logic.factors import Factors, Potential
from lbj._logic.problem import GroundProblem, Part
from lbj._logic.rules import Rules
from lbj._solving import planning, rewriting
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.plan import Elimination
from lbj._solving.planning import Intractable as Intractable
from lbj._solving.summing import estimates
from lbj._solving.summing.base import Summing
from lbj._solving.summing.buckets import Buckets
from lbj._solving.summing.estimates import Estimate
from lbj._solving.summing.estimates import Untrusted as Untrusted
from lbj._solving.summing.global_sums import GlobalSums
from lbj._solving.summing.product import Multiplicand, Product
from lbj._solving.summing.trellis import Trellis

# An estimate is the mean of this many, each from a trellis with up to so many states in a layer.
_ESTIMATES, MOST_STATES, _FEWEST_STATES = 16, 2000, 16
# If the logarithms of their sums are spread wider than this, a few states have had all the weight.
_WIDEST_SPREAD = 1.0
# Training sums at every step. Where it could estimate, it sums exactly only within this share of the limit.
_SHARE_IN_TRAINING = 0.02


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
    return _narrowed(problem, Graph(*problem[:3])) if len(problem.rules) else problem


def _narrowed(problem: GroundProblem, graph: Graph) -> GroundProblem:
    formulas, rules, _, _ = problem
    pieces, owners = Rules(), []
    for index in graph.wide:
        if rules[index][1] == math.inf:
            for rule in rewriting.conjuncts(formulas, rules.only([index]), distributes=True):
                pieces.add(*rule)
                owners.append(index)
    if not (split := owners and {*owners} - {owners[each] for each in Graph(formulas, pieces, Factors()).wide}):
        return problem
    kept = ((1, 0.0) if index in split else rule for index, rule in enumerate(rules))
    return problem.with_rules([*kept, *(rule for rule, owner in zip(pieces, owners, strict=True) if owner in split)])


def exactly(
    problem: GroundProblem, learned: Mapping[int, int] | None = None, on_estimate: Callable[[], None] | None = None
) -> Summing:
    """`learned` has the number of the penalty for each rule whose weight will change. Those are from 0, with no gap.

    Raises Intractable if any one component is past the limit on counting. Given `on_estimate`, a component that is
    a global constraint alone gets rough marginals instead, and that is called.
    """
    graph, learned = Graph(*problem[:3]), learned or {}
    if plan := planning.in_one_pass(graph):
        return Buckets(plan)
    # A sum over spelled-out rules has its own copy of the weights, which a product keeps up to date.
    if (components := Components(*problem)).count <= 1 and not (learned and planning.has_global(problem)):
        return _summing(problem, graph, learned, on_estimate)
    first = len(problem.factors)
    terms = {scope: term for term, scope in enumerate(graph.all_scopes()[first:], first)}
    parts = (Part.of(components, numbers) for numbers in planning.groups_for_sums(components, graph))
    return Product(graph, [_multiplicand(part, terms, learned, on_estimate) for part in parts])


def _summing(
    problem: GroundProblem, graph: Graph, learned: Mapping[int, int], on_estimate: Callable[[], None] | None
) -> Summing:
    if on_estimate is None or (found := planning.for_estimate(problem)) is None or not found.is_alone:
        return planning.for_sums(problem, graph, learned)
    if not planning.is_past_exact_sums(problem, found):
        with contextlib.suppress(Intractable):
            return planning.for_sums(problem, graph, learned, share=_SHARE_IN_TRAINING)
    on_estimate()
    return GlobalSums(found, learned, estimates.for_training(found.constraint))


def _multiplicand(
    part: Part, terms: Mapping[tuple[int, ...], int], learned: Mapping[int, int], on_estimate: Callable[[], None] | None
) -> Multiplicand:
    """`terms` has those of the whole's rules, by their choices."""
    own = {index: learned[origin] for index, origin in enumerate(part.rules) if origin in learned}
    penalties, graph = array("i", sorted({*own.values()})), Graph(*part.problem[:3])
    with _naming_rules_of_whole(part):
        places = {index: penalties.index(number) for index, number in own.items()}
        summing = _summing(part.problem, graph, places, on_estimate)
    scopes = (
        tuple(part.choices[choice] for choice in scope) for scope in summing.graph.all_scopes()[len(part.factors) :]
    )
    own_terms = array("i", [*part.factors, *(terms.get(scope, -1) for scope in scopes)])
    return Multiplicand(summing, part.choices, part.rules, own_terms, penalties)


@contextlib.contextmanager
def _naming_rules_of_whole(part: Part) -> Iterator[None]:
    try:
        yield
    except Intractable as fault:
        raise Intractable([part.rules[index] for index in fault.rules if index < len(part.rules)]) from None


class Distribution:
    """Components are independent, so each is summed over, held to the limit on counting, or estimated, on its own."""

    def __init__(self, problem: GroundProblem, *, approximate: bool = False) -> None:
        """Raises Intractable unless it may `approximate`. If there is no answer, `log_partition` is minus infinity."""
        self.problem, graph = problem, Graph(*problem[:3])
        # Sums that cover each choice once; and by their numbers, those over single components.
        self._blocks: list[_Block | Estimate] = []
        self._alone: dict[int, _Block | Estimate] = {}
        plan = planning.in_one_pass(graph)
        self._is_whole = plan is not None or self._components.count <= 1
        if self._is_whole:
            self._blocks.append(_block(problem, range(problem.formulas.choice_count), plan or graph, approximate))
        else:
            for numbers in planning.groups_for_sums(self._components, graph):
                self._blocks.append(block := self._block_of(numbers, approximate))
                if block.is_empty:
                    break
        self.is_exact = all(each.is_exact for each in self._blocks)
        self.is_empty = self._blocks[-1].is_empty

    @cached_property
    def _components(self) -> Components:
        return Components(*self.problem)

    def _block_of(self, numbers: list[int], approximate: bool = False) -> _Block | Estimate:
        part = Part.of(self._components, numbers)
        with _naming_rules_of_whole(part):
            block = _block(part.problem, part.choices, Graph(*part.problem[:3]), approximate)
        if len(numbers) == 1:
            self._alone[numbers[0]] = block
        return block

    @cached_property
    def log_partition(self) -> float:
        return math.fsum(each.log_partition() for each in self._blocks)

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        """The choices of the blocks, end to end."""
        return np.fromiter(itertools.chain.from_iterable(each.choices for each in self._blocks), np.intp)

    def marginals(self) -> NDArray[np.float64]:
        """Laid out as the scores are."""
        if self._is_whole:
            return self._blocks[0].marginals()
        owners = np.repeat(self._order, np.array(self.problem.formulas.sizes())[self._order])
        return np.concatenate([each.marginals() for each in self._blocks])[np.argsort(owners, kind="stable")]

    def probability(self, fixed: array[int]) -> float:
        """That each choice has its value here, unless that is -1."""
        if self._is_whole:
            return self._blocks[0].probability(fixed)
        owns = ((each, array("i", map(fixed.__getitem__, each.choices))) for each in self._blocks)
        return math.prod((each.probability(own) for each, own in owns if max(own, default=-1) >= 0), start=1.0)

    def probability_within(self, allowed: Mapping[int, Sequence[bool]]) -> float:
        """That each of these choices has one of the values that are marked. The distribution must be exact.

        It sums over only the components that have these choices.
        """
        if not all(map(any, allowed.values())):
            return 0
        if self._components.count <= 1:
            return cast(_Block, self._blocks[0]).probability_within(allowed)
        touched: defaultdict[_Block, dict[int, Sequence[bool]]] = defaultdict(dict)
        for choice, is_allowed in allowed.items():
            number = self._components.of_choice(choice)
            block = cast(_Block, self._alone.get(number) or self._block_of([number]))
            touched[block][bisect.bisect_left(block.choices, choice)] = is_allowed
        return math.prod((block.probability_within(own) for block, own in touched.items()), start=1.0)

    def samples(self, count: int, seed: int) -> list[array[int]]:
        random = np.random.RandomState(seed)
        if self._is_whole:
            return [self._blocks[0].sample(random) for _ in range(count)]
        places = np.argsort(self._order)
        drawn = (b"".join([each.sample(random) for each in self._blocks]) for _ in range(count))
        return [array("i", np.frombuffer(each, np.int32)[places].tobytes()) for each in drawn]


def _block(
    problem: GroundProblem, choices: Sequence[int], source: Graph | Elimination, approximate: bool
) -> _Block | Estimate:
    """`choices` are the numbers of its own in the whole. `source` is its plan if it has one, or its graph."""
    if isinstance(source, Elimination):
        return _Block(problem, choices, [Buckets(source)])
    found = planning.for_estimate(problem) if approximate else None
    if found is not None and planning.is_past_exact_sums(problem, found):
        return Estimate(found, choices)
    graph = source if (narrow := _narrowed(problem, source)) is problem else Graph(*narrow[:3])
    try:
        return _Block(problem, choices, [planning.for_sums(narrow, graph, {})])
    except Intractable:
        if not approximate:
            raise
    if planning.has_global(problem):
        if found is None:
            raise Untrusted
        return Estimate(found, choices)
    with contextlib.suppress(Untrusted):
        if found is not None:
            return Estimate(found, choices)
    return _Block(problem, choices, _thinned(graph)).checked()


class _Block:
    """The distribution over some components: one exact sum, or several estimates of it."""

    def __init__(self, problem: GroundProblem, choices: Sequence[int], summings: list[Summing]) -> None:
        self._problem, self.choices, self.is_exact = problem, choices, len(summings) == 1
        sums = [each.log_sum() for each in summings]
        self._sums = [(each, total) for each, total in zip(summings, sums, strict=True) if total > -math.inf]
        self._log_mean = sums[0] if self.is_exact else float(np.logaddexp.reduce(sums)) - math.log(len(sums))
        self._is_fresh, self._constant, self.is_empty = True, summings[0].graph.constant, not self._sums

    def checked(self) -> _Block:
        """Raises Untrusted unless its estimates agree."""
        if len(self._sums) < _ESTIMATES // 2 or np.std([total for _, total in self._sums]) > _WIDEST_SPREAD:
            raise Untrusted
        spread = np.std([each.marginals() for each, _ in self._sums], axis=0, ddof=1).max()
        if spread / math.sqrt(len(self._sums)) > estimates.LARGEST_ERROR:
            raise Untrusted
        return self

    def log_partition(self) -> float:
        if self.is_empty:
            return -math.inf
        formulas, rules, _, _ = self._problem
        best, constant = formulas.best_values(), rules.only(self._constant)
        lost = sum(miss * constant[index][1] for index, miss in evaluation.misses(formulas, constant, best).items())
        return self._log_mean + formulas.score(best) - lost

    def _refreshed(self) -> list[Summing]:
        for each, _ in () if self._is_fresh else self._sums:
            each.log_sum()
        self._is_fresh = True
        return [each for each, _ in self._sums]

    def marginals(self) -> NDArray[np.float64]:
        found = [each.marginals() for each in self._refreshed()]
        return np.minimum(found[0] if len(found) == 1 else np.mean(found, axis=0), 1)

    def probability(self, fixed: array[int]) -> float:
        self._is_fresh = False
        return min(math.fsum(math.exp(each.log_sum(fixed) - total) for each, total in self._sums) / len(self._sums), 1)

    def probability_within(self, allowed: Mapping[int, Sequence[bool]]) -> float:
        (summing, total), (usual, offsets, best) = self._sums[0], self._layout
        scores, self._is_fresh = usual.copy(), False
        for choice, is_allowed in allowed.items():
            scores[offsets[choice] : offsets[choice + 1]][np.logical_not(is_allowed)] = -math.inf
        return min(math.exp(summing.log_sum_under(scores) - best - total), 1)

    @cached_property
    def _layout(self) -> tuple[NDArray[np.float64], list[int], float]:
        formulas = self._problem.formulas
        offsets = [0, *itertools.accumulate(formulas.sizes())]
        return np.frombuffer(formulas.pieces()[3]), offsets, formulas.score(formulas.best_values())

    def sample(self, random: np.random.RandomState) -> array[int]:
        summings = self._refreshed()
        return summings[0 if self.is_exact else random.randint(len(summings))].sample(random)


def _thinned(graph: Graph) -> list[Summing]:
    """Trellises that keep a sample of each layer's states (Fearnhead and Clifford, 2003). Each sum is unbiased."""
    random = np.random.RandomState(0)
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
