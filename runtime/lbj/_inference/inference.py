"""A declared inference: its weights, the objective that they give, and solving under it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from lbj import _grids as grids
from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError, ModelError, brief
from lbj._features.examples import Task
from lbj._inference.chain_answers import ChainMarginals, ChainSolution
from lbj._inference.compiled_rules import compiled_rules_of
from lbj._inference.given import Given, Scores, tables_in
from lbj._inference.grounder import Grounder
from lbj._inference.grounding import Grounding
from lbj._inference.grouping import SENTENCE_OF
from lbj._inference.heads import Fixes, GroundHead, checked_fix
from lbj._inference.invocables import VIOLATED, FactorCore, RuleSet
from lbj._inference.marginals import Marginals, distribution_of
from lbj._inference.objective import Objective
from lbj._inference.passes import Decoded
from lbj._inference.pattern_tags import obeying_patterns
from lbj._inference.problem import Problem, solved_by_user
from lbj._inference.solution import Solution
from lbj._inference.tagger import Tagger, Wanted, tagger_for
from lbj._joint.custom import JointLearner, joint_algorithm
from lbj._joint.learners import JointAlgorithm
from lbj._joint.model import JointModel
from lbj._locks import cached_property
from lbj._metrics.measures import Metric, SpanF1, metric_for
from lbj._packages.calls import this_call
from lbj._packages.declaration import core_of
from lbj._packages.results import Results
from lbj._packages.store import Store
from lbj._solving.solvers import ILPInference, OnInfeasible, Solver, Viterbi, check_on_infeasible
from lbj._statements import Infeasible, Statement
from lbj._storage.conventions import Conventions
from lbj.data._tokenizer import Tokenizer

# For one call. A solution holds on to all of its head's objects, and marginals hold their formulas too.
_SOLUTIONS_KEPT, _MARGINALS_KEPT = 1024, 16
_Result = TypeVar("_Result")
_EXACT = (ILPInference, Viterbi)
_SOLUTION, _MARGINALS = Wanted(solution=True), Wanted(solution=True, marginals=True)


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
        self.finders: dict[str, Callable[[Any], object]] = {
            **dict.fromkeys(["Token", "Span", "Pair"], SENTENCE_OF),
            **(finders or {}),
        }
        self._make_normalizers, self._make_solver = normalizers, solver
        # The grounding, with the version of the models that it was made for.
        self._present: tuple[object, Grounding[Any]] | None = None
        self._solutions = Results(self.instance, _SOLUTIONS_KEPT, keeps_values=False)
        self._marginals = Results(self.instance, _MARGINALS_KEPT, keeps_values=False)
        untrained = None if self.clauses.train_on or self.clauses.calibrate_on else self.blank_model
        self.store = Store(self.package, self.name, self._from_bytes, untrained)

    def blank_model(self) -> JointModel:
        return JointModel(self.name, conventions=Conventions(self.package.word_rule))

    def conventions(self) -> Conventions | None:
        found = filter(None, map(self.objective.conventions_of, self.classifiers))
        return next((each for each in found if each.tokenizers), None)

    def tokenizer(self) -> Tokenizer | None:
        """Its own; or else the first among the inferences that it invokes, and then among its classifiers."""
        named = (each.own_tokenizer for each in (*self.reached(through_models=True), *self.classifiers))
        return next((each for each in named if each is not None), None)

    def normalizers(self) -> dict[Scorer | None, object]:
        """At the present point of their `{{ }}` sets."""
        return {classifier and core_of(classifier): each for classifier, each in self._make_normalizers().items()}

    @property
    def grounding(self) -> Grounding[Any]:
        present, version = self._present, self.instance.version
        if present is None or present[0] is not version:
            with grids.at((model := self.store.load()).point):
                normalizers = self.normalizers()
            objective = obeying_patterns(Objective(self, model, normalizers))
            present = self._present = version, Grounding(self.ground, objective)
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

    def ground(self, grounder: Grounder, head: object) -> None:
        """What its body does to a new grounder.

        Its shaped statements are copied from a compiled head, where one fits.
        """
        shaped = self.shaped
        compiled_rules = compiled_rules_of(grounder.objective) if shaped is not None and shaped.comes_first else None
        if shaped is None or compiled_rules is None or not compiled_rules.ground(grounder, head):
            self.body(grounder, head)
        elif shaped.rest is not None:
            shaped.rest(grounder, head)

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

    def tagger(self, wanted: Wanted) -> Tagger | None:
        """The compiled way to its answers, if there may be one."""
        solver = None if self.shaped is None else self.solver
        if not isinstance(solver, _EXACT) or solver.time_limit is not None:
            return None
        return tagger_for(self.grounding, wanted, type(solver) is Viterbi)

    def _by_chain(self, head: object, wanted: Wanted) -> ChainSolution | None:
        if (tagger := self.tagger(wanted)) is None:
            return None
        with this_call():
            decoded = tagger.one(head, wanted)
        return None if decoded is None else ChainSolution(head, tagger, decoded)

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
            self.ground(grounder, head)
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
        if on_infeasible is not None:
            check_on_infeasible(on_infeasible)
        if not fix and scores is None and (found := self._by_chain(head, _SOLUTION)):
            return found.solution()
        if not fix:
            grounding = self._scored_by(self._for_solving, scores)
            return self.answer(GroundHead(grounding, head, grounding.one(head)), on_infeasible)
        return self.answer(self.grounded(head, fix, scores, is_timed=True), on_infeasible)

    def marginals(
        self, head: object, fix: Fixes = (), *, approximate: bool = False, scores: Scores | None = None
    ) -> Marginals:
        if not fix and scores is None and (found := self._by_chain(head, _MARGINALS)):
            return ChainMarginals(found)
        ground = self.grounded(head, fix, scores)
        return Marginals(ground, distribution_of(ground, approximate=approximate), self.answer)

    def marginals_all(
        self, heads: Iterable[object], approximate: bool, scores: Scores | None, threads: int
    ) -> list[Marginals]:
        general = partial(self.each_marginals, approximate=approximate, scores=scores)
        return self._of_each(heads, None if scores is not None else _MARGINALS, threads, ChainMarginals, general)

    def _of_each(
        self,
        heads: Iterable[object],
        wanted: Wanted | None,
        threads: int,
        along_chain: Callable[[ChainSolution], _Result],
        general: Callable[[Iterable[object], Any], Iterator[_Result]],
    ) -> list[_Result]:
        """If nothing is `wanted` of a compiled pass, all go the general way."""
        with this_call().on(threads):
            if wanted is None or (tagger := self.tagger(wanted)) is None:
                return list(general(heads, None))
            found = tagger.batches(heads, wanted, threads, general)
            return [
                along_chain(ChainSolution(head, tagger, each)) if isinstance(each, Decoded) else each
                for own, results in found
                for head, each in zip(own, results, strict=True)
            ]

    def each_marginals(
        self,
        heads: Iterable[object],
        positions: Iterable[int] | None,
        approximate: bool = False,
        scores: Scores | None = None,
    ) -> Iterator[Marginals]:
        """Each head's marginals, by grounding it, and never by the fast pass over chains."""
        for ground in GroundHead.each(self._scored_by(self.grounding, scores), heads, positions):
            yield Marginals(ground, distribution_of(ground, approximate=approximate), self.answer)

    def kept_solution(self, head: object) -> Solution:
        """The head's solution, cached because a question about one of its objects is seldom the only one."""
        return self._solutions.checked(head, self.solve)

    def kept_marginals(self, head: object) -> Marginals:
        return self._marginals.checked(head, self.marginals)

    def probability_of(self, solution: Solution) -> float:
        """A solution does not keep its formulas, so its head is grounded again."""
        core = core_of(solution)
        grounding = core.grounding.within(None)
        usual = grounding.objective.usual if isinstance(grounding.objective, Given) else grounding.objective
        ground = GroundHead(grounding, core.head, grounding.one(core.head), core.fixes)
        if usual is not self.objective or not core.is_for(ground.grounder, ground.fingerprint):
            raise ConstraintError(
                f"A model, or the head, has changed since {self.name} found this solution. Solve it again."
            )
        if len(ground.problem.clauses):
            whole, grounder = grounding.again_in_full(core.head, ground.grounder)
            ground = GroundHead(whole, core.head, grounder, core.fixes)
        return distribution_of(ground).probability(core.assignment)

    def solve_all(
        self, heads: Iterable[object], on_infeasible: OnInfeasible | None, scores: Scores | None, threads: int
    ) -> list[Solution]:
        if on_infeasible is not None:
            check_on_infeasible(on_infeasible)
        general = partial(self.each_solution, on_infeasible=on_infeasible, scores=scores)
        return self._of_each(heads, None if scores is not None else _SOLUTION, threads, ChainSolution.solution, general)

    def each_solution(
        self,
        heads: Iterable[object],
        positions: Sequence[int] | None,
        on_infeasible: OnInfeasible | None = None,
        scores: Scores | None = None,
    ) -> Iterator[Solution]:
        """Each head's solution, by grounding it, and never by the fast pass over chains."""
        for index, ground in enumerate(GroundHead.each(self._scored_by(self._for_solving, scores), heads, positions)):
            try:
                yield self.answer(ground, on_infeasible)
            except Infeasible as error:
                number = (index if positions is None else positions[index]) + 1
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
        is_learner = issubclass(solver if isinstance(solver, type) else type(solver), JointAlgorithm | JointLearner)
        if is_learner or not (isinstance(solver, Solver) or callable(solver)):
            advice = " A learner goes inside `learn ... end`." * is_learner
            raise ConstraintError(
                f"{self.name}'s `with` clause gives {brief(solver)}, not a solver such as Viterbi(), "
                f"or a function from a problem to an assignment.{advice}"
            )
        return solver

    @property
    def built_in_solver(self) -> Solver:
        """The inference's solver, or ILPInference in place of a user's solver, which needs the heads' objects."""
        return self.solver if isinstance(self.solver, Solver) else ILPInference()

    @cached_property
    def metric(self) -> Metric | None:
        """Its own; or else the first among the inferences that it invokes; or else that which suits `BIO`."""
        reached = self.reached(through_models=True)
        if clause := next((each.clauses.metric for each in reached if each.clauses.metric), None):
            return metric_for(self.name, Task.LABEL, clause())
        return SpanF1() if any(each.marks_spans for each in reached) else None

    def chosen_learner(self) -> JointAlgorithm | None:
        return None if self.clauses.learner is None else joint_algorithm(self.name, self.clauses.learner())

    # Storage

    def _from_bytes(self, content: bytes, origin: str) -> JointModel:
        return JointModel.from_bytes(content, self.name, origin)

    def to_save(self, model: JointModel) -> JointModel:
        return dataclasses.replace(model, statements=self._penalty_texts() | self._featured_texts())

    def _penalty_texts(self) -> dict[str, str]:
        return {key: _text_of(each) for key, each in self.keyed.items()}

    def _featured_texts(self) -> dict[str, str]:
        return {penalty.name: _text_of(each) for each, penalty in self.featured.items()}

    def _with_featured_renamed(self, model: JointModel, origin: str) -> JointModel:
        """A penalty's table is named for its position, so it goes to the statement that reads as its own did."""
        saved = [name for name in model.tables if name in model.statements]
        places = JointModel(self.name, {name: float(at) for at, name in enumerate(saved)}, statements=model.statements)
        moved = places.with_statements(self._featured_texts(), origin).penalties
        tables = {name: table for name, table in model.tables.items() if name not in saved}
        return dataclasses.replace(
            model, tables=tables | {name: model.tables[saved[int(at)]] for name, at in moved.items()}
        )

    def fitted(self, model: JointModel, origin: str) -> JointModel:
        model = self._with_featured_renamed(model, origin)
        objective = Objective(self, model, {})
        # For each variable of a classifier or a factor, its labels if it declares them.
        declared = {objective.name_of(each): [each.declared] for each in self.classifiers}
        declared |= {objective.name_of(each): [None] * each.arity for each in self.own if isinstance(each, FactorCore)}
        declared |= {each.name: [VIOLATED] for each in self.featured.values()}
        for name, table in model.tables.items():
            if (wanted := declared.get(name.partition("(")[0])) is None:
                raise ModelError(f"{origin} has weights for {name}, which {self.name} does not have.")
            pairs = zip(wanted, table.labels, strict=False)
            if len(wanted) != len(table.labels) or any(a and b.by_text.keys() - a.by_text.keys() for a, b in pairs):
                raise ModelError(f"The weights for {name} in {origin} are for other variables or labels.")
        return model.with_statements(self._penalty_texts(), origin)


def _text_of(statement: Statement) -> str:
    return f"{statement.constraint}: {' '.join(statement.text.split())}"
