"""The ground problem of one head, as users and their own solvers see it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lbj._errors import SolverError, brief
from lbj._features.values import text_of
from lbj._files import write_atomically
from lbj._inference.features import features_of
from lbj._inference.heads import Assignment, GroundHead
from lbj._inference.objective import Objective
from lbj._inference.solution import Solution
from lbj._inference.variables import Variable
from lbj._joint.vectors import Vector
from lbj._packages.declaration import core_of
from lbj._solving.answer import Answer
from lbj._solving.ilp.lp_format import lp_text
from lbj._solving.solvers import OnInfeasible, Solver
from lbj._statements import GroundStatement, Infeasible

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class GroundFactor:
    """A factor, for particular variables. `scores` has an axis for each, in the order of its labels."""

    name: str
    variables: tuple[Variable, ...]
    scores: NDArray[np.float64]


class Problem:
    def __init__(self, ground: GroundHead, objective: Callable[[], Objective], solver: Solver) -> None:
        self._ground, self._objective, self._solver = ground, objective, solver

    @property
    def _core(self) -> GroundHead:
        # A problem that is kept while the weights change must not go on using the old ones.
        self._ground = self._ground.under(self._objective())
        return self._ground

    @property
    def variables(self) -> list[Variable]:
        """In order of first mention. Each has its `classifier`, its `item` and its `labels`."""
        return list(self._core.grounder.variables)

    @property
    def factors(self) -> Iterator[GroundFactor]:
        grounder = self._core.grounder
        by_choice, factors = {variable.first_choice: variable for variable in grounder.variables}, grounder.factors
        for index, (template, potential) in enumerate(zip(grounder.templates, factors.potentials, strict=True)):
            scores = potential.array.reshape([*map(len, template.labels)])
            scores.flags.writeable = False
            yield GroundFactor(template.name, tuple(by_choice[choice] for choice in factors.scope(index)), scores)

    @property
    def constraints(self) -> Iterator[GroundStatement]:
        """Each ground statement, except those that always hold."""
        ground = self._core
        return ground.explained(ground.stated(range(len(ground.problem.rules))))

    @property
    def gold(self) -> dict[Variable, Any]:
        """The gold value of each variable that has one."""
        ground = self._core
        golds = {each: gold for _, variables, own in ground.golds() for each, gold in zip(variables, own, strict=True)}
        return {variable: golds[variable] for variable in ground.grounder.variables if golds.get(variable) is not None}

    def solve(self, on_infeasible: OnInfeasible | None = None) -> Solution:
        """By the inference's solver, or exactly if that is your own."""
        return self._core.solve(self._solver, on_infeasible)

    def best(self, k: int) -> list[Solution]:
        """The `k` best solutions that differ in a scored or `out` variable, best first. There may be fewer."""
        return self._core.best(self._solver, k)

    def score(self, assignment: Assignment) -> float:
        """The objective, over what the assignment covers. It is -inf if a hard statement fails."""
        ground = self._core
        problem, values = ground.problem, ground.encoded(assignment, strict=True)
        return problem.gain(values) - math.fsum(problem.broken(values).values())

    def features(self, assignment: Assignment) -> Vector:
        """The vector whose product with the inference's weights is the assignment's score."""
        ground = self._core
        return features_of(ground.grounder, ground.encoded(assignment, strict=True))

    def write_lp(self, path: str | os.PathLike[str]) -> None:
        """Write the whole integer program in LP format. Its optimum is the solution's objective."""
        ground = self._core
        owners = {choice: (n, each) for n, each in enumerate(ground.grounder.variables) for choice in each.choices}

        def name_of(choice: int, value: int) -> str:
            number, variable = owners[choice]
            label = variable.labels[choice - variable.first_choice if variable.is_multi else value]
            return f"{variable.scorer.name}_{number}_{text_of(label)}"

        write_atomically(Path(path), lp_text(ground.problem, name_of))


def solved_by_user(
    solver: Callable[[Problem], object], problem: Problem, on_infeasible: OnInfeasible | None
) -> Solution:
    """What the user's own solver gives, checked."""
    try:
        given = solver(problem)
    except Infeasible:
        return problem.solve(on_infeasible)
    ground = core_of(problem)
    if isinstance(given, Solution) and core_of(given).tables is ground.grounder.tables:
        return given
    owner = f"The solver of {ground.grounding.name}"
    if not isinstance(given, Solution | Mapping):
        raise SolverError(f"{owner} must return a mapping of each variable to its value, not {brief(given)}.")
    values = ground.encoded(given, strict=True)
    for variable in ground.grounder.variables:
        if not all(ground.problem.formulas.is_possible(choice, values[choice]) for choice in variable.choices):
            raise SolverError(f"{owner} gave {variable!r} no value, or one that is not allowed.")
    solution = ground.solution(Answer(values, False, "your solver"), solver, may_break=True)
    if (broken := next((each for each in solution.violated if each.weight == math.inf), None)) is None:
        return solution
    if on_infeasible == "relax":
        return problem.solve(on_infeasible)
    raise SolverError(f"{owner} gave an answer that breaks {broken}")
