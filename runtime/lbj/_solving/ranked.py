"""The next best assignments, each differing from all the earlier ones in some of the given choices."""

from __future__ import annotations

import heapq
import itertools
from array import array
from collections.abc import Callable, Iterator, Sequence

from lbj._logic import evaluation
from lbj._logic.problem import GroundProblem
from lbj._solving import exact
from lbj._solving.answer import Answer
from lbj._solving.solvers import ILPInference


def runners_up(
    problem: GroundProblem, best: array[int], choices: Sequence[int], deadline: Callable[[], float]
) -> Iterator[Answer]:
    if ILPInference().plan(problem) is not None:
        yield from _by_partition(problem, best, choices)
        return
    while True:
        problem = problem.requiring([problem.formulas.differing(best, choices)])
        answer = exact.solve(problem, deadline=deadline())
        if answer.assignment is None and answer.is_proved:
            return
        yield answer
        best = answer.assignment or best


def _by_partition(problem: GroundProblem, best: array[int], choices: Sequence[int]) -> Iterator[Answer]:
    """Lawler's method. Fixing single choices keeps a chain a chain, which a rule against a whole answer would not."""
    formulas, rules, factors, _ = problem
    waiting: list[tuple[float, int, Answer, list[int]]] = []
    ties, fixed = itertools.count(), list[int]()
    while True:
        for literal in (formulas.atom(choice, best[choice]) for choice in choices):
            if literal == 1 or literal in fixed:
                continue
            answer = exact.solve(problem.requiring([*fixed, -literal]))
            if (found := answer.assignment) is not None:
                cost = evaluation.cost(formulas, rules, found, True) - factors.score(formulas, found)
                heapq.heappush(waiting, (cost, next(ties), answer, [*fixed, -literal]))
            fixed.append(literal)
        if not waiting:
            return
        _, _, answer, fixed = heapq.heappop(waiting)
        yield answer
        best = answer.assignment or best
