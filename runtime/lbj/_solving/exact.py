"""The exact solver. It tries the methods that `planning` picks, until one proves its answer.

A method takes the problem, and returns None if it does not apply after all. HiGHS comes last, and always applies.
Components are solved apart, since the work of a search over several is the product of theirs.
"""

from __future__ import annotations

import contextlib
import math
import time
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from lbj._global_constraints.kinds import KINDS
from lbj._global_constraints.matching import Matching
from lbj._logic import evaluation
from lbj._logic.clauses import Clauses
from lbj._logic.components import Components, with_clauses
from lbj._logic.problem import GroundProblem, Part
from lbj._logic.rules import Rules
from lbj._solving import all_different, beam, own_algorithms, patience, planning, rewriting, tiers
from lbj._solving.answer import Answer
from lbj._solving.elimination import ordering, relaxing
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.plan import Elimination
from lbj._solving.elimination.relaxing import Relaxation
from lbj._solving.pairwise import solving as pairwise
from lbj._solving.planning import Method
from lbj._solving.recognition import recognised
from lbj._solving.search import search

# The search may take about as long as HiGHS would need to start on the problem.
SEARCH_BUDGET = 300_000
SEARCH_BUDGET_PER_RULE = 100
# Of the time that is left, what HiGHS may take while there is no answer at all.
_SHARE_FOR_PROOF = 0.8
# A search that needs more than this share of its budget is mostly slower than making the rules' tables.
_BRIEF_SHARE = 0.25

_LOCAL = "the local choice"
# The answer to several components is named for the last of these that any of them needed.
_BY_EFFORT = (
    _LOCAL,
    "branch and bound",
    "Viterbi",
    "variable elimination",
    "best-first search",
    pairwise.METHOD,
    Matching.method,
    *(each.method for each in KINDS),
    "greedy search",
    "HiGHS",
)

# What has been worked out from a problem's structure, by the function that made it.
Kept: TypeAlias = dict[object, Any]


class _Attempt:
    """One problem on its way through the methods."""

    __slots__ = ("deadline", "given", "kept", "known", "problem", "scored")

    def __init__(self, given: GroundProblem, scored: bool, deadline: float, kept: Kept | None = None) -> None:
        self.given, self.problem, self.scored, self.deadline = given, prepared(given, scored=scored), scored, deadline
        self.kept = {} if kept is None or self.problem is not given else kept
        # The best answer so far.
        self.known: Answer | None = None

    def by_quick_methods(self) -> Answer | None:
        """A proved answer, if any of them finds one."""
        for method in planning.for_best(self.problem, scored=self.scored):
            try:
                answer = _METHODS[method](self)
            except patience.OutOfTime:
                continue
            if answer is not None:
                if answer.is_proved:
                    return answer
                self.note(answer)
        return None

    def refined(self, answer: Answer) -> Answer:
        return refined(self.given, answer, self.deadline) if self.scored else answer

    def relaxed(self, relax: Callable[[GroundProblem, float], Relaxation | None]) -> Relaxation | None:
        if relax not in self.kept:
            self.kept[relax] = relax(self.problem, self.deadline)
        relaxation: Relaxation | None = self.kept[relax]
        if relaxation is not None:
            relaxation.deadline, relaxation.known = self.deadline, None
        return relaxation

    def note(self, answer: Answer) -> None:
        if answer.assignment is not None and (self.known is None or self._cost(answer) < self._cost(self.known)):
            self.known = answer

    def _cost(self, answer: Answer) -> float:
        assert answer.assignment is not None
        return self.problem.cost(answer.assignment, scored=self.scored)


def solve(
    problem: GroundProblem, *, scored: bool = True, deadline: float = math.inf, kept: Kept | None = None
) -> Answer:
    """Unless `scored`, only the rules count. `deadline` is on the monotonic clock.

    A caller that solves one problem often, changing only its scores and factors in place, gives one dict as `kept`.
    """
    if scored and planning.is_all_different(problem):
        return refined(problem, _as_all_different(problem, deadline), deadline)
    is_split_first = planning.is_split_first(problem)
    if (
        is_split_first
        and planning.is_one_matching(problem)
        and (answer := _as_one_matching(problem, scored, deadline, kept))
    ):
        return answer
    if is_split_first and (answer := _by_components(problem, scored, deadline, kept)):
        return answer
    attempt = _Attempt(problem, scored, deadline, kept)
    if answer := attempt.by_quick_methods():
        return attempt.refined(answer)
    if not is_split_first and (answer := _by_components(problem, scored, deadline, kept)):
        return answer if answer.assignment is not None or answer.is_proved else attempt.known or answer
    return attempt.refined(_by_highs(attempt))


def _as_all_different(problem: GroundProblem, deadline: float) -> Answer:
    if len({*(local := problem.formulas.best_values())}) == len(local):
        return Answer(local, True, _LOCAL)
    return Answer(*all_different.best(problem.formulas, deadline), Matching.method)


def _as_one_matching(problem: GroundProblem, scored: bool, deadline: float, kept: Kept | None) -> Answer | None:
    if len(problem.clauses):
        # Its groups of two have been kept as bare clauses.
        rules = with_clauses(problem.rules, problem.clauses, problem.formulas)
        problem, kept = problem._replace(rules=rules, clauses=Clauses()), None
    attempt = _Attempt(problem, scored, deadline, kept)
    answer = _by_local_choice(attempt) or _by_own_algorithm(attempt)
    return attempt.refined(answer) if answer is not None and answer.is_proved else None


def refined(problem: GroundProblem, answer: Answer, deadline: float) -> Answer:
    """Another answer, if this one pays costs so huge that they hid the small ones."""
    return tiers.refined(problem, answer, lambda other: _within_tolerance(other, deadline))


def _within_tolerance(problem: GroundProblem, deadline: float) -> Answer:
    attempt = _Attempt(problem, True, deadline)
    return attempt.by_quick_methods() or _by_highs(attempt)


def prepared(problem: GroundProblem, *, scored: bool = True) -> GroundProblem:
    """A simpler problem that has the same assignments, in the same order of merit."""
    formulas, rules, factors, clauses = problem
    if not len(rules):
        return problem
    plain = rewriting.with_plain_units(formulas, rules)
    # Elimination makes its own tables of the rules over one choice.
    if scored and not len(factors) and (folded := rewriting.folded(formulas, plain)):
        return GroundProblem(*folded, factors, clauses)
    return problem if plain is rules else problem.with_rules(plain)


def rules_against_best(problem: GroundProblem) -> list[int]:
    """The indexes of the rules that make it hard: those that the best answer without any rules goes against."""
    formulas, rules, factors, _ = problem
    plan = ordering.plan_for(Graph(formulas, Rules(), factors))
    return evaluation.losing(formulas, rules, (plan and plan.solve()) or formulas.best_values())


# Components


@dataclass(slots=True)
class _Unproved:
    """A part that the quick methods left, with the seconds that HiGHS last had for it, and what that gave."""

    part: Part
    attempt: _Attempt
    seconds: float = -math.inf
    answer: Answer | None = None


def _by_components(problem: GroundProblem, scored: bool, deadline: float, kept: Kept | None) -> Answer | None:
    """None if there is nothing to split. Where the best answer without the rules obeys them all, it stands."""
    kept = {} if kept is None else kept
    if Components not in kept:
        kept[Components] = Components(*problem)
    if (components := kept[Components]).count <= 1:
        return None
    assignment, method, unsettled = _without_rules(problem, components, kept)
    if len(unsettled) == 1 and not planning.is_split_first(problem):
        # The quick methods have just failed on that component.
        return None
    if len(unsettled) > planning.FEW_COMPONENTS and not len(problem.clauses):
        with contextlib.suppress(patience.OutOfTime):
            if answer := _in_one_pass(attempt := _Attempt(problem, scored, deadline)):
                return attempt.refined(answer)
    is_proved, gap = True, 0.0
    for part, answer in _each_answer(components, planning.groups_for_best(components, unsettled), scored, deadline):
        if answer.assignment is None:
            return answer
        part.put(answer.assignment, assignment)
        method = max(method, answer.method, key=_BY_EFFORT.index)
        if not answer.is_proved:
            is_proved, gap = False, gap + min(answer.gap, part.problem.soft_cost(answer.assignment))
    return Answer(assignment, is_proved, method, gap)


def _without_rules(problem: GroundProblem, components: Components, kept: Kept) -> tuple[array[int], str, list[int]]:
    """The best assignment if there were no rules, its method, and the components for which it may not be the best."""
    formulas, _, factors, _ = problem
    if not len(factors):
        return (local := formulas.best_values()), _LOCAL, components.losing(local)
    if Elimination not in kept:
        kept[Elimination] = planning.in_one_pass(Graph(formulas, Rules(), factors))
    if (plan := kept[Elimination]) is None or (found := plan.solve()) is None:
        return formulas.best_values(), _LOCAL, [*range(components.count + 1)]
    return found, ordering.method_of(plan), components.losing(found)


def _each_answer(
    components: Components, groups: list[list[int]], scored: bool, deadline: float
) -> Iterator[tuple[Part, Answer]]:
    """Every part has the quick methods first. Those that need HiGHS then share the time that is left equally."""
    waiting: list[_Unproved] = []
    for done, numbers in enumerate(groups):
        part = Part.of(components, numbers)
        attempt = _Attempt(part.problem, scored, patience.share(deadline, len(groups) - done + len(waiting)))
        if answer := attempt.by_quick_methods() or (_by_highs(attempt) if deadline == math.inf else None):
            attempt.deadline = deadline
            yield part, attempt.refined(answer)
        else:
            attempt.kept.clear()
            waiting.append(_Unproved(part, attempt))
    # The time that some parts leave goes to the others. HiGHS starts afresh, so it must get more than it had before.
    while any(each.answer is None or deadline - time.monotonic() > 1.5 * max(each.seconds, 0) for each in waiting):
        left = []
        waiting.sort(key=lambda each: each.seconds)
        for done, each in enumerate(waiting):
            attempt, now = each.attempt, time.monotonic()
            seconds = max((deadline - now) / (len(waiting) - done), 1.5 * each.seconds)
            if each.answer is None or now + seconds <= deadline:
                attempt.deadline, each.seconds = min(now + seconds, deadline), seconds
                each.answer = _by_highs(attempt)
                attempt.known = None if each.answer.assignment is None else each.answer
            if each.answer.is_proved:
                attempt.deadline = deadline
                yield each.part, attempt.refined(each.answer)
            else:
                left.append(each)
        waiting = left
    yield from ((each.part, each.answer) for each in waiting if each.answer is not None)


# Methods


def _by_local_choice(attempt: _Attempt) -> Answer | None:
    local = attempt.problem.formulas.best_values()
    return None if attempt.problem.cost(local) else Answer(local, True, _LOCAL)


def _by_search(attempt: _Attempt, patient_until: float = -math.inf) -> Answer:
    formulas, rules, _, _ = attempt.problem
    budget = SEARCH_BUDGET + SEARCH_BUDGET_PER_RULE * len(rules)
    found, is_proved = search(formulas, rules, attempt.scored, budget, attempt.deadline, patient_until)
    return Answer(found, is_proved, _LOCAL if found == formulas.best_values() else "branch and bound")


def _by_own_algorithm(attempt: _Attempt) -> Answer | None:
    if recognised not in attempt.kept:
        attempt.kept[recognised] = recognised(attempt.problem)
    found = attempt.kept[recognised]
    return found and own_algorithms.solve(found, attempt.scored, attempt.deadline)


def _in_one_pass(attempt: _Attempt) -> Answer | None:
    formulas, rules, factors, _ = attempt.problem
    # Elimination counts the scores. Where only the rules should count, that does no harm if they are all hard.
    if not attempt.scored and any(weight < math.inf for _, weight in rules):
        return None
    plan = planning.in_one_pass(Graph(formulas, rules, factors, 2, True, attempt.deadline))
    return None if plan is None else ordering.answer_by(plan)


def _by_factors(attempt: _Attempt, share: float = 1) -> Answer | None:
    return _by_relaxing(attempt.relaxed(relaxing.of_factors), with_prices=False, share=share)


def _by_narrow_rules(attempt: _Attempt) -> Answer | None:
    return _by_relaxing(attempt.relaxed(relaxing.of_narrow_rules), with_prices=True)


def _by_relaxing(relaxation: Relaxation | None, *, with_prices: bool, share: float = 1) -> Answer | None:
    if relaxation is None:
        return None
    if not len(relaxation.left_out):
        return ordering.answer_by(relaxation.plan)
    if (found := relaxation.best(share=share)) is not None:
        return Answer(found[0] if found else None, True, relaxation.method)
    if with_prices and (found := relaxation.best_with_prices()) is not None:
        return Answer(found[0] if found else None, True, relaxation.method, resolution=relaxing.PRICED_RESOLUTION)
    return Answer(relaxation.known, False, ordering.method_of(relaxation.plan))


def _by_messages(attempt: _Attempt) -> Answer | None:
    if attempt.relaxed(relaxing.of_narrow_rules) is not None:
        # Elimination has already found the best answer under the narrow rules.
        return None
    # Under a time limit, HiGHS keeps half of the time.
    return pairwise.solve(attempt.problem, patience.share(attempt.deadline, 2))


_METHODS: dict[Method, Callable[[_Attempt], Answer | None]] = {
    Method.LOCAL_CHOICE: _by_local_choice,
    Method.SEARCH: _by_search,
    Method.OWN_ALGORITHM: _by_own_algorithm,
    Method.ONE_PASS: _in_one_pass,
    Method.FACTORS_ALONE: _by_factors,
    Method.NARROW_RULES: _by_narrow_rules,
    Method.FACTORS_BRIEFLY: lambda attempt: _by_factors(attempt, _BRIEF_SHARE),
    Method.MESSAGES: _by_messages,
}


def _by_highs(attempt: _Attempt) -> Answer:
    # Most applications never get here, and so never load HiGHS.
    from lbj._solving.ilp import branching

    problem, deadline = attempt.problem, attempt.deadline
    may_search = not (len(problem.clauses) or planning.has_global(problem))
    if attempt.known is None and deadline < math.inf and len(problem.factors) and may_search:
        # Something to fall back on. The search has not yet run, since it leaves out the factors.
        attempt.note(_by_search(attempt)._replace(is_proved=False))
        if attempt.known is None and (found := beam.search(*problem[:3], 1)) and problem.cost(found) < math.inf:
            attempt.note(Answer(found, False, "greedy search"))
    if attempt.known is not None:
        if patience.is_past(deadline):
            return attempt.known
        answer = branching.solve(problem, attempt.scored, attempt.known.assignment, deadline)
        return answer._replace(gap=min(answer.gap, attempt.known.gap))
    now = time.monotonic()
    answer = branching.solve(problem, attempt.scored, None, deadline, now + _SHARE_FOR_PROOF * (deadline - now))
    if answer.assignment is not None or answer.is_proved or not may_search:
        return answer
    # The search leaves out the factors, so it proves only that there is no answer.
    answer = _by_search(attempt, deadline)
    return answer._replace(is_proved=False) if len(problem.factors) and answer.assignment is not None else answer
