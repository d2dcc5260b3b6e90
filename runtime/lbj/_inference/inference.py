"""A declared inference."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Generic

import numpy as np

from lbj import _grids as recipes
from lbj._classifiers.dataset import FOLD
from lbj._classifiers.learned import DEFAULT_ROUNDS, check_rounds
from lbj._errors import ConstraintError, ModelError, TrainingError, brief
from lbj._features.examples import Task
from lbj._features.labels import Labels
from lbj._inference.audit import InferenceReport, audit
from lbj._inference.extraction import extract
from lbj._inference.grounder import Grounder
from lbj._inference.grounding import Grounding, Head
from lbj._inference.invocable import Factor, Invocable
from lbj._inference.objective import Objective, Scorer
from lbj._inference.problem import Fixes, OnInfeasible, Problem, check_on_infeasible, checked_fix
from lbj._inference.solution import Solution
from lbj._inference.weights import InferenceWeights
from lbj._joint import learners
from lbj._joint.learners import JointLearner, JointRun
from lbj._joint.model import JointModel
from lbj._joint.vectors import Vector
from lbj._logic import operands
from lbj._metrics.measures import Metric, metric_for
from lbj._packages import modes
from lbj._packages.package import Package
from lbj._packages.store import Savable
from lbj._solving.solvers import ILPInference, Solver
from lbj._statements import AUTO, FACTOR, Infeasible


class Inference(Invocable, Savable[JointModel], Generic[Head]):
    """Maximises the variables' and the factors' scores, less the penalties, subject to the hard statements."""

    _is_model = True

    def __init__(
        self,
        package: Package,
        name: str,
        *,
        finders: Mapping[str, Callable[[Any], Head | None]] | None = None,
        normalizers: Callable[[], Mapping[Scorer | None, object]] = dict,
        solver: Callable[[], object] = ILPInference,
        learner: Callable[[], object] | None = None,
        train_on: Callable[[], Iterable[Head]] | None = None,
        rounds: Callable[[], int] | None = None,
        test_on: Callable[[], Iterable[Head]] | None = None,
        depends: Callable[[], object] | None = None,
        validation: Callable[[], Mapping[str, Any]] | None = None,
        tune_on: Callable[[], Iterable[Head]] | None = None,
        metric: Callable[[], object] | None = None,
        **declaration: Any,
    ) -> None:
        super().__init__(package, name, **declaration)
        self._finders, self._make_normalizers, self._make_solver = finders or {}, normalizers, solver
        self._make_learner, self._rounds, self._make_metric = learner, rounds, metric
        self._train_on, self._test_on, self._tune_on = train_on, test_on, tune_on
        self._depends, self._validation = depends, validation
        # The grounding, with the version of the models that it was made for.
        self._present: tuple[object, Grounding[Head]] | None = None
        self._start_storage(in_package=train_on is not None)

    def problem(self, head: Head, /) -> Problem:
        """The ground problem."""
        grounding = self._grounding
        return Problem(self, grounding, head, grounding.one(head))

    def solve(self, head: Head, /, fix: Fixes = (), on_infeasible: OnInfeasible = "raise") -> Solution:
        """The best solution, computed afresh. Each of `fix` is `(classifier, object, value)`."""
        if not fix:
            grounding = self._for_solving
            return Problem(self, grounding, head, grounding.one(head))._answer(on_infeasible)
        fixes = [checked_fix(each) for each in fix]

        def ground_and_fix(grounder: Grounder, head: Head) -> None:
            self._body(grounder, head)
            # Mentioned here, the fixed objects are scored along with the rest.
            for classifier, item, _ in fixes:
                grounder.term(classifier, item)

        grounding = dataclasses.replace(self._grounding, body=ground_and_fix)
        problem = Problem(self, grounding, head, grounding.one(head))
        problem._fix(fixes)
        return problem._answer(on_infeasible)

    def solve_all(self, heads: Iterable[Head], /, on_infeasible: OnInfeasible = "raise") -> list[Solution]:
        """A solution for each head. "relax" breaks as few hard statements as it can."""
        check_on_infeasible(on_infeasible)
        solutions: list[Solution] = []
        for problem in self._problems(self._for_solving, heads):
            try:
                solutions.append(problem._answer(on_infeasible))
            except Infeasible as error:
                error.add_note(f'This is head {len(solutions) + 1:,}. on_infeasible="relax" would go on past it.')
                raise
        return solutions

    def best(self, head: Head, /, k: int) -> list[Solution]:
        """The `k` best solutions that differ in a scored or `out` variable, best first. There may be fewer."""
        return self.problem(head).best(k)

    def test(self, heads: Iterable[Head], /, metric: Callable[..., float] | None = None) -> InferenceReport:
        """Score each classifier without and with the inference, and count what each statement did."""
        measure = self._metric if metric is None else metric_for(self.name, Task.LABEL, metric)
        return self._audited(heads, measure, keeps_pairs=False)

    def _audited(self, heads: Iterable[Head], metric: Metric | None, *, keeps_pairs: bool) -> InferenceReport:
        with modes.entered(modes.Mode()):
            grounding = dataclasses.replace(self._grounding, auditing=True)
            problems = self._problems(grounding, (head for head in heads if head is not FOLD))
            statements = [each for each in self._statements() if each.kind != FACTOR]
            return audit(self.name, problems, statements, metric, keeps_pairs=keeps_pairs)

    def train(self, heads: Iterable[Head], /, rounds: int = DEFAULT_ROUNDS) -> None:
        """Set the `auto` penalties from these heads, and go on training jointly if `learn` names a learner."""
        check_rounds(self.name, rounds)
        with self._training:
            present, revision = self._load(), self._revision
            with recipes.at(present.point):
                learner = self._chosen_learner()
            if learner is None and not any(each.kind == AUTO for each in self._keyed.values()):
                raise TrainingError(
                    f"{self.name} has no `penalty auto` and no joint learner, so it has nothing to train. "
                    "Name one in its `learn` clause."
                )
            corpus = extract(self, heads, present, is_joint=learner is not None).corpus
            tuned = {key: present.penalties.get(key, 0.0) for key, each in self._keyed.items() if each.weight}
            run = JointRun(corpus, np.arange(len(corpus)), self._training_solver, tuned, continues=True)
            (model,) = learners.models(learner, run, [rounds], lambda share: None)
            self._check_unchanged(revision)
            self._changed(dataclasses.replace(present, penalties=model.penalties, tables=present.tables | model.tables))

    @property
    def weights(self) -> InferenceWeights:
        """A sparse vector, to read and write."""
        return InferenceWeights(self)

    @weights.setter
    def weights(self, vector: Vector) -> None:
        # `+=` has already done its work.
        if not (isinstance(vector, InferenceWeights) and vector._inference is self):
            self.weights._replace(vector)

    def _ground(self, grounder: Grounder, head: Head) -> None:
        """What `@` calls."""
        outer = grounder.objective
        objective = next((each for each in outer.parts if each.owner is self), None)
        if objective is None:
            raise ConstraintError(
                f"{outer.owner.name} can take in the model of {self.name} only if it invokes it by name."
            )
        grounder.compose(outer if outer.is_listing else objective, self._body, head)

    def _problems(self, grounding: Grounding[Head], heads: Iterable[Head]) -> Iterator[Problem]:
        return (Problem(self, grounding, head, grounder) for head, grounder in grounding.each(heads))

    @property
    def _grounding(self) -> Grounding[Head]:
        present, version = self._present, modes.version
        if present is None or present[0] is not version:
            objective = Objective(self, self._load(), self._make_normalizers())
            present = self._present = version, Grounding(self._body, objective)
        return present[1]

    def _trains(self, classifier: Scorer) -> bool:
        if classifier not in self._classifiers or classifier._labeler is None:
            return False
        if self._revision is None:
            return self._make_learner is not None and self._train_on is not None
        return self._objective.own_table(classifier) is not None

    def _labels_of(self, classifier: Scorer) -> Labels | None:
        return self._objective.labels(classifier)

    @property
    def _for_solving(self) -> Grounding[Head]:
        return self._grounding.sparing if isinstance(self._solver, ILPInference) else self._grounding

    @property
    def _objective(self) -> Objective:
        return self._grounding.objective

    @cached_property
    def _solver(self) -> Solver | Callable[[Problem], Any]:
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
    def _training_solver(self) -> Solver:
        """A user's solver needs the heads' objects, which training does not keep."""
        return self._solver if isinstance(self._solver, Solver) else ILPInference()

    @cached_property
    def _metric(self) -> Metric | None:
        return None if self._make_metric is None else metric_for(self.name, Task.LABEL, self._make_metric())

    def _chosen_learner(self) -> JointLearner | None:
        learner = self._make_learner and self._make_learner()
        learner = learner() if isinstance(learner, type) and issubclass(learner, JointLearner) else learner
        if self._make_learner is not None and not isinstance(learner, JointLearner):
            raise TrainingError(
                f"The `learn` of {self.name} takes StructuredPerceptron(), LocalPerceptron() or HiddenMarkov(), "
                f"not {brief(learner)}."
            )
        return learner if isinstance(learner, JointLearner) else None

    def _tuned_penalties(self) -> dict[str, float]:
        return {key: operands.weight(each.weight()) for key, each in self._keyed.items() if each.weight is not None}

    def _from_bytes(self, content: bytes, origin: str) -> JointModel:
        return JointModel.from_bytes(content, self.name, origin)

    def _to_save(self, model: JointModel) -> JointModel:
        return dataclasses.replace(model, statements=self._penalty_texts())

    def _penalty_texts(self) -> dict[str, str]:
        return {key: f"{each.constraint}: {' '.join(each.text.split())}" for key, each in self._keyed.items()}

    def _fitted(self, model: JointModel, origin: str) -> JointModel:
        objective = Objective(self, model, {})
        # For each variable of a classifier or a factor, its labels if it declares them.
        declared = {objective.name_of(each): [each._declared] for each in self._classifiers}
        declared |= {objective.name_of(each): [None] * each._arity for each in self._own if isinstance(each, Factor)}
        for name, table in model.tables.items():
            if (wanted := declared.get(name.partition("(")[0])) is None:
                raise ModelError(f"{origin} has weights for {name}, which {self.name} does not have.")
            pairs = zip(wanted, table.labels, strict=False)
            if len(wanted) != len(table.labels) or any(a and b.by_text.keys() - a.by_text.keys() for a, b in pairs):
                raise ModelError(f"The weights for {name} in {origin} are for other variables or labels.")
        return model.with_statements(self._penalty_texts(), origin)

    def _untrained(self) -> JointModel:
        return JointModel(self.name)
