"""Why a classifier gave its answer for one object."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Any

from lbj import SolverError
from lbj._tools import (
    BIAS,
    ClassifierCore,
    ConstrainedCore,
    LearnedCore,
    Objective,
    Ruling,
    Scorer,
    Value,
    brief,
    ruling_on,
)
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.answers import ranked
from lbjc.inspection.built import Built
from lbjc.inspection.joint import check_has_model


@dataclass(frozen=True)
class Contrast:
    """What each feature adds to the score of a label, and of its rival. A number has neither label."""

    label: Value | None
    rival: Value | None
    parts: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Explanation:
    name: str
    item: str
    answer: Any
    # Best first.
    scores: dict[Value, float]
    contrasts: list[Contrast]
    # With their strengths, where there are no weights to show.
    features: dict[str, float]
    ruling: Ruling | None = None
    # Under the rules, if there are any. Empty if they are too hard to sum.
    probabilities: dict[Value, float] = field(default_factory=dict)
    # If it abstains: with what label, and below what confidence. `answer` is then what it held back.
    abstention: tuple[Value | None, float] | None = None


def explain(built: Built, name: str, expression: str, index: int) -> Explanation:
    classifier = built.find(name, "classifier", lambda each: isinstance(each, ClassifierCore))
    check_has_model(built, classifier)
    count = 0
    for count, item in enumerate(itertools.islice(built.objects(expression), index + 1), 1):
        if count > index:
            with built.reported():
                found = (_constrained if isinstance(classifier, ConstrainedCore) else _plain)(classifier, item)
                return _with_probabilities(found, classifier, item) if found.scores else found
    raise Failure(Problem.NO_SUCH_OBJECT.at(built.source.whole_file, index=index, count=count))


def _with_probabilities(explanation: Explanation, classifier: Any, item: object) -> Explanation:
    try:
        probabilities = ranked(classifier.public.probabilities(item))
    except SolverError:
        return explanation
    threshold = getattr(classifier.public, "threshold", 0)
    abstains = threshold and probabilities[explanation.answer] < threshold
    abstention = (classifier.public(item), threshold) if abstains else None
    return replace(explanation, probabilities=probabilities, abstention=abstention)


def _plain(classifier: Any, item: object) -> Explanation:
    scores = classifier.scores(item) if isinstance(classifier, Scorer) and classifier.has_variables else {}
    abstains = classifier.clauses.abstain is not None
    answer = classifier.best_of(classifier.logits_of(item)) if abstains else classifier.public(item)
    return _explained(classifier.name, classifier, item, answer, scores, [], None)


def _constrained(constrained: ConstrainedCore, item: object) -> Explanation:
    classifier, objective = constrained.unconstrained, constrained.inference.objective
    labels, row = objective.row(classifier, item)
    local = classifier.best_of((labels, row))
    own = [given - left for left, given in zip(row[::2], row[1::2], strict=True)] if classifier.is_multi else row
    scores = {label: score for label, score in zip(labels.values, own, strict=True) if score > -math.inf}
    answer, ruling = ruling_on(constrained, item, local)
    owners = objective.holders(classifier) or [objective] * (objective.own_table(classifier) is not None)
    return _explained(constrained.name, classifier, item, answer, scores, owners, ruling)


def _explained(
    name: str,
    classifier: Any,
    item: object,
    answer: Any,
    scores: dict[Value, float],
    owners: list[Objective],
    ruling: Ruling | None,
) -> Explanation:
    """`owners` are those that have weights of their own for the classifier."""
    scores = ranked(scores)
    is_learned = isinstance(classifier, LearnedCore)
    features = classifier.features(item) if is_learned or not isinstance(classifier, Scorer) else {}
    if not (owners or (is_learned and classifier.store.load().fit.has_weights)):
        return Explanation(name, brief(item), answer, scores, [], features, ruling)

    def weight(label: Value | None, feature: str) -> float:
        if owners:
            return sum(each.owner.public.weights[classifier.public, label, feature] for each in owners)
        return float(classifier.public.weights[label, feature])

    contrasts = []
    for label, rival in _pairs(classifier, answer, list(scores)):
        parts = {
            feature: (strength * weight(label, feature), 0.0 if rival is None else strength * weight(rival, feature))
            for feature, strength in {**features, BIAS: 1.0}.items()
        }
        contrasts.append(Contrast(label, rival, dict(sorted(parts.items(), key=lambda part: part[1][1] - part[1][0]))))
    return Explanation(name, brief(item), answer, scores, contrasts, {}, ruling)


def _pairs(classifier: LearnedCore, answer: Any, labels: list[Value]) -> list[tuple[Value | None, Value | None]]:
    if not classifier.has_variables:
        return [(None, None)]
    if classifier.is_multi:
        given, left_out = [each for each in labels if each in answer], [each for each in labels if each not in answer]
        return [(label, None) for label in (*given, *left_out[:1])]
    return [(answer, next((each for each in labels if each != answer), None))]
