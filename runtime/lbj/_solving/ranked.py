"""The next best assignments, each differing from all the earlier ones in some of the given choices."""

from __future__ import annotations

import contextlib
import math
from array import array
from collections.abc import Iterator, Sequence

from lbj._logic.problem import GroundProblem
from lbj._solving import exact, patience, planning
from lbj._solving.answer import Answer

# A search is first for no more answers than this, since `k` may be far more than there are, or than there is time for.
_FIRST_COUNT = 128


def runners_up(
    problem: GroundProblem, best: array[int], choices: Sequence[int], count: int = 4, deadline: float = math.inf
) -> Iterator[Answer]:
    """`count` is how many the caller expects to take, with the best. Past the deadline, one has no assignment."""
    problem, is_distinct = exact.prepared(problem), bytearray(len(best))
    for choice in choices:
        is_distinct[choice] = True
    given = {_distinct_values(best, choices): best}
    count = min(count, _FIRST_COUNT)
    with contextlib.suppress(patience.OutOfTime):
        relaxation = planning.for_ranking(problem, deadline)
        while relaxation is not None:
            searches = relaxation.best, relaxation.best_with_prices, relaxation.best_at_length
            results = (search(count, None if all(is_distinct) else is_distinct) for search in searches)
            if (found := next((each for each in results if each is not None), None)) is None:
                break
            for assignment in found:
                if given.setdefault(_distinct_values(assignment, choices), assignment) is assignment:
                    yield Answer(assignment, True, relaxation.method)
            if len(found) < count:
                return
            count *= 4
    problem = problem.requiring([problem.formulas.differing(each, choices) for each in given.values()])
    while not patience.is_past(deadline):
        answer = exact.solve(problem, deadline=deadline)
        if answer.assignment is None:
            if answer.is_proved:
                return
            break
        yield answer
        problem = problem.requiring([problem.formulas.differing(answer.assignment, choices)])
    yield Answer(None, False, "")


def _distinct_values(assignment: array[int], choices: Sequence[int]) -> bytes:
    """The values that tell answers apart."""
    return (
        assignment if len(choices) == len(assignment) else array("i", map(assignment.__getitem__, choices))
    ).tobytes()
