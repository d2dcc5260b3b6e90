"""Problems in which some costs dwarf all the others, as a penalty of 1e12 dwarfs scores near 1.

Solvers compare costs to one part in 10^7 to 10^12, so an answer that must pay a huge cost may get the small ones wrong.
Such a problem is solved again, in a form that has the same best answers and no huge costs.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lbj._logic import evaluation
from lbj._logic.evaluation import Verdict
from lbj._logic.factors import Factors, Potential
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import rewriting
from lbj._solving.answer import Answer

# A cost is huge if it is this many times all the smaller ones together.
_HUGE = 1000
# Costs that differ by less than this share may have been taken for equal.
_RESOLUTION = 1e-6
_MOST_PATTERNS = 50
# At most so many scores of factors are turned into rules.
_MOST_CELLS = 1000
# Trained scores have single precision. Two that differ by less than this share of their size are a tie.
_ROUNDING = 1e-6


def refined(problem: GroundProblem, answer: Answer, solve: Callable[[GroundProblem], Answer]) -> Answer:
    """`answer` is what `solve` gave, which is optimal only within its tolerance."""
    if answer.assignment is None or not answer.is_proved:
        return answer
    if not rewriting.has_wide_costs(*problem[:3], answer.assignment, 0.01 / answer.resolution):
        return answer
    gaps, weights = rewriting.score_gaps(problem.formulas), _weights(problem.rules)
    steps, most = rewriting.miss_ranges(problem.formulas, problem.rules)
    # Many factors may share one table, and each may pay any of its gaps.
    uses = Counter(problem.factors.potentials)
    tables, ties = [], 0.0
    for potential, count in uses.items():
        own = np.unique(_gaps_in(potential))
        is_tie = own <= _ROUNDING * abs(potential.array.max())
        tables.append((own[~is_tie], count))
        ties += count * float(own[is_tie].max())
    least = np.concatenate([gaps, np.abs(weights) * np.where(steps > 0, steps, 1), *(own for own, _ in tables)])
    greatest = np.concatenate([gaps, np.abs(weights) * most, *(own * count for own, count in tables)])
    if (tier := _top_tier(least, greatest, problem.cost(answer.assignment))) is None:
        return answer
    smallest, rest = tier[0], tier[1] + ties
    cells = sum(count * int((_gaps_in(each) >= smallest).sum()) for each, count in uses.items())
    if cells > _MOST_CELLS:
        return answer._replace(is_proved=False, gap=answer.resolution * problem.cost(answer.assignment))
    problem = _with_gaps_as_rules(_with_cells_as_rules(problem, smallest) if cells else problem, gaps, smallest)
    weights, (steps, most) = _weights(problem.rules), rewriting.miss_ranges(problem.formulas, problem.rules)
    huge = np.flatnonzero((np.abs(weights) * np.where(steps > 0, steps, 1) >= smallest) & np.isfinite(weights))
    if not steps[huge].all():
        return answer._replace(is_proved=False)
    if (smaller := _shrunk(weights[huge] * steps[huge], most[huge] / steps[huge], rest)) is not None:
        weights[huge] = smaller / steps[huge]
        return _solved(_reweighted(problem, weights), solve, answer)
    if (most[huge] > steps[huge]).any():
        return answer._replace(is_proved=False)
    return _by_patterns(problem, huge.tolist(), answer, solve)


def _solved(problem: GroundProblem, solve: Callable[[GroundProblem], Answer], earlier: Answer) -> Answer:
    """Solve a rewritten problem, and refine it in turn. The `earlier` answer stands if time runs out first."""
    found = refined(problem, solve(problem), solve)
    # A gap in the problem's new form says nothing of the old one.
    return earlier._replace(is_proved=False) if found.assignment is None else found._replace(gap=math.inf)


def _gaps_in(potential: Potential) -> NDArray[np.float64]:
    return float(potential.array.max()) - potential.array


def _weights(rules: Rules) -> NDArray[np.float64]:
    return np.frombuffer(rules.pieces()[1]).copy()


def _reweighted(problem: GroundProblem, weights: NDArray[np.float64]) -> GroundProblem:
    return problem.with_rules(Rules.from_pieces(problem.rules.pieces()[0], weights.tobytes()))


def _top_tier(least: NDArray[np.float64], most: NDArray[np.float64], paid: float) -> tuple[float, float] | None:
    """The smallest huge cost, and the sum of all smaller ones. A paid cost lies between its `least` and its `most`."""
    real = np.flatnonzero(np.isfinite(least) & (least > 0))
    order = real[np.argsort(least[real])]
    costs, below = least[order][1:], np.cumsum(most[order])[:-1]
    starts = np.flatnonzero((costs / _HUGE > below) & (costs <= paid * (1 + _RESOLUTION)))
    return (float(costs[starts[-1]]), float(below[starts[-1]])) if len(starts) else None


def _with_gaps_as_rules(problem: GroundProblem, gaps: NDArray[np.float64], smallest: float) -> GroundProblem:
    """A score that is a huge way below its choice's best becomes a rule against that value."""
    places = np.flatnonzero(np.isfinite(gaps) & (gaps >= smallest)).tolist()
    if not places:
        return problem
    scores, offsets = -gaps, np.cumsum([0, *problem.formulas.sizes()])
    scores[places] = 0
    formulas, rules = problem.formulas.with_scores(scores), problem.rules.copy()
    for place, choice in zip(places, (np.searchsorted(offsets, places, "right") - 1).tolist(), strict=True):
        rules.add(-formulas.atom(choice, place - offsets[choice]), gaps[place])
    return problem._replace(formulas=formulas, rules=rules)


def _with_cells_as_rules(problem: GroundProblem, smallest: float) -> GroundProblem:
    """A factor's score that is a huge way below its table's best becomes a rule against that combination."""
    formulas, rules, factors, _ = problem
    rules, sizes = rules.copy(), formulas.sizes()
    gaps = {each: _gaps_in(each) for each in {*factors.potentials}}
    huge = {each: np.flatnonzero(own >= smallest).tolist() for each, own in gaps.items()}
    for factor, potential in enumerate(factors.potentials):
        for cell in huge[potential]:
            scope = factors.scope(factor)
            values = np.unravel_index(cell, [sizes[choice] for choice in scope])
            others = [-formulas.atom(choice, int(value)) for choice, value in zip(scope, values, strict=True)]
            rules.add(formulas.enough(1, others), gaps[potential][cell])
    small = {each: Potential(np.where(own >= smallest, 0, -own)) for each, own in gaps.items()}
    potentials = [small[each] for each in factors.potentials]
    return problem._replace(rules=rules, factors=Factors.from_pieces(*factors.pieces(), potentials))


def _shrunk(costs: NDArray[np.float64], counts: NDArray[np.float64], rest: float) -> NDArray[np.float64] | None:
    """If the costs are near multiples of one unit, that unit need only outweigh all else to keep the answers' order.

    Each may be paid as many times as its count.
    """
    sizes = np.unique(np.abs(costs)).tolist()
    unit = sizes[0]
    for size in sizes[1:]:
        while (remainder := abs(math.remainder(size, unit))) > _RESOLUTION * sizes[0]:
            size, unit = unit, remainder
    # Euclid's remainders have gathered the costs' own small parts.
    unit = sizes[0] / round(sizes[0] / unit)
    multiples = np.round(costs / unit)
    remainders = costs - multiples * unit
    enough = 2 * (rest + float(np.abs(remainders) @ counts))
    return multiples * enough + remainders if 10 * enough < unit else None


def _by_patterns(
    problem: GroundProblem, huge: list[int], answer: Answer, solve: Callable[[GroundProblem], Answer]
) -> Answer:
    """Hold the huge rules to the outcomes that an answer gives them, and solve the rest. Then do so for near ties."""
    formulas, heavy, light = problem.formulas, problem.rules.only(huge), problem.with_rules(problem.rules.without(huge))
    found: list[tuple[list[float], Answer]] = []
    is_proved, others = True, problem
    while answer.assignment is not None:
        verdicts = evaluation.verdicts(formulas, heavy, answer.assignment)
        outcomes = [rule[0] if each == Verdict.HOLDS else -rule[0] for rule, each in zip(heavy, verdicts, strict=True)]
        paid = [rule[1] for rule, each in zip(heavy, verdicts, strict=True) if each == Verdict.FAILS]
        if found and math.fsum(paid) > math.fsum(found[0][0]) + _RESOLUTION * math.fsum(map(abs, paid)):
            break
        own = _solved(light.requiring(outcomes), solve, answer)
        assert own.assignment is not None
        found.append(([*paid, light.cost(own.assignment)], own))
        if len(found) == _MOST_PATTERNS or not own.is_proved:
            is_proved = False
            break
        others = others.requiring([formulas.enough(1, [-each for each in outcomes])])
        is_proved = (answer := solve(others)).is_proved and is_proved
    first = [-each for each in found[0][0]]
    return min(found, key=lambda each: math.fsum([*each[0], *first]))[1]._replace(is_proved=is_proved, gap=math.inf)
