"""What to do when the hard rules cannot all hold."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from lbj._logic import evaluation
from lbj._logic.formulas import Rules
from lbj._logic.problem import GroundProblem
from lbj._solving import exact
from lbj._solving.answer import Answer


def _hard(rules: Rules) -> list[int]:
    return [index for index, (_, weight) in enumerate(rules) if weight == math.inf]


def minimal_conflict(problem: GroundProblem, deadline: float) -> list[int]:
    """Hard rules that clash, and would not without any one of them, by Junker's QuickXplain.

    If time runs out they still clash, but some may be needless.
    """
    formulas, rules, _, _ = problem

    def clash(indexes: Sequence[int]) -> bool:
        answer = exact.solve(
            GroundProblem(formulas, Rules(rules[index] for index in indexes)), scored=False, deadline=deadline
        )
        return answer.assignment is None and answer.is_proved

    def needed(kept: list[int], has_grown: bool, candidates: list[int]) -> list[int]:
        if has_grown and clash(kept):
            return []
        if len(candidates) == 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = needed(kept + first, True, second)
        return needed(kept + from_second, bool(from_second), first) + from_second

    return needed([], False, _hard(rules))


def relaxed(problem: GroundProblem, firm: Collection[int], deadline: float) -> Answer:
    """The best of the answers that break the fewest hard rules, and none of the `firm` ones."""
    formulas, rules, _, _ = problem
    yielding = {index: rules[index][0] for index in _hard(rules) if index not in firm}
    counted = Rules([*((literal, 1) for literal in yielding.values()), *(rules[index] for index in firm)])
    fewest = exact.solve(GroundProblem(formulas, counted), scored=False, deadline=deadline)
    if fewest.assignment is None:
        return fewest
    limited = Rules(rule for index, rule in enumerate(rules) if index not in yielding)
    limited.add(
        formulas.enough(
            len(yielding) - round(evaluation.cost(formulas, counted, fewest.assignment, False)), yielding.values()
        ),
        math.inf,
    )
    best = exact.solve(problem.with_rules(limited), deadline=deadline)
    return Answer(best.assignment or fewest.assignment, best.is_proved and fewest.is_proved, best.method)
