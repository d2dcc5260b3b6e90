"""The best answer by a global constraint's own algorithm. It is proved if it suits the problem's other rules too."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence

import numpy as np

from lbj._global_constraints.base import Flags, Found, GlobalConstraint, Numbers
from lbj._logic.formulas import Formulas
from lbj._logic.global_nodes import node_for
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import patience
from lbj._solving.answer import Answer
from lbj._solving.recognition import Recognised


def solve(found: Recognised, scored: bool, deadline: float) -> Answer:
    method, pooled = found.constraint.method, found.pooled(scored=scored)
    if pooled.base == -math.inf:
        return Answer(None, True, method)
    best = found.constraint.best(pooled.gains, lambda tasks: _by_branch_and_cut(tasks, deadline))
    if best.chosen is None:
        return Answer(None, best.is_proved, method)
    if found.suits_rest(assignment := pooled.assignment(best.chosen)):
        return Answer(assignment, best.is_proved, method, best.gap, found.constraint.resolution)
    return Answer(assignment if found.problem.cost(assignment) < math.inf else None, False, method)


def _by_branch_and_cut(tasks: Sequence[tuple[GlobalConstraint, Numbers, Flags]], deadline: float) -> list[Found]:
    answers = []
    for done, (constraint, gains, start) in enumerate(tasks):
        # Most applications never get here, and so never load HiGHS.
        from lbj._solving.ilp import branching

        formulas = Formulas.of_gains(gains)
        literals = np.array([formulas.atom(choice, 1) for choice in range(len(gains))], np.int32)
        problem = GroundProblem(formulas, Rules([(node_for(formulas, constraint, literals), math.inf)]))
        known = array("i", start.astype(np.int32).tobytes())
        answer = branching.solve(problem, True, known, patience.share(deadline, len(tasks) - done))
        answers.append(Found(np.array(answer.assignment, bool), answer.is_proved, answer.gap))
    return answers
