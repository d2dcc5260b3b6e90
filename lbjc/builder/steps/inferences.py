"""What is particular to the steps of an inference."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lbj._tools import InferenceTrainer, UsersJointAlgorithm
from lbjc.builder.steps.session import Session
from lbjc.builder.steps.training import Steps
from lbjc.builder.tracking.fingerprints import Place, prediction_tree
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes


class InferenceSteps(Steps[InferenceTrainer]):
    _trainer_class, _reads_gold = InferenceTrainer, True

    def __init__(self, session: Session, declaration: nodes.Inference) -> None:
        super().__init__(session, declaration.name.text, declaration.name.span, declaration.learning)
        self._is_joint = declaration.learning.learner is not None
        self._codes |= {
            "solver": declaration.solver,
            "normalizer": next((each for _, each in declaration.normalizers), None),
        }

    def check(self) -> None:
        super().check()
        self._trainer.check_clauses(self._recipes)
        self._starts_trained = any(recipe.learner and recipe.learner.starts_trained for recipe in self._recipes)

    def _trees(self) -> dict[str, object]:
        return {"own:rules": prediction_tree(self._session.program.rules[self._name])}

    def _extraction_needs(self, upstream: list[Place]) -> tuple[dict[str, str], list[Place]]:
        if not self._is_joint:
            return {}, upstream
        if self._starts_trained:
            return {"own:learner's start": "trained"}, upstream
        # It has no use for the models of the classifiers that it trains. Any that it does call is noticed.
        trained = {each.name for each in self._trainer.core.classifiers if each.can_learn}
        needed = [
            (owner, name) for owner, name in upstream if owner is not self._session.program or name not in trained
        ]
        return {"own:learner's start": "zero"}, needed

    def _training_ingredients(self) -> dict[str, str]:
        solver = {"own:solver": repr(self._trainer.core.built_in_solver)} if self._is_joint else {}
        # A user's learner is given the heads, and may read more of them than the examples hold.
        is_users = any(isinstance(recipe.learner, UsersJointAlgorithm) for recipe in self._recipes)
        return solver | (self.ingredients()[0] if is_users else {})

    def _review(self, facts: Mapping[str, Any]) -> None:
        session, name = self._session, self._name
        session.labels_met[name] |= facts["labels"]
        for classifier, count in facts["out_of_reach"].items():
            session.warn(Problem.GOLD_OUT_OF_REACH.at(self._place, name=name, classifier=classifier, count=count))
        for number, heads in sorted(facts["breaking"], key=lambda each: -each[1]):
            place, counts = self._place_of(number), {"name": name, "heads": heads, "total": facts["heads"]}
            if 2 * heads > facts["heads"]:
                raise Failure(Problem.MOST_GOLD_BREAKS_RULE.at(place, statement=self._text_of(number), **counts))
            session.warn(Problem.GOLD_BREAKS_RULE.at(place, **counts))
        for number in facts["unused"]:
            session.warn(Problem.AUTO_WITHOUT_INSTANCES.at(self._place_of(number), name=name))

    def _text_of(self, number: int | None) -> str:
        if number is None:
            return "a constraint that is not invoked by name"
        statement = self._trainer.core.statements()[number]
        return f"{statement.constraint}: {' '.join(statement.text.split())}"

    def _place_of(self, number: int | None) -> Span:
        if number is None:
            return self._place
        statement = self._trainer.core.statements()[number]
        sources = (each.source for each in self._session.program.with_imports())
        source = next((each for each in sources if each.path.name == statement.file), None)
        return self._place if source is None else source.line_span(statement.line)
