"""What is particular to the steps of an inference."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from lbj._tools import InferenceTrainer, UsersJointAlgorithm
from lbjc.analysis.program import Program
from lbjc.builder.steps.session import Session
from lbjc.builder.steps.training import Steps
from lbjc.builder.tracking.fingerprints import Place, prediction_tree
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.python import Code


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
        # Joint training from zero does not need the models of the classifiers that it trains. If extraction does call
        # one, `Session.run` requests it then.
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
        for classifier, label in facts["only_labels"].items():
            own = session.program.classifiers.get(classifier)
            session.warn(Problem.ONE_LABEL.at(own.span if own else self._place, name=classifier, label=label))
        for breach in sorted(facts["breaking"], key=lambda each: -each["heads"]):
            self._review_breach(breach, facts["heads"])
        for number in facts["unused"]:
            session.warn(Problem.AUTO_WITHOUT_INSTANCES.at(self._place_of(number), name=name))

    def _review_breach(self, breach: Mapping[str, Any], total: int) -> None:
        number, notes, hint = breach["statement"], list(breach["example"]), None
        place = self._place_of(number)
        if number is not None and not (statement := self._trainer.core.statements()[number]).line:
            # The library's statements have no line, and a large structure cannot take a penalty.
            place, *others = self._invocations(statement, breach["classifiers"]) or [place]
            notes += [f"it may instead be the one at {each.source.path}:{each.line}" for each in others]
            hint = "correct the gold values, or have the labeler return None for those that are in doubt"
        if total == 1:
            where = ("once" if breach["places"] == 1 else f"{breach['places']:,} times") + " in the one head"
            # The first line says which head it is.
            notes.pop(0)
        else:
            where = f"in {breach['heads']:,} of the {total:,} heads"
        told: dict[str, Any] = {"name": self._name, "where": where, "notes": notes, "hint": hint}
        # `CRF()` learns nothing from such a head, so even one wrong label must stop a linker, which has no other head.
        if 2 * breach["heads"] <= total:
            self._session.warn(Problem.GOLD_BREAKS_RULE.at(place, **told))
            return
        outcome = f"{'its right answer' if total == 1 else 'most right answers'} would be forbidden"
        raise Failure(Problem.MOST_GOLD_BREAKS_RULE.at(place, statement=self._text_of(number), outcome=outcome, **told))

    def _invocations(self, statement: Any, classifiers: Collection[str]) -> list[Span]:
        """The spec's lines that invoke a library statement, narrowed to those that name these classifiers if any do."""
        reached = {(each.package.module, each.name) for each in self._trainer.core.reached(through_models=True)}
        calls = [
            part.call
            for program in self._session.program.with_imports()
            for name, rules in program.rules.items()
            if (program.package, name) in reached
            for own in rules.declaration.body.statements
            for part in formulas.walk(own.formula)
            if isinstance(part, formulas.Invoke)
            and self._callee(program, part.call) == (statement.file, statement.constraint)
        ]
        naming = [call for call in calls if any(name in call.reads for name in classifiers)]
        return [call.span.source.line_span(call.span.line) for call in naming or calls]

    def _callee(self, program: Program, call: Code) -> tuple[str, str] | None:
        """The module and the original name of the called constraint, which may have been imported under another."""
        try:
            found = self._session.workspace.value(program, call.span.text.partition("(")[0].strip())
            return found.__module__, found.name
        except AttributeError:
            return None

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
