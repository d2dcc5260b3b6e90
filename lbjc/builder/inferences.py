"""The steps of an inference: extract, tune and train."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from lbj._classifiers.normalizers import on_lists
from lbj._inference.audit import StatementCounts
from lbj._inference.extraction import extract
from lbj._joint.model import JointModel
from lbj._metrics.measures import Accuracy, Metric
from lbj._statements import AUTO, Statement
from lbjc.builder.fingerprints import Place, prediction_tree
from lbjc.builder.grid import Recipe
from lbjc.builder.session import Made, Session
from lbjc.builder.sources import objects_of
from lbjc.builder.steps import ComesFirst, Steps, Training
from lbjc.builder.trials import InferenceTrials
from lbjc.builder.tuning import Tuning
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.training.joint import JointTraining, JointTrial


class InferenceSteps(Steps):
    def __init__(self, session: Session, declaration: nodes.Inference) -> None:
        super().__init__(session, declaration.name.text, declaration.name.span, declaration.learning)
        self._declaration, self._is_joint = declaration, declaration.learning.learner is not None

    def check(self) -> None:
        super().check()
        with self._faults_at(self._declaration.solver):
            _ = self._runtime._solver
        with self._faults_at(next((code for _, code in self._declaration.normalizers), None)):
            for normalizer in self._runtime._make_normalizers().values():
                on_lists(normalizer)

    @property
    def starts_trained(self) -> bool:
        return any(recipe.learner and recipe.learner.starts_trained for recipe in self._recipes)

    def training_ingredients(self) -> tuple[dict[str, str], list[Place]]:
        program = self._session.program
        trees = {"own:rules": prediction_tree(program.rules[self._name]), "own:`from` clause": self._clauses.train_on}
        return self._session.fingerprints.of(program, trees, with_gold=True)

    def train(self, ingredients: Mapping[str, str], reached: list[Place], comes_first: ComesFirst) -> Training:
        session, name = self._session, self._name
        if self._is_joint:
            ingredients = {**ingredients, "own:learner's start": "trained" if self.starts_trained else "zero"}
        upstream = list(filter(comes_first, reached))
        if self._is_joint and not self.starts_trained:
            # It has no use for the models of the classifiers that it trains. Any that it does call is noticed.
            named = {each.name for each in self._runtime._classifiers if each._labeler is not None}
            upstream = [place for place in upstream if place[0] is not session.program or place[1] not in named]
        corpus = yield from self._extracted(ingredients, upstream)
        if corpus is not None:
            total, breaking, unused, labels, out_of_reach = corpus.facts
            for classifier, count in out_of_reach.items():
                session.warn(Problem.GOLD_OUT_OF_REACH.at(self._place, name=name, classifier=classifier, count=count))
            session.labels_met[name] |= labels
            for number, heads in breaking:
                session.warn(
                    Problem.GOLD_BREAKS_RULE.at(self._statement_place(number), name=name, heads=heads, total=total)
                )
            for number in unused:
                session.warn(Problem.AUTO_WITHOUT_INSTANCES.at(self._statement_place(number), name=name))
        if self._validation is not None and self.starts_trained:
            session.warn(Problem.START_SAW_FOLDS.at(self._learner_place, name=name))
        recipe = self._tune(corpus, upstream) if self._clauses.is_validated else self._recipes[0]
        return (yield from self._trained(corpus, recipe, self._task, is_built_in=True, keeps_point=self._is_joint))

    def _made_from(self, examples: Made | None) -> dict[str, str]:
        return super()._made_from(examples) | (
            {"own:solver": repr(self._runtime._training_solver)} if self._is_joint else {}
        )

    def make(self) -> Made:
        session, inference, clause = self._session, self._runtime, self._clauses.train_on
        assert clause is not None
        with session.faults.reported(clause.span, for_example=self._place), ExitStack() as bars:
            extracted = extract(
                inference,
                objects_of(self._name, "from", inference._train_on),
                JointModel(self._name) if self.starts_trained else None,
                is_joint=self._is_joint,
                counted=lambda heads: bars.enter_context(session.observer.counting(f"{self._name}: extract", heads)),
            )
        corpus = extracted.corpus
        breaking = [
            (statement_number(inference, statement), heads) for statement, heads in extracted.heads_breaking.items()
        ]
        counted = zip(inference._keyed.values(), corpus.counts[:, :, 1].sum(axis=0), strict=True)
        unused = [statement_number(inference, each) for each, count in counted if each.kind == AUTO and not count]
        labels = {each.name: list(each.table.labels[0].by_text) for each in corpus.trainees if not each.is_factor}
        features = sum(len(each.table.lexicon) for each in corpus.trainees)
        summary = (
            f"{len(corpus):,} heads" + f", {extracted.golds:,} gold values, {features:,} features" * self._is_joint
        )
        return Made(corpus.to_bytes(), summary, [len(corpus), breaking, unused, labels, dict(extracted.out_of_reach)])

    def _tune(self, corpus: Made | None, upstream: list[Place]) -> Recipe | None:
        session, clauses = self._session, self._clauses
        trees = {"own:`tuneOn` clause": clauses.tune_on or clauses.train_on, "own:metric": clauses.metric}
        ingredients, reached = session.fingerprints.of(session.program, trees, names=[self._name], with_gold=True)

        def metric() -> Metric:
            # Asked for each time, since the module may have been imported afresh.
            return self._runtime._metric or Accuracy()

        def trials() -> InferenceTrials:
            assert corpus is not None
            return InferenceTrials(
                session, self._runtime, self._place, clauses, corpus.output, self._validation, metric()
            )

        tuning = Tuning(session, self._name, self._learner_place, self._recipes, self._validation, metric())
        needed = [place for place in reached if place in upstream or place[0] is not session.program]
        return tuning.best(ingredients | self._made_from(corpus), needed, trials)

    def _task(self, recipe: Recipe) -> JointTraining:
        trial = JointTrial(recipe.learner, self._runtime._training_solver, recipe.penalties, [recipe.rounds])
        return JointTraining(trial, recipe.point)

    def _statement_place(self, number: int | None) -> Span:
        if number is None:
            return self._declaration.name.span
        statement = self._runtime._statements()[number]
        sources = (each.source for each in self._session.program.with_imports())
        return next(each for each in sources if each.path.name == statement.file).line_span(statement.line)


def statement_number(inference: Any, statement: Statement | StatementCounts) -> int | None:
    """Cached facts name statements by this, so that moving them about runs nothing again.

    It is None for a statement of a constraint that is not invoked by name.
    """
    places = [(each.file, each.line, each.text) for each in inference._statements()]
    place = statement.file, statement.line, statement.text
    return places.index(place) if place in places else None
