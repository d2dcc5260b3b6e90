"""What is particular to the steps of a learned classifier."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lbj._tools import ClassifierTrainer, Labels, members_of
from lbjc.analysis.program import Classifier, Learned
from lbjc.builder.steps import late_checks
from lbjc.builder.steps.session import Session
from lbjc.builder.steps.training import Steps
from lbjc.builder.tracking.fingerprints import Place
from lbjc.diagnostics.catalogue import Problem


class ClassifierSteps(Steps[ClassifierTrainer]):
    _trainer_class = ClassifierTrainer

    def __init__(self, session: Session, classifier: Classifier) -> None:
        assert isinstance(classifier.definition, Learned)
        super().__init__(session, classifier.name, classifier.span, classifier.clauses)
        self._classifier, self._features = classifier, classifier.definition.features

    def _trees(self) -> dict[str, object]:
        classifier = self._classifier
        optional: dict[str, object] = {"weightedby": self._clauses.weight, "describedby": self._clauses.descriptions}
        optional |= {"votedby": classifier.voters}
        return {
            "own:features": (self._features, classifier.parameter.name.text),
            "own:labels": (classifier.labeler, classifier.returns),
            **{f"own:`{keyword}` clause": tree for keyword, tree in optional.items() if tree},
        }

    def _extraction_needs(self, upstream: list[Place]) -> tuple[dict[str, str], list[Place]]:
        keeps_firsts = any(recipe.learner.reads_firsts for recipe in self._recipes)
        return {"own:first features": "kept"} if keeps_firsts else {}, upstream

    def _training_ingredients(self) -> dict[str, str]:
        return {
            "own:labels": repr(
                (str(self._classifier.returns), self._trainer.core.declared and self._trainer.core.declared.values)
            )
        }

    def _review(self, facts: Mapping[str, Any]) -> None:
        session, name, labels = self._session, self._name, facts["labels"]
        session.labels[name] = labels
        if not facts["features"]:
            session.warn(Problem.NO_FEATURES.at(self._place, name=name))
        if facts["only_label"] is not None:
            session.warn(Problem.ONE_LABEL.at(self._place, name=name, label=facts["only_label"]))
        self._trainer.check_labels(self._recipes, labels)
        if not self._classifier.returns.has_values:
            late_checks.check_odd_labels(session, name, self._place, labels)
        known = set(Labels(labels).by_text)
        # A metric's own defaults are no slips of the user's.
        ignoring = (each for each in members_of(self._metric) if getattr(each, "ignore", ()) != ())
        for label in sorted({text for each in ignoring for text in getattr(each, "ignored", ())} - known):
            assert self._clauses.metric is not None
            late_checks.warn_of_label(session, self._clauses.metric.span, name, label, known)
