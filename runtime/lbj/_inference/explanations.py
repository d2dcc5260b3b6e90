"""Why an inference gave a variable another value than its classifier would."""

from __future__ import annotations

import contextlib
import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from lbj._inference.constrained import ConstrainedCore
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.solution import Solution
from lbj._inference.variables import Variable
from lbj._packages.declaration import core_of
from lbj._statements import GroundStatement, Infeasible, Statement


@dataclass(frozen=True)
class Ruling:
    """What an inference made of the local choice."""

    inference: str
    local: Any
    is_mentioned: bool = True
    # Were only this value put back: the statements that would then cost more, and each factor's loss.
    statements: list[GroundStatement] = field(default_factory=list)
    factors: list[tuple[str, float]] = field(default_factory=list)
    # The best answer that keeps it: what that loses, which is infinite if there is none, and what else differs.
    loss: float = 0.0
    others: list[tuple[str, Any, Any]] = field(default_factory=list)


def ruling_on(constrained: ConstrainedCore, item: object, local: Any) -> tuple[Any, Ruling]:
    """Its answer, and how that came from the local choice."""
    inference = constrained.inference
    if (head := constrained.head_of(item)) is not None:
        solution = inference.answer(ground := inference.grounded(head))
        if (variable := core_of(solution).variable(constrained.unconstrained, item)) is not None:
            answer = solution[variable]
            return answer, Ruling(inference.name, local) if answer == local else _overruled(
                inference, ground, solution, variable
            )
    return local, Ruling(inference.name, local, is_mentioned=False)


def _overruled(inference: InferenceCore, ground: GroundHead, solution: Solution, variable: Variable) -> Ruling:
    chosen, locals_ = core_of(solution).assignment, core_of(solution).local
    local, restored = variable.value_in(locals_), array("i", chosen)
    for choice in variable.choices:
        restored[choice] = locals_[choice]
    factors = []
    for factor in (each for each in inference.problem(ground).factors if variable in each.variables):
        places = [each.first_choice for each in factor.variables]
        now, then = (factor.scores[tuple(values[place] for place in places)] for values in (chosen, restored))
        if now > then:
            factors.append((f"{factor.name} over {', '.join(map(repr, factor.variables))}", float(now - then)))
    loss, others = math.inf, []
    with contextlib.suppress(Infeasible):
        kept = inference.solve(ground.head, fix=[(variable.classifier, variable.item, local)])
        loss = solution.objective - kept.objective
        differing = (each for each in solution if each != variable and each in kept)
        others = [(repr(each), solution[each], kept[each]) for each in differing if solution[each] != kept[each]]
    return Ruling(inference.name, local, True, _dearer(ground, chosen, restored), factors, loss, others)


def _dearer(ground: GroundHead, chosen: array[int], restored: array[int]) -> list[GroundStatement]:
    """The statements that would cost more. A term of the objective is many rules, and has their sum as its weight."""
    before, after = ground.problem.broken(chosen), ground.problem.broken(restored)
    extra = {index: after.get(index, 0) - before.get(index, 0) for index in sorted({*before, *after})}
    stated = [index for index in ground.stated(extra) if extra[index] > 0]
    terms: defaultdict[Statement, list[int]] = defaultdict(list)
    for index in sorted(extra.keys() - {*ground.stated(extra)}):
        terms[ground.grounder.statements[index]] += [index] * bool(extra[index])
    totals = {own[0]: total for own in terms.values() if (total := sum(map(extra.__getitem__, own))) > 0}
    return list(ground.explained([*stated, *totals], before | after | totals))
