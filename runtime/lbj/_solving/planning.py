"""The one place that chooses a method: for a problem or one of its components, and for each question about it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from lbj._global_constraints.base import Budget, OverBudget
from lbj._global_constraints.permanents import SubsetSums
from lbj._limits import COUNTING
from lbj._logic.components import Components
from lbj._logic.global_nodes import global_rules
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import all_different, groups
from lbj._solving.elimination import ordering, relaxing
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.plan import Elimination
from lbj._solving.elimination.relaxing import Relaxation
from lbj._solving.recognition import Recognised, recognised, spelled_out
from lbj._solving.summing.base import Summing
from lbj._solving.summing.buckets import Buckets
from lbj._solving.summing.global_sums import GlobalSums
from lbj._solving.summing.trellis import TooLarge, Trellis

# The tables of a few rules cost next to nothing. With many, the first answer of a chain is sure to break some.
_FEW_RULES, _MANY_RULES = 50, 3000
# A problem with no more choices than this is mostly solved sooner than it could be split.
FEW_CHOICES = 24
# With more components than this left to solve, one pass over the whole, if that is possible, costs less than theirs.
FEW_COMPONENTS = 8
# A sum in a table costs about this share of a step in a trellis.
_SUMS_TO_A_STEP = 5
# A step of spelling out a global constraint costs about this many in a trellis.
_STEPS_TO_SPELL = 250
# A matching with fewer scores than this is searched, or summed over, sooner than it is recognised.
FEW_SCORES, FEW_SCORES_TO_SUM = 150, 32
# Tables get this many times fewer steps than a matching's own sums would take.
_BRIEF_TRY = 2
# With more candidates than this, and an estimate to fall back on, exact sums by tables are not worth trying.
_MANY_CANDIDATES = 3000


class Method(Enum):
    """A way to the best answer that is quick where it works. HiGHS takes what they all leave unproved."""

    LOCAL_CHOICE = auto()
    SEARCH = auto()
    # The special algorithm of a global constraint, or of a matching.
    OWN_ALGORITHM = auto()
    # Elimination: in the choices' own order with all the rules; without the rules; and with the narrow ones.
    ONE_PASS = auto()
    FACTORS_ALONE = auto()
    NARROW_RULES = auto()
    # As FACTORS_ALONE, but its search gives up sooner.
    FACTORS_BRIEFLY = auto()
    # For the narrow rules and the factors, where they have too many loops for elimination.
    MESSAGES = auto()


class NotAChain(Exception):
    """A problem is not a chain, because of this factor, or if that is None, because of this rule."""

    def __init__(self, factor: int | None, rule: int, fault: str) -> None:
        self.factor, self.rule, self.fault = factor, rule, fault


class Intractable(Exception):
    def __init__(self, rules: Sequence[int]) -> None:
        """`rules` are the indexes of the wide rules. With none, the cause is loops among factors and narrow rules."""
        self.rules = rules


def in_one_pass(graph: Graph) -> Elimination | None:
    """The plan for a graph of chains and trees whose choices are in a good order. It takes linear time."""
    return plan if not graph.wide and (plan := Elimination(graph, None, 0)).is_affordable else None


# The best answer


def is_split_first(problem: GroundProblem) -> bool:
    """Whether to split a problem into components at once, and not only after the quick methods fail on the whole."""
    return problem.formulas.choice_count > FEW_CHOICES


def for_best(problem: GroundProblem, *, scored: bool) -> tuple[Method, ...]:
    """The methods for finding the best answer, in the order in which to try them."""
    if has_global(problem):
        return Method.LOCAL_CHOICE, Method.OWN_ALGORITHM
    if len(problem.clauses):
        return (Method.LOCAL_CHOICE,)
    usual = _for_plain_rules(problem, scored) + (Method.MESSAGES,) * scored
    if not _is_mostly_matching(problem):
        return usual
    if is_one_matching(problem):
        return Method.LOCAL_CHOICE, Method.OWN_ALGORITHM, *usual
    return usual[0], Method.OWN_ALGORITHM, *usual[1:]


def has_global(problem: GroundProblem) -> bool:
    return bool(global_rules(problem.formulas, problem.rules))


def is_all_different(problem: GroundProblem) -> bool:
    formulas, rules, factors, clauses = problem
    is_plain = formulas.score_count > FEW_SCORES and not (len(factors) or len(clauses))
    return is_plain and all_different.is_lone_distinct(formulas, rules)


def is_one_matching(problem: GroundProblem) -> bool:
    """Whether it seems to be a large matching and nothing else, which is solved faster whole than in components."""
    if problem.formulas.score_count <= FEW_SCORES or len(problem.clauses) > len(problem.rules):
        return False
    at_most, at_least, others = groups.census(problem.formulas, problem.rules)
    return at_most > 0 and at_least <= at_most and not others


def _is_mostly_matching(problem: GroundProblem) -> bool:
    at_most, _, others = groups.census(problem.formulas, problem.rules)
    return at_most > others


def _for_plain_rules(problem: GroundProblem, scored: bool) -> tuple[Method, ...]:
    is_large = len(problem.rules) > _MANY_RULES
    if len(problem.factors):
        # A trained model's answer seldom breaks a rule, and finding that out costs less than making the rules' tables.
        if is_large or len(problem.rules) <= _FEW_RULES:
            return Method.NARROW_RULES, Method.FACTORS_ALONE
        return Method.FACTORS_BRIEFLY, Method.NARROW_RULES, Method.FACTORS_ALONE
    # A long chain has many faults to repair, which multiply in a search. One pass along it costs less.
    first = (Method.LOCAL_CHOICE, Method.ONE_PASS, Method.SEARCH) if is_large else (Method.SEARCH,)
    return (*first, Method.NARROW_RULES) if scored else first


def groups_for_best(components: Components, unsettled: list[int]) -> list[list[int]]:
    """The components to solve together, smallest first. Those of one choice are trivial, and share a group."""
    sizes = components.sizes()
    single = [number for number in unsettled if sizes[number] <= 1]
    others = sorted((number for number in unsettled if sizes[number] > 1), key=sizes.__getitem__)
    return [single] * bool(single) + [[number] for number in others]


# The next best answers


def for_ranking(problem: GroundProblem, deadline: float) -> Relaxation | None:
    """The relaxation that guides the search for the next best answers. With None, each takes its own solve."""
    if has_global(problem):
        return None
    return relaxing.of_narrow_rules(problem, deadline) or relaxing.of_factors(problem, deadline)


# The best answer, whatever the scores and the weights become


def for_training(problem: GroundProblem) -> Elimination | None:
    """A plan, unless solving afresh each time is faster."""
    formulas, rules, factors, _ = problem
    # Without factors, repairing the local answer is faster.
    if not len(factors) or (graph := Graph(formulas, rules, factors, gives_up=True)).wide:
        return None
    plan = ordering.plan_for(graph)
    # Rules that tie far variables make a plan dear, and most answers obey them anyway.
    return plan if plan is None or plan.is_forest or not len(rules) else None


def for_chains(problem: GroundProblem) -> Elimination | None:
    """Raises NotAChain for any other shape. It is None if a hard rule is the constant false."""
    formulas, rules, factors, _ = problem
    graph = Graph(formulas, rules, factors, 2, True)
    if graph.wide and rules[graph.wide[0]][0] == -1:
        return None
    if graph.wide:
        raise NotAChain(None, graph.wide[0], "ties more than two variables")
    if (in_line := Elimination(graph, None, 0)).is_in_line:
        return in_line
    if found := ordering.first_off_chain(graph.all_scopes()):
        term, fault = found
        rule = next((rule for own, rule, *_ in graph.placed_rules() if own == term), 0)
        raise NotAChain(term if term < len(factors) else None, rule, fault)
    return ordering.plan_for(graph)


# Sums over all the answers


def groups_for_sums(components: Components, graph: Graph) -> list[list[int]]:
    """The components to sum over together. Single choices and pairs with tables share a group, and one pass."""
    sizes, wide = components.sizes(), {*graph.wide}
    with_wide = {number for index, number in components.of_rules() if index in wide} if wide else ()
    is_simple = [size <= 2 and number not in with_wide for number, size in enumerate(sizes)]
    return [
        [number for number, simple in enumerate(is_simple) if simple],
        *([number] for number, simple in enumerate(is_simple) if not simple),
    ]


def for_sums(problem: GroundProblem, graph: Graph, learned: Mapping[int, int], *, share: float = 1) -> Summing:
    """Raises Intractable past this share of the limit on counting. `learned` is as for `distribution.exactly`."""
    limit = int(share * COUNTING.read())
    if not has_global(problem):
        if (matching := _small_matching(problem, limit)) is None:
            return _for_plain_sums(graph, learned, limit)
        # With few loops, tables cost less than the subsets of a side.
        with contextlib.suppress(Intractable):
            return _for_plain_sums(graph, learned, int(_steps_for(matching)) // _BRIEF_TRY)
        return _own_sums(matching, learned)
    if (found := recognised(problem)) is not None and found.is_alone:
        with contextlib.suppress(OverBudget):
            return _own_sums(found, learned)
    try:
        plain = spelled_out(problem, Budget(limit / _STEPS_TO_SPELL))
        return _for_plain_sums(Graph(*plain[:3]), learned, limit)
    except (OverBudget, Intractable):
        raise Intractable(graph.wide) from None


def for_estimate(problem: GroundProblem) -> Recognised | None:
    """The constraint whose random draws would suit it."""
    return recognised(problem) if has_global(problem) or _is_mostly_matching(problem) else None


def is_past_exact_sums(problem: GroundProblem, found: Recognised) -> bool:
    """Whether to go straight to the estimate. For a global constraint, the exact ways find out quickly themselves."""
    return found.candidates.count > max(_MANY_CANDIDATES, 1.5 * found.constraint.count) and not has_global(problem)


def _own_sums(found: Recognised, learned: Mapping[int, int]) -> Summing:
    """Raises OverBudget. Only the first sum is held to the limit."""
    budget = Budget(COUNTING.read())
    (summing := GlobalSums(found, learned, lambda gains: found.constraint.sums(gains, budget))).log_sum()
    budget.steps = math.inf
    return summing


def _small_matching(problem: GroundProblem, limit: int) -> Recognised | None:
    """The problem as a matching and nothing else, if its own sums are within the limit."""
    if problem.formulas.score_count <= FEW_SCORES_TO_SUM or not _is_mostly_matching(problem):
        return None
    found = recognised(problem)
    return found if found is not None and found.is_alone and _steps_for(found) <= limit else None


def _steps_for(matching: Recognised) -> float:
    return SubsetSums.steps(matching.constraint.firsts, matching.constraint.seconds)


def _for_plain_sums(graph: Graph, learned: Mapping[int, int], limit: int) -> Summing:
    if plan := in_one_pass(graph):
        return Buckets(plan)
    if not graph.wide and (plan := ordering.plan_for(graph, _SUMS_TO_A_STEP * limit - ordering.BUDGET)):
        return Buckets(plan)
    firsts = {number: index for index, number in sorted(learned.items(), key=lambda pair: pair[1])}
    meters = [Rules((graph.rules[index][0], learned.get(index) == number) for index in graph.wide) for number in firsts]
    try:
        return Trellis(graph, Elimination(graph, None, 0).sequence(), [*firsts.values()], meters, limit)
    except TooLarge:
        raise Intractable(graph.wide) from None
