"""A declared inference."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Generic

from lbj._classifiers import modes
from lbj._classifiers.declared import Declared
from lbj._classifiers.normalizers import on_lists
from lbj._classifiers.package import Package
from lbj._classifiers.stored import Stored
from lbj._errors import ConstraintError, NotTrained, TrainingError, brief
from lbj._inference.audit import InferenceReport, audit
from lbj._inference.constraint import Constraint
from lbj._inference.grounding import Grounding, Head, Scorer
from lbj._inference.penalties import GoldCounts, Penalties, count_gold
from lbj._inference.problem import Fixes, OnInfeasible, Problem, check_on_infeasible, checked_fix
from lbj._inference.solution import Solution
from lbj._logic.grounder import Grounder
from lbj._logic.statements import Infeasible, Statement
from lbj._solving.exact import ILPInference


class Inference(Declared, Stored[Penalties], Generic[Head]):
    """Maximises the variables' scores, less the penalties, subject to the hard statements."""

    def __init__(
        self,
        package: Package,
        name: str,
        *,
        ground: Callable[[Grounder, Head], None],
        statements: Iterable[Statement],
        constraints: Callable[[], Iterable[Constraint]] = tuple,
        finders: Mapping[str, Callable[[Any], Head | None]] | None = None,
        normalizers: Callable[[], Mapping[Scorer | None, object]] = dict,
        solver: Callable[[], object] = ILPInference,
        train_on: Callable[[], Iterable[Head]] | None = None,
        test_on: Callable[[], Iterable[Head]] | None = None,
        doc: str | None = None,
    ) -> None:
        super().__init__(package, name, doc)
        self._ground, self._finders = ground, finders or {}
        self._own_statements, self._constraints = tuple(statements), constraints
        self._make_normalizers, self._make_solver = normalizers, solver
        self._train_on, self._test_on = train_on, test_on
        self._start_storage(in_package=train_on is not None)

    def __repr__(self) -> str:
        return f"<inference {self._package.module}.{self.name}>"

    def problem(self, head: Head, /) -> Problem:
        """The ground problem."""
        return Problem(self._grounding, head, self._grounding.one(head), self._solver.time_limit)

    def solve(self, head: Head, /, fix: Fixes = (), on_infeasible: OnInfeasible = "raise") -> Solution:
        """The best solution, computed afresh. Each of `fix` is `(classifier, object, value)`."""
        if not fix:
            return self.problem(head).solve(on_infeasible)
        fixes = [checked_fix(each) for each in fix]

        def ground_and_fix(grounder: Grounder, head: Head) -> None:
            self._ground(grounder, head)
            # Mentioned here, the fixed objects are scored along with the rest.
            for classifier, item, _ in fixes:
                grounder.term(classifier, item)

        grounding = dataclasses.replace(self._grounding, body=ground_and_fix)
        problem = Problem(grounding, head, grounding.one(head), self._solver.time_limit)
        problem._fix(fixes)
        return problem.solve(on_infeasible)

    def solve_all(self, heads: Iterable[Head], /, on_infeasible: OnInfeasible = "raise") -> list[Solution]:
        """A solution for each head. "relax" breaks as few hard statements as it can."""
        check_on_infeasible(on_infeasible)
        solutions: list[Solution] = []
        for problem in self._problems(self._grounding, heads):
            try:
                solutions.append(problem.solve(on_infeasible))
            except Infeasible as error:
                error.add_note(f'This is head {len(solutions) + 1:,}. on_infeasible="relax" would go on past it.')
                raise
        return solutions

    def best(self, head: Head, /, k: int) -> list[Solution]:
        """The `k` best solutions that differ in a scored or `out` variable, best first. There may be fewer."""
        return self.problem(head).best(k)

    def test(self, heads: Iterable[Head], /) -> InferenceReport:
        """Score each classifier without and with the inference, and count what each statement did."""
        with modes.entered(modes.Mode()):
            problems = self._problems(dataclasses.replace(self._grounding, auditing=True), heads)
            return audit(self.name, problems, self._statements())

    def train(self, heads: Iterable[Head], /) -> None:
        """Set the `auto` penalties from the gold values of these heads."""
        penalties = self._count_gold(heads).penalties(self.name)
        with self._lock:
            self._changed(penalties)

    def _statements(self) -> list[Statement]:
        """Its own statements, and those of the constraints that it invokes by name."""
        constraints = list(dict.fromkeys(self._constraints()))
        for constraint in constraints:
            constraints += [each for each in dict.fromkeys(constraint._constraints()) if each not in constraints]
        return [*self._own_statements, *(statement for each in constraints for statement in each._statements)]

    def _count_gold(self, heads: Iterable[Head]) -> GoldCounts:
        with modes.entered(modes.Mode()):
            counts = count_gold(self._problems(dataclasses.replace(self._grounding, auto_weight=lambda _: 0.0), heads))
        if not counts.heads:
            raise TrainingError(f"{self.name} has nothing to learn from: the data has no heads.")
        return counts

    def _problems(self, grounding: Grounding[Head], heads: Iterable[Head]) -> Iterator[Problem]:
        time_limit = self._solver.time_limit
        return (Problem(grounding, head, grounder, time_limit) for head, grounder in grounding.each(heads))

    @cached_property
    def _grounding(self) -> Grounding[Head]:
        normalizers = {classifier: on_lists(each) for classifier, each in self._make_normalizers().items()}
        return Grounding(self.name, self._ground, normalizers, self._auto_weight)

    @cached_property
    def _solver(self) -> ILPInference:
        solver = self._make_solver()
        solver = ILPInference() if solver is ILPInference else solver
        if not isinstance(solver, ILPInference):
            raise ConstraintError(
                f"{self.name}'s `with` clause gives {brief(solver)}, not a solver such as ILPInference()."
            )
        return solver

    def _auto_weight(self, statement: Statement) -> float:
        penalties = self._model or self._load()
        if not penalties.counts and self._train_on is None and self._revision is None:
            raise NotTrained(f"{self.name} has no weight for {statement}. Give it `learn from ... end`, or call train.")
        return penalties.weight(statement)

    def _from_bytes(self, content: bytes, origin: str) -> Penalties:
        return Penalties.from_bytes(content, self.name, origin)

    def _untrained(self) -> Penalties:
        return Penalties(self.name, {})
