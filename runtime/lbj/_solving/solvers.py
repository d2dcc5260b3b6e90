"""What an inference's `with` clause takes."""

from __future__ import annotations

import math
import numbers
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lbj._errors import LbjError, SolverError, brief
from lbj._logic import evaluation
from lbj._logic.global_nodes import global_rules
from lbj._logic.problem import GroundProblem
from lbj._parameters import Parameters, is_count
from lbj._solving import beam, exact, planning
from lbj._solving.answer import Answer
from lbj._solving.elimination import ordering
from lbj._solving.elimination.plan import Elimination
from lbj._solving.planning import NotAChain as NotAChain

OnInfeasible: TypeAlias = Literal["raise", "relax"]

_WIDEST_BEAM = 100_000


def check_on_infeasible(on_infeasible: OnInfeasible) -> OnInfeasible:
    if on_infeasible not in ("raise", "relax"):
        raise LbjError(f'on_infeasible is "raise" or "relax", not {brief(on_infeasible)}.')
    return on_infeasible


class Solver(Parameters, ABC):
    time_limit: float | None = None
    on_infeasible: OnInfeasible = "raise"

    @abstractmethod
    def solve(self, problem: GroundProblem, deadline: float) -> Answer: ...

    def solve_again(self, problem: GroundProblem, kept: exact.Kept) -> Answer:
        """For a problem that training solves often. `kept` is as for `exact.solve`."""
        return self.solve(problem, self.deadline())

    def deadline(self) -> float:
        """For a problem that starts now, on the monotonic clock."""
        return math.inf if self.time_limit is None else time.monotonic() + self.time_limit

    def plan(self, problem: GroundProblem) -> Elimination | None:
        """A plan that gives its answer whatever the scores and the weights are, if there is one."""
        return None


@dataclass(frozen=True)
class ILPInference(Solver):
    """Exact inference. After `time_limit` seconds on one head, it settles for the best answer so far.

    With `on_infeasible="relax"`, a head whose rules clash gets the answer that breaks the fewest.
    """

    time_limit: float | None = None
    on_infeasible: OnInfeasible = "raise"

    def __post_init__(self) -> None:
        check_on_infeasible(self.on_infeasible)
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, numbers.Real) and float(limit) > 0):
            raise SolverError(f"ILPInference's time_limit must be a number of seconds above 0, not {brief(limit)}.")

    def solve(self, problem: GroundProblem, deadline: float) -> Answer:
        return exact.solve(problem, deadline=deadline)

    def solve_again(self, problem: GroundProblem, kept: exact.Kept) -> Answer:
        return exact.solve(problem, deadline=self.deadline(), kept=kept)

    def plan(self, problem: GroundProblem) -> Elimination | None:
        return planning.for_training(problem)


@dataclass(frozen=True)
class Viterbi(Solver):
    """Exact inference that insists on chains: factors and rules may tie only neighbours."""

    def solve(self, problem: GroundProblem, deadline: float) -> Answer:
        plan = self.plan(problem)
        return (
            Answer(None, True, "Viterbi")
            if plan is None
            else exact.refined(problem, ordering.answer_by(plan), deadline)
        )

    def plan(self, problem: GroundProblem) -> Elimination | None:
        return planning.for_chains(problem)


@dataclass(frozen=True)
class BeamSearch(Solver):
    """Takes the variables in order of first mention, and keeps the `width` best beginnings."""

    width: int = 8

    def __post_init__(self) -> None:
        if not is_count(self.width) or self.width > _WIDEST_BEAM:
            raise SolverError(f"BeamSearch's width must be from 1 to {_WIDEST_BEAM:,}, not {brief(self.width)}.")

    def solve(self, problem: GroundProblem, deadline: float) -> Answer:
        formulas, rules, factors, _ = problem
        found = beam.search(formulas, rules.without(global_rules(formulas, rules)), factors, self.width)
        if found is not None and evaluation.cost(formulas, rules, found, False) < math.inf:
            return Answer(found, False, "beam search" if self.width > 1 else "greedy search")
        # Every path met a hard rule, and answers must obey them.
        return exact.solve(problem)


@dataclass(frozen=True)
class Greedy(BeamSearch):
    """Gives each variable in turn its best value, given the earlier ones."""

    width: int = field(default=1, init=False, repr=False)
