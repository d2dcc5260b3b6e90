"""A declared inference: its weights, the objective that they give, and solving under it."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from lbj import _grids as grids
from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError, ModelError, TrainingError, brief
from lbj._features.examples import Task
from lbj._inference.given import Given, Scores, tables_in
from lbj._inference.grounder import Grounder
from lbj._inference.grounding import Grounding
from lbj._inference.heads import Fixes, GroundHead, checked_fix
from lbj._inference.invocables import FactorCore, RuleSet
from lbj._inference.objective import Objective
from lbj._inference.problem import Problem, solved_by_user
from lbj._inference.solution import Solution
from lbj._joint.learners import JointLearner
from lbj._joint.model import JointModel
from lbj._locks import cached_property
from lbj._metrics.measures import Metric, SpanF1, metric_for
from lbj._packages.calls import this_call
from lbj._packages.declaration import core_of
from lbj._packages.results import Results
from lbj._packages.store import Store
from lbj._solving.solvers import ILPInference, OnInfeasible, Solver, check_on_infeasible
from lbj._statements import Infeasible

if TYPE_CHECKING:
    from lbj._inference.marginals import Marginals

# For one call. A solution holds on to all of its head's objects, and marginals hold their formulas too.
_SOLUTIONS_KEPT, _MARGINALS_KEPT = 1024, 16


class InferenceCore(RuleSet):
    is_model = True
    store: Store[JointModel]

    def __init__(
        self,
        *head: Any,
        finders: Mapping[str, Callable[[Any], object]] | None = None,
        normalizers: Callable[[], Mapping[Any, object]] = dict,
        solver: Callable[[], object] = ILPInference,
        **more: Any,
    ) -> None:
        super().__init__(*head, **more)
        self.finders: dict[str, Callable[[Any], object]] = {"Token": operator.attrgetter("sentence"), **(finders or {})}
        self._make_normalizers, self._make_solver = normalizers, solver
        # The grounding, with the version of the models that it was made for.
        self._present: tuple[object, Grounding[Any]] | None = None
        self._solutions = Results(self.instance, _SOLUTIONS_KEPT, keeps_values=False)
        self._marginals = Results(self.instance, _MARGINALS_KEPT, keeps_values=False)
        untrained = None if self.clauses.train_on or self.clauses.calibrate_on else lambda: JointModel(self.name)
        self.store = Store(self.package, self.name, self._from_bytes, untrained)

    def normalizers(self) -> dict[Scorer | None, object]:
        """At the present point of their `{{ }}` sets."""
        return {classifier and core_of(classifier): each for classifier, each in self._make_normalizers().items()}

    @property
    def grounding(self) -> Grounding[Any]:
        present, version = self._present, self.instance.version
        if present is None or present[0] is not version:
            with grids.at((model := self.store.load()).point):
                normalizers = self.normalizers()
            objective = Objective(self, model, normalizers)
            present = self._present = version, Grounding(self.body, objective)
        return present[1]

    @property
    def objective(self) -> Objective:
        return self.grounding.objective

    def weighs(self, classifier: Any) -> bool:
        if classifier not in self.classifiers or not classifier.can_learn:
            return False
        if self.store.revision is None:
            return self.clauses.learner is not None and self.clauses.train_on is not None
        return self.objective.own_table(classifier) is not None

    def ground_within(self, grounder: Grounder, head: object) -> None:
        """What `@` calls."""
        outer = grounder.objective
        objective = next((each for each in outer.parts if each.owner is self), None)
        if objective is None:
            raise ConstraintError(
                f"{outer.owner.name} can take in the model of {self.name} only if it invokes it by name."
            )
        grounder.compose(outer if outer.is_listing else objective, self.body, head)

    # Solving

    def problem(self, ground: GroundHead) -> Problem:
        objective = ground.grounding.objective
        return Problem(
            ground, lambda: objective if isinstance(objective, Given) else self.objective, self.built_in_solver
        )

    def _scored_by(self, grounding: Grounding[Any], scores: Scores | None) -> Grounding[Any]:
        if scores is None:
            return grounding
        return dataclasses.replace(
            grounding, objective=Given(grounding.objective, tables_in(scores, grounding.objective))
        )

    def grounded(
        self, head: object, fix: Fixes = (), scores: Scores | None = None, *, is_timed: bool = False
    ) -> GroundHead:
        """If it `is_timed`, the solver's time limit starts now."""
        grounding = self._scored_by(self.grounding, scores)
        if is_timed:
            grounding = grounding.within(self.built_in_solver.time_limit)
        if not fix:
            return GroundHead(grounding, head, grounding.one(head))
        fixes = [checked_fix(each) for each in fix]

        def ground_and_fix(grounder: Grounder, head: object) -> None:
            self.body(grounder, head)
            # Mentioned here, the fixed objects are scored along with the rest.
            for classifier, item, _ in fixes:
                grounder.term(classifier.public, item)

        grounding = dataclasses.replace(grounding, body=ground_and_fix)
        return GroundHead(grounding, head, grounding.one(head), fixes)

    def answer(self, ground: GroundHead, on_infeasible: OnInfeasible | None = None) -> Solution:
        if isinstance(solver := self.solver, Solver):
            return ground.solve(solver, on_infeasible)
        return solved_by_user(solver, self.problem(ground), on_infeasible)

    def solve(
        self, head: object, fix: Fixes = (), on_infeasible: OnInfeasible | None = None, scores: Scores | None = None
    ) -> Solution:
        if not fix:
            grounding = self._scored_by(self._for_solving, scores)
            return self.answer(GroundHead(grounding, head, grounding.one(head)), on_infeasible)
        return self.answer(self.grounded(head, fix, scores, is_timed=True), on_infeasible)

    def marginals(
        self, head: object, fix: Fixes = (), *, approximate: bool = False, scores: Scores | None = None
    ) -> Marginals:
        # Most applications only predict.
        from lbj._inference.marginals import Marginals, distribution_of

        ground = self.grounded(head, fix, scores)
        return Marginals(ground, distribution_of(ground, approximate=approximate), self.answer)

    def kept_solution(self, head: object) -> Solution:
        """For a question about one of the head's objects, which is seldom the only one."""
        return self._solutions.checked(head, self.solve)

    def kept_marginals(self, head: object) -> Marginals:
        return self._marginals.checked(head, self.marginals)

    def probability_of(self, solution: Solution) -> float:
        """A solution does not keep its formulas, so its head is grounded again."""
        from lbj._inference.marginals import distribution_of

        grounding, head, fixes, fingerprint = core_of(solution).origin
        grounding = grounding.within(None)
        usual = grounding.objective.usual if isinstance(grounding.objective, Given) else grounding.objective
        ground = GroundHead(grounding, head, grounding.one(head), fixes)
        is_same = ground.fingerprint == fingerprint and ground.grounder.variables == core_of(solution).variables
        if usual is not self.objective or not is_same:
            raise ConstraintError(
                f"A model, or the head, has changed since {self.name} found this solution. Solve it again."
            )
        if len(ground.problem.clauses):
            whole, grounder = grounding.again_in_full(head, ground.grounder)
            ground = GroundHead(whole, head, grounder, fixes)
        return distribution_of(ground).probability(core_of(solution).assignment)

    def solve_all(
        self, heads: Iterable[object], on_infeasible: OnInfeasible | None = None, scores: Scores | None = None
    ) -> list[Solution]:
        if on_infeasible is not None:
            check_on_infeasible(on_infeasible)
        with this_call():
            return list(self.each_solution(heads, on_infeasible, scores))

    def each_solution(
        self, heads: Iterable[object], on_infeasible: OnInfeasible | None = None, scores: Scores | None = None
    ) -> Iterator[Solution]:
        for number, ground in enumerate(GroundHead.each(self._scored_by(self._for_solving, scores), heads), 1):
            try:
                yield self.answer(ground, on_infeasible)
            except Infeasible as error:
                error.add_note(f'This is head {number:,}. on_infeasible="relax" would go on past it.')
                raise

    @property
    def _for_solving(self) -> Grounding[Any]:
        solver = self.solver
        return self.grounding.compact.within(solver.time_limit) if isinstance(solver, ILPInference) else self.grounding

    @cached_property
    def solver(self) -> Solver | Callable[[Problem], Any]:
        solver = self._make_solver()
        solver = solver() if isinstance(solver, type) and issubclass(solver, Solver) else solver
        if isinstance(solver, JointLearner) or not (isinstance(solver, Solver) or callable(solver)):
            advice = " A learner goes inside `learn ... end`." if isinstance(solver, JointLearner) else ""
            raise ConstraintError(
                f"{self.name}'s `with` clause gives {brief(solver)}, not a solver such as Viterbi(), "
                f"or a function from a problem to an assignment.{advice}"
            )
        return solver

    @property
    def built_in_solver(self) -> Solver:
        """Its own, unless that is the user's, which needs the heads' objects."""
        return self.solver if isinstance(self.solver, Solver) else ILPInference()

    @cached_property
    def metric(self) -> Metric | None:
        """Its own; or else the first among the inferences that it invokes; or else that which suits `BIO`."""
        reached = self.reached(through_models=True)
        if clause := next((each.clauses.metric for each in reached if each.clauses.metric), None):
            return metric_for(self.name, Task.LABEL, clause())
        return SpanF1() if any(each.marks_spans for each in reached) else None

    def chosen_learner(self) -> JointLearner | None:
        learner = self.clauses.learner and self.clauses.learner()
        learner = learner() if isinstance(learner, type) and issubclass(learner, JointLearner) else learner
        if self.clauses.learner is not None and not isinstance(learner, JointLearner):
            raise TrainingError(
                f"The `learn` of {self.name} takes CRF(), StructuredPerceptron(), LocalPerceptron() or HiddenMarkov(), "
                f"not {brief(learner)}."
            )
        return learner if isinstance(learner, JointLearner) else None

    # Storage

    def _from_bytes(self, content: bytes, origin: str) -> JointModel:
        return JointModel.from_bytes(content, self.name, origin)

    def to_save(self, model: JointModel) -> JointModel:
        return dataclasses.replace(model, statements=self._penalty_texts())

    def _penalty_texts(self) -> dict[str, str]:
        return {key: f"{each.constraint}: {' '.join(each.text.split())}" for key, each in self.keyed.items()}

    def fitted(self, model: JointModel, origin: str) -> JointModel:
        objective = Objective(self, model, {})
        # For each variable of a classifier or a factor, its labels if it declares them.
        declared = {objective.name_of(each): [each.declared] for each in self.classifiers}
        declared |= {objective.name_of(each): [None] * each.arity for each in self.own if isinstance(each, FactorCore)}
        for name, table in model.tables.items():
            if (wanted := declared.get(name.partition("(")[0])) is None:
                raise ModelError(f"{origin} has weights for {name}, which {self.name} does not have.")
            pairs = zip(wanted, table.labels, strict=False)
            if len(wanted) != len(table.labels) or any(a and b.by_text.keys() - a.by_text.keys() for a, b in pairs):
                raise ModelError(f"The weights for {name} in {origin} are for other variables or labels.")
        return model.with_statements(self._penalty_texts(), origin)
