"""What to do when the hard rules cannot all hold."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from lbj._logic.components import Components
from lbj._logic.problem import GroundProblem, Part
from lbj._logic.rules import Rules
from lbj._solving import exact, patience, rewriting
from lbj._solving.answer import Answer

_FEW = 64


def _hard(rules: Rules) -> list[int]:
    return [index for index, (_, weight) in enumerate(rules) if weight == math.inf]


def minimal_conflict(problem: GroundProblem, deadline: float) -> list[int]:
    """Hard rules that clash, and would not without any one of them.

    If time runs out they still clash, but some may be needless.
    """
    hard = _hard(problem.rules)
    components = Components(*GroundProblem(problem.formulas, problem.rules.only(hard)), splits_conjunctions=False)
    if len(hard) <= _FEW or components.count <= 1:
        return _by_quickxplain(problem, deadline)
    suspects = sorted(components.losing(problem.formulas.best_values()), key=components.sizes().__getitem__)
    for number in suspects:
        part = Part.of(components, [number])
        # If all the others have answers, the last is at fault.
        if number != suspects[-1]:
            answer = exact.solve(part.problem, scored=False, deadline=deadline)
            if answer.assignment is not None:
                continue
            if not answer.is_proved:
                break
        return [hard[part.rules[index]] for index in _by_quickxplain(part.problem, deadline)]
    return hard


def _by_quickxplain(problem: GroundProblem, deadline: float) -> list[int]:
    """Junker's algorithm, on the rules that are near a clash."""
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
    counted = GroundProblem(
        formulas, Rules([*((literal, 1) for literal in yielding.values()), *(rules[index] for index in firm)])
    )
    fewest = exact.solve(counted, scored=False, deadline=deadline)
    if fewest.assignment is None:
        return fewest
    limited = Rules(rule for index, rule in enumerate(rules) if index not in yielding)
    # Each component has a count of its own, since one count over all the rules would tie the components together.
    broken, by_component = counted.broken(fewest.assignment), defaultdict[int, list[int]](list)
    for index, number in Components(*counted, splits_conjunctions=False).of_rules()[: len(yielding)]:
        by_component[number].append(index)
    for indexes in by_component.values():
        held = sum(index not in broken for index in indexes)
        limited.add(formulas.enough(held, [counted.rules[index][0] for index in indexes]), math.inf)
    best = exact.solve(problem.with_rules(limited), deadline=deadline)
    return Answer(best.assignment or fewest.assignment, best.is_proved and fewest.is_proved, best.method, best.gap)
