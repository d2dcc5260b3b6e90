"""Why a classifier gave its answer for one object."""

from __future__ import annotations

import contextlib
import itertools
import math
from array import array
from dataclasses import dataclass, field
from typing import Any

from lbj._classifiers.base import Classifier
from lbj._classifiers.learned import Learned
from lbj._classifiers.scoring import Scoring
from lbj._errors import brief
from lbj._features.names import BIAS
from lbj._features.values import Value
from lbj._inference.constrained import Constrained
from lbj._inference.objective import Objective
from lbj._inference.problem import Problem as GroundProblem
from lbj._inference.problem import choices_of
from lbj._inference.solution import Solution
from lbj._inference.variables import Variable
from lbj._learners.linear.fit import LinearFit
from lbj._logic import evaluation
from lbj._packages import modes
from lbj._packages.memo import key_for
from lbj._statements import GroundStatement, Infeasible
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.built import Built


@dataclass(frozen=True)
class Contrast:
    """What each feature adds to the score of a label, and of its rival. A number has neither label."""

    label: Value | None
    rival: Value | None
    parts: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Ruling:
    """What an inference made of the local choice."""

    inference: str
    local: Any
    is_mentioned: bool = True
    # Were only this value put back: the statements that would then cost more, and each factor's loss.
    statements: list[GroundStatement] = field(default_factory=list)
    factors: list[tuple[str, float]] = field(default_factory=list)
    # The best answer that keeps it: what that loses, which is infinite if there is none, and what else differs.
    loss: float = 0.0
    others: list[tuple[str, Any, Any]] = field(default_factory=list)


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


def explain(built: Built, name: str, expression: str, index: int) -> Explanation:
    classifier = built.find(name, "classifier", lambda each: isinstance(each, Classifier))
    count = 0
    for count, item in enumerate(itertools.islice(built.objects(expression), index + 1), 1):
        if count > index:
            with built.reported():
                return (_constrained if isinstance(classifier, Constrained) else _plain)(classifier, item)
    raise Failure(Problem.NO_SUCH_OBJECT.at(built.source.whole_file, index=index, count=count))


def _plain(classifier: Any, item: object) -> Explanation:
    answer = classifier(item)
    scores = classifier.scores(item) if isinstance(classifier, Scoring) and classifier._has_labels else {}
    return _explained(classifier.name, classifier, item, answer, scores, [], None)


def _constrained(constrained: Constrained[Any, Any], item: object) -> Explanation:
    inference, classifier, head = constrained._inference, constrained._unconstrained, constrained._head_of(item)
    objective = inference._objective
    with modes.predicting():
        labels, row = objective.row(classifier, item)
    local = classifier._best_of((labels, row))
    own = [given - left for left, given in zip(row[::2], row[1::2], strict=True)] if classifier._is_multi else row
    scores = {label: score for label, score in zip(labels.values, own, strict=True) if score > -math.inf}
    answer, ruling = local, Ruling(inference.name, local, is_mentioned=False)
    if head is not None:
        problem = inference.problem(head)
        solution = problem._answer()
        if (variable := solution._tables.get(classifier, {}).get(key_for(item))) is not None:
            answer = solution[variable]
            ruling = Ruling(inference.name, local) if answer == local else _overruled(problem, solution, variable)
    owners = objective.holders(classifier) or [objective] * (objective.own_table(classifier) is not None)
    return _explained(constrained.name, classifier, item, answer, scores, owners, ruling)


def _overruled(problem: GroundProblem, solution: Solution, variable: Variable) -> Ruling:
    inference, rules, local = problem._inference, problem._rules, variable._read(solution._local)
    chosen, restored = solution._assignment, array("i", solution._assignment)
    for choice in choices_of(variable):
        restored[choice] = solution._local[choice]
    before, after = (set(evaluation.broken(problem._formulas, rules, values)) for values in (chosen, restored))
    # A negative penalty is a reward for failing.
    worse = [index for index in sorted(before ^ after) if (rules[index][1] > 0) == (index in after)]
    factors = []
    for factor in (each for each in problem.factors if variable in each.variables):
        now, then = (
            factor.scores[tuple(values[each._choice] for each in factor.variables)] for values in (chosen, restored)
        )
        factors += [(f"{factor.name} over {', '.join(map(repr, factor.variables))}", float(now - then))] * bool(
            now > then
        )
    loss, others = math.inf, []
    with contextlib.suppress(Infeasible):
        kept = inference.solve(problem._head, fix=[(variable.classifier, variable.item, local)])
        loss = solution.objective - kept.objective
        differing = (each for each in problem.variables if each != variable and each in kept)
        others = [(repr(each), solution[each], kept[each]) for each in differing if solution[each] != kept[each]]
    return Ruling(inference.name, local, True, list(problem._explained(worse)), factors, loss, others)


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
    ranked = dict(sorted(scores.items(), key=lambda pair: -pair[1]))
    is_learned = isinstance(classifier, Learned)
    features = classifier.features(item) if is_learned or not isinstance(classifier, Scoring) else {}
    if not (owners or (is_learned and isinstance(classifier._load().fit, LinearFit))):
        return Explanation(name, brief(item), answer, ranked, [], features, ruling)

    def weight(label: Value | None, feature: str) -> float:
        if owners:
            return sum(getattr(each.owner, "weights")[classifier, label, feature] for each in owners)  # noqa: B009
        return float(classifier.weights[label, feature])

    contrasts = []
    for label, rival in _pairs(classifier, answer, list(ranked)):
        parts = {
            feature: (strength * weight(label, feature), 0.0 if rival is None else strength * weight(rival, feature))
            for feature, strength in {**features, BIAS: 1.0}.items()
        }
        contrasts.append(Contrast(label, rival, dict(sorted(parts.items(), key=lambda part: part[1][1] - part[1][0]))))
    return Explanation(name, brief(item), answer, ranked, contrasts, {}, ruling)


def _pairs(classifier: Learned[Any, Any], answer: Any, ranked: list[Value]) -> list[tuple[Value | None, Value | None]]:
    if not classifier._has_labels:
        return [(None, None)]
    if classifier._is_multi:
        given, left_out = [each for each in ranked if each in answer], [each for each in ranked if each not in answer]
        return [(label, None) for label in (*given, *left_out[:1])]
    return [(answer, next((each for each in ranked if each != answer), None))]
