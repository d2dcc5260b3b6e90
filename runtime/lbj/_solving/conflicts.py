"""What to do when the hard rules cannot all hold."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from lbj._logic import evaluation
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import exact, patience, rewriting
from lbj._solving.answer import Answer

_FEW = 64


def _hard(rules: Rules) -> list[int]:
    return [index for index, (_, weight) in enumerate(rules) if weight == math.inf]


def minimal_conflict(problem: GroundProblem, deadline: float) -> list[int]:
    """Hard rules that clash, and would not without any one of them, by Junker's QuickXplain.

    If time runs out they still clash, but some may be needless.
    """
    formulas, rules, _, _ = problem

    def clash(indexes: Sequence[int]) -> bool:
        if patience.is_past(deadline):
            return False
        answer = exact.solve(GroundProblem(formulas, rules.only(indexes)), scored=False, deadline=deadline)
        return answer.assignment is None and answer.is_proved

    def needed(kept: list[int], has_grown: bool, candidates: list[int]) -> list[int]:
        if has_grown and clash(kept):
            return []
        if len(candidates) == 1 or patience.is_past(deadline):
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = needed(kept + first, True, second)
        return needed(kept + from_second, bool(from_second), first) + from_second

    hard = _hard(rules)
    if len(hard) <= _FEW:
        return needed([], False, hard)
    # A conflict is mostly local. Each test of all the rules costs as much as solving, so few are made.
    reads = dict(zip(hard, rewriting.choices_read(formulas, rules.only(hard)), strict=True))
    near = _shortest_clashing(_outwards(hard[-1], reads), clash, exactly=True)
    if len(near) > _FEW:
        near = _shortest_clashing(_outwards(near[-1], {index: reads[index] for index in near}), clash, exactly=False)
    return needed([], False, sorted(near))


def _outwards(first: int, reads: Mapping[int, list[int]]) -> list[int]:
    """All these rules, by how many shared choices lie between them and the first."""
    readers: defaultdict[int, list[int]] = defaultdict(list)
    for index, choices in reads.items():
        for choice in choices:
            readers[choice].append(index)
    order, seen = [first], {first}
    for index in order:
        for choice in reads[index]:
            for other in readers.pop(choice, ()):
                if other not in seen:
                    seen.add(other)
                    order.append(other)
    return order + [index for index in reads if index not in seen]


def _shortest_clashing(order: list[int], clash: Callable[[Sequence[int]], bool], *, exactly: bool) -> list[int]:
    """A start of this list that clashes, as the whole does. Unless `exactly`, it may be twice as long as needed."""
    size = _FEW
    while size < len(order) and not clash(order[:size]):
        size *= 2
    if exactly and size > _FEW:
        size = bisect.bisect(range(len(order)), False, size // 2, min(size, len(order)), key=lambda n: clash(order[:n]))
    return order[:size]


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
    return Answer(best.assignment or fewest.assignment, best.is_proved and fewest.is_proved, best.method, best.gap)
