"""The exact solver. It tries the methods that suit a problem, cheapest first, until one proves its answer.

A method takes the problem, and returns None if it does not apply after all. HiGHS comes last, and always applies.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from lbj._logic import evaluation
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import beam, patience, rewriting, tiers
from lbj._solving.answer import Answer
from lbj._solving.elimination import ordering, relaxing
from lbj._solving.elimination.graph import Graph
from lbj._solving.elimination.plan import Elimination
from lbj._solving.elimination.relaxing import Relaxation
from lbj._solving.search import search

# The search may take about as long as HiGHS would need to start on the problem.
SEARCH_BUDGET = 300_000
SEARCH_BUDGET_PER_RULE = 100
# The tables of a few rules cost next to nothing. With many, the first answer of a chain is sure to break some.
_FEW_RULES, _MANY_RULES = 50, 3000
# Of the time that is left, what HiGHS may take while there is no answer at all.
_SHARE_FOR_PROOF = 0.8

_LOCAL = "the local choice"

Relaxations: TypeAlias = dict[object, Relaxation | None]


@dataclass(slots=True)
class _Attempt:
    problem: GroundProblem
    scored: bool
    deadline: float
    relaxations: Relaxations
    # The best answer so far.
    known: Answer | None = None

    def relaxed(self, relax: Callable[[GroundProblem], Relaxation | None]) -> Relaxation | None:
        if relax not in self.relaxations:
            self.relaxations[relax] = relax(self.problem)
        if (relaxation := self.relaxations[relax]) is not None:
            relaxation.deadline, relaxation.known = self.deadline, None
        return relaxation

    def note(self, answer: Answer) -> None:
        if answer.assignment is not None and (self.known is None or self._cost(answer) < self._cost(self.known)):
            self.known = answer

    def _cost(self, answer: Answer) -> float:
        assert answer.assignment is not None
        return self.problem.cost(answer.assignment, scored=self.scored)


def solve(
    problem: GroundProblem, *, scored: bool = True, deadline: float = math.inf, kept: Relaxations | None = None
) -> Answer:
    """Unless `scored`, only the rules count. `deadline` is on the monotonic clock.

    A caller that solves one problem often, changing only its scores and factors in place, gives one dict as `kept`.
    """
    answer = _within_tolerance(problem, scored, deadline, kept)
    return refined(problem, answer, deadline) if scored else answer


def refined(problem: GroundProblem, answer: Answer, deadline: float) -> Answer:
    """Another answer, if this one pays costs so huge that they hid the small ones."""
    return tiers.refined(problem, answer, lambda other: _within_tolerance(other, True, deadline, None))


def _within_tolerance(problem: GroundProblem, scored: bool, deadline: float, kept: Relaxations | None) -> Answer:
    given, problem = problem, prepared(problem, scored=scored)
    attempt = _Attempt(problem, scored, deadline, {} if kept is None or problem is not given else kept)
    for method in _methods_for(attempt.problem, scored):
        if (answer := method(attempt)) is not None:
            if answer.is_proved:
                return answer
            attempt.note(answer)
    return _by_highs(attempt)


def prepared(problem: GroundProblem, *, scored: bool = True) -> GroundProblem:
    """With the same assignments, in the same order of merit."""
    formulas, rules, factors, clauses = problem
    if not len(rules):
        return problem
    plain = rewriting.with_plain_units(formulas, rules)
    # Elimination makes its own tables of the rules over one choice.
    if scored and not len(factors) and (folded := rewriting.folded(formulas, plain)):
        return GroundProblem(*folded, factors, clauses)
    return problem if plain is rules else problem.with_rules(plain)


def strained(problem: GroundProblem) -> list[int]:
    """The indexes of the rules that make it hard: those that the best answer without any rules goes against."""
    formulas, rules, factors, _ = problem
    plan = ordering.plan_for(Graph(formulas, Rules(), factors))
    return evaluation.losing(formulas, rules, (plan and plan.solve()) or formulas.best_values())


def _methods_for(problem: GroundProblem, scored: bool) -> tuple[Callable[[_Attempt], Answer | None], ...]:
    if len(problem.clauses):
        return (_by_local_choice,)
    is_large = len(problem.rules) > _MANY_RULES
    if len(problem.factors):
        has_tables_first = is_large or len(problem.rules) <= _FEW_RULES
        return (_by_narrow_rules, _by_factors) if has_tables_first else (_by_factors, _by_narrow_rules)
    # A long chain has many faults to repair, which multiply in a search. One pass along it costs less.
    first = (_along_a_chain, _by_search) if is_large else (_by_search,)
    return (*first, _by_narrow_rules) if scored else first


def _by_local_choice(attempt: _Attempt) -> Answer | None:
    local = attempt.problem.formulas.best_values()
    return None if attempt.problem.cost(local) else Answer(local, True, _LOCAL)


def _by_search(attempt: _Attempt, patient_until: float = -math.inf) -> Answer:
    formulas, rules, _, _ = attempt.problem
    budget = SEARCH_BUDGET + SEARCH_BUDGET_PER_RULE * len(rules)
    found, is_proved = search(formulas, rules, attempt.scored, budget, patient_until)
    return Answer(found, is_proved, _LOCAL if found == formulas.best_values() else "branch and bound")


def _along_a_chain(attempt: _Attempt) -> Answer | None:
    formulas, rules, factors, _ = attempt.problem
    if not evaluation.cost(formulas, rules, formulas.best_values(), False):
        return None
    # Elimination counts the scores. Where only the rules should count, that does no harm if they are all hard.
    if not attempt.scored and any(weight < math.inf for _, weight in rules):
        return None
    if (pairs := Graph(formulas, rules, factors, 2, True)).wide:
        return None
    return ordering.answer_by(line) if (line := Elimination(pairs, None, 0)).is_affordable else None


def _by_factors(attempt: _Attempt) -> Answer | None:
    """A trained model's answer seldom breaks a rule, and finding that out costs less than making the rules' tables."""
    return _by_relaxing(attempt.relaxed(relaxing.of_factors), with_prices=False)


def _by_narrow_rules(attempt: _Attempt) -> Answer | None:
    return _by_relaxing(attempt.relaxed(relaxing.of_narrow_rules), with_prices=True)


def _by_relaxing(relaxation: Relaxation | None, *, with_prices: bool) -> Answer | None:
    if relaxation is None:
        return None
    if not len(relaxation.left_out):
        return ordering.answer_by(relaxation.plan)
    if (found := relaxation.best()) is None and with_prices:
        found = relaxation.best_with_prices()
    if found is None:
        return Answer(relaxation.known, False, ordering.method_of(relaxation.plan))
    return Answer(found[0] if found else None, True, relaxation.method)


def _by_highs(attempt: _Attempt) -> Answer:
    # Most applications never get here, and so never load HiGHS.
    from lbj._solving.ilp import branching

    problem, deadline = attempt.problem, attempt.deadline
    if attempt.known is None and deadline < math.inf and len(problem.factors):
        # Something to fall back on. The search has not yet run, since it leaves out the factors.
        attempt.note(_by_search(attempt)._replace(is_proved=False))
        if attempt.known is None and (found := beam.search(*problem[:3], 1)) and problem.cost(found) < math.inf:
            attempt.note(Answer(found, False, "greedy search"))
    if attempt.known is not None:
        if patience.is_past(deadline):
            return attempt.known
        return branching.solve(problem, attempt.scored, attempt.known.assignment, deadline)
    now = time.monotonic()
    answer = branching.solve(problem, attempt.scored, None, deadline, now + _SHARE_FOR_PROOF * (deadline - now))
    if answer.assignment is not None or answer.is_proved or len(problem.clauses):
        return answer
    # The search leaves out the factors, so it proves only that there is no answer.
    answer = _by_search(attempt, deadline)
    return answer._replace(is_proved=False) if len(problem.factors) and answer.assignment is not None else answer
