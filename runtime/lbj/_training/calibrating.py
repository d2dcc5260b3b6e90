"""Fitting a model's probabilities to held-out objects or heads, and finding where it should abstain."""

from __future__ import annotations

import functools
import math
import numbers
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.model import Model
from lbj._classifiers.scoring import Scorer
from lbj._errors import TrainingError, brief
from lbj._features.values import as_discrete, text_of
from lbj._joint.model import JointModel
from lbj._packages import modes
from lbj._packages.declaration import Declaration
from lbj._storage.calibration import Calibration, CalibrationModel, spread_of
from lbj._training.trainer import Fitted

_BINS = 10
_POWERS = (0.5, 1.0, 1.5)
# A threshold that no confidence reaches.
_NEVER = 2.0
# To be right on every one of so many objects suggests that training has seen them.
_SUSPICIOUSLY_MANY = 100


class Judged(NamedTuple):
    """For each answer: the gold value's probability, the answer's, whether they are the same, and the answer's text."""

    gold: NDArray[np.float64]
    confidence: NDArray[np.float64]
    is_right: NDArray[np.bool_]
    answers: Sequence[str]


class Judge(NamedTuple):
    # Each classifier's answers under a calibration, by its name.
    under: Callable[[Calibration], dict[str, Judged]]
    # The spread of nearly the narrowest scores, if each object has one row of them.
    spread: float = 0.0


def _judge_of(core: Any, objects: Iterable[Any]) -> Judge:
    """For a classifier or an inference, with its present model. In a set of labels, each label is an answer."""
    with modes.entered(modes.Mode()):
        return _of_classifier(core, objects) if isinstance(core, Scorer) else _of_inference(core, objects)


def judged_as_built(core: Any, objects: Iterable[Any]) -> dict[str, Judged]:
    """By the classifiers' names, before any abstaining. `core` may be a constrained classifier too."""
    if not isinstance(core, ClassifierCore):
        return _judge_of(core, objects).under(core.objective.model.calibration)
    if isinstance(core, Scorer):
        return _judge_of(core, objects).under(core.calibration)
    return {core.name: _of_constrained(core, objects)}


def _of_constrained(core: Any, objects: Iterable[Any]) -> Judged:
    found, labelled = [], core.labelled(objects)
    for item, gold in zip(list(labelled), labelled.golds, strict=True):
        with modes.entered(modes.Mode()):
            answer, chances = core.chosen(item), {text_of(k): v for k, v in core.probabilities(item).items()}
        if core.unconstrained.is_multi:
            truths, given = {*map(text_of, gold)}, {*map(text_of, answer)}
            for label, chance in chances.items():
                pair = (chance if label in each else 1 - chance for each in (truths, given))
                found.append((*pair, (label in truths) == (label in given), ""))
        else:
            truth, text = text_of(gold), text_of(answer)
            found.append((chances.get(truth, 0), chances[text], truth == text, text))
    golds, confidences, rights, texts = zip(*found, strict=True) if found else [()] * 4
    return Judged(np.array(golds), np.array(confidences), np.array(rights), texts)


def _of_classifier(core: Scorer, objects: Iterable[Any]) -> Judge:
    labelled, rows, golds, texts = core.labelled(objects), [], [], list[str]()
    finished = [
        core.logits_of(item) for item in (core.extractor.ahead(labelled) if isinstance(core, LearnedCore) else labelled)
    ]
    for (labels, scores), gold in zip(finished, labelled.golds, strict=True):
        if core.is_multi:
            rows += [scores[at : at + 2] for at in range(0, len(scores), 2)]
            given = {*map(labels.find, gold)}
            golds += [int(index in given) for index in range(len(labels))]
            texts += labels.by_text
        else:
            rows.append(scores)
            golds.append(-1 if (found := labels.find(gold)) is None else found)
            texts.append(text_of(core.best_of((labels, scores))))
    # The last column stands for a gold value that it cannot give.
    table = np.full((len(rows), max(map(len, rows), default=0) + 1), -np.inf)
    for number, row in enumerate(rows):
        table[number, : len(row)] = row
    table -= table.max(axis=1, keepdims=True)
    is_right = table.argmax(axis=1) == np.array(golds)

    spreads = np.array([*map(spread_of, rows)])

    def judge(calibration: Calibration) -> dict[str, Judged]:
        sharpness = calibration.sharpness * np.maximum(spreads / calibration.spread, 1) ** -calibration.power
        weights = np.exp(sharpness[:, None] * table)
        totals = weights.sum(axis=1)
        return (
            {core.name: Judged(weights[np.arange(len(rows)), golds] / totals, 1 / totals, is_right, texts)}
            if rows
            else {}
        )

    return Judge(judge, float(np.quantile(spreads, 0.02)) if rows and not core.is_multi else 0)


def _of_inference(core: Any, heads: Iterable[Any]) -> Judge:
    from lbj._inference.heads import GroundHead
    from lbj._inference.marginals import distribution_of
    from lbj._packages.declaration import core_of

    grounds, size = [], 0
    places: defaultdict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for ground in GroundHead.each(core.grounding, heads):
        answer = core_of(core.answer(ground)).assignment
        starts = np.cumsum([size, *ground.problem.formulas.sizes()]).tolist()
        for classifier, variables, golds in ground.golds():
            labelled = {each: gold for each, gold in zip(variables, golds, strict=True) if gold is not None}
            wanted = ground.encoded(labelled)
            for variable in labelled:
                for choice in variable.choices:
                    gold = -1 if wanted[choice] < 0 else starts[choice] + wanted[choice]
                    text = "" if variable.is_multi else text_of(variable.value_in(answer))
                    places[classifier.name].append((gold, starts[choice] + answer[choice], text))
        grounds.append(ground)
        size = starts[-1]
    columns = {name: [*zip(*own, strict=True)] for name, own in places.items()}

    def judge(calibration: Calibration) -> dict[str, Judged]:
        sharpness = calibration.sharpness
        found = np.concatenate([*(distribution_of(each, sharpness=sharpness).marginals() for each in grounds), [0]])
        return {
            name: Judged(found[[*golds]], found[[*answers]], np.equal(golds, answers), texts)
            for name, (golds, answers, texts) in columns.items()
        }

    return Judge(judge)


def _loss(judged: dict[str, Judged]) -> float:
    """Minus the log-probabilities of the gold values, and of the answers' being right or wrong as they are.

    As if one more answer had been wrong, so that data with no mistakes does not call for certainty.
    """
    gold, confidence, is_right = (np.concatenate([each[part] for each in judged.values()]) for part in range(3))
    logs = np.log(np.maximum([gold, confidence, 1 - confidence], 1e-12))
    return -float((logs[0] + np.where(is_right, logs[1], logs[2])).sum() / 2 + logs[2].mean())


def _fitted(judge: Judge) -> Calibration:
    best = _sharpened(judge, Calibration())
    judged = judge.under(best)
    # A second number must gain more than chance would (Schwarz, 1978).
    to_beat = _loss(judged) - math.log(1 + sum(len(each.gold) for each in judged.values()))
    for power in _POWERS if judge.spread else ():
        found = _sharpened(judge, Calibration(power=power, spread=judge.spread))
        if (loss := _loss(judge.under(found))) < to_beat:
            best, to_beat = found, loss
    return best


def _sharpened(judge: Judge, start: Calibration) -> Calibration:
    """With the best sharpness. Its logarithm goes by wide steps, for as long as they help, then by golden sections."""

    @functools.cache
    def loss(at: float) -> float:
        return _loss(judge.under(replace(start, sharpness=math.exp(at))))

    # Where the scores are far too large, the loss is flat.
    middle = min((0.0, -4.0, -8.0, -12.0), key=loss)
    while abs(middle) < 30 and loss(better := min(middle - 1, middle + 1, key=loss)) < loss(middle):
        middle = better
    low, high = middle - 1, middle + 1
    while high - low > 0.02:
        probe = middle + 0.382 * max(low - middle, high - middle, key=abs)
        middle, other = (probe, middle) if loss(probe) < loss(middle) else (middle, probe)
        low, high = (other, high) if other < middle else (low, other)
    return replace(start, sharpness=math.exp(middle))


def precisions(
    confidence: NDArray[np.float64], is_right: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float64]]:
    """Each confidence, from the highest; how many answers reach it; and the share of those that are right."""
    order = np.argsort(-confidence, kind="stable")
    confidence, right = confidence[order], np.cumsum(is_right[order])
    lasts = np.flatnonzero(np.diff(confidence, append=-1))
    return confidence[lasts], lasts + 1, right[lasts] / (lasts + 1)


def reliability(judged: Judged) -> Iterator[tuple[float, float, int]]:
    """For each tenth of the confidences that has answers: their mean confidence, their accuracy and their number."""
    bins = np.minimum((_BINS * judged.confidence).astype(int), _BINS - 1)
    for inside in (bins == each for each in np.unique(bins)):
        yield float(judged.confidence[inside].mean()), float(judged.is_right[inside].mean()), int(inside.sum())


def calibration_error(judged: Judged) -> float:
    return sum(count * abs(mean - accuracy) for mean, accuracy, count in reliability(judged)) / len(judged.confidence)


def _abstention(core: Declaration) -> tuple[str | None, float] | None:
    if core.clauses.abstain is None:
        return None
    label, precision = core.clauses.abstain()
    if isinstance(precision, bool) or not isinstance(precision, numbers.Real) or not 0 < float(precision) <= 1:
        raise TrainingError(f"A precision is a number above 0 and up to 1, such as 0.95, not {brief(precision)}.")
    label = as_discrete(f"{core.name}'s `abstain`", label)
    return None if label is None else text_of(label), float(precision)


def calibrated(core: Any, content: bytes | None, counted: Callable[[Iterable[Any]], Iterable[Any]] = iter) -> Fitted:
    """The model that training gave, or a blank one, with what its `calibrateOn` clause gives."""
    blank = CalibrationModel if isinstance(core, Scorer) else JointModel
    model = blank(core.name) if content is None else core.store.decode(content, "the trained model")
    abstention, thresholds, warnings = _abstention(core), {}, []
    with core.store.standing_in(model):
        judge = _judge_of(core, counted(core.read("calibrateOn")))
        if not (before := judge.under(Calibration())):
            raise TrainingError(f"{core.name} has nothing to be calibrated on: the data has no gold values.")
        after = judge.under(found := _fitted(judge))
    remarks = [f"temperature {1 / found.sharpness:.3g}"]
    for name, judged in after.items():
        remarks.append(
            f"{name} calibration error {calibration_error(before[name]):.3f} to {calibration_error(judged):.3f}"
        )
        if len(judged.is_right) >= _SUSPICIOUSLY_MANY and judged.is_right.all():
            warnings.append(
                f"{name} is right on all {len(judged.is_right):,} objects of `calibrateOn`, so it cannot learn when to "
                "doubt. Check that training has not seen them."
            )
        if abstention is not None and any(judged.answers):
            others = np.array([each != abstention[0] for each in judged.answers])
            confidences, counts, shares = precisions(judged.confidence[others], judged.is_right[others])
            if len(enough := np.flatnonzero(shares >= abstention[1])):
                # A confidence is worked out another way when it predicts.
                thresholds[name] = float(confidences[enough[-1]]) * (1 - 1e-9)
                remarks.append(
                    f"abstains below {thresholds[name]:.3g}, and answers {counts[enough[-1]] / len(others):.0%}"
                )
            else:
                thresholds[name] = _NEVER
                warnings.append(
                    f"{name} reaches a precision of {abstention[1]} at no confidence, so it always abstains."
                )
    found = replace(found, thresholds=thresholds)
    if not isinstance(model, Model):
        return Fitted(replace(model, calibration=found).to_bytes(), remarks=remarks, warnings=warnings)
    model.calibration = found
    return Fitted(model.to_bytes(model.code), remarks=remarks, warnings=warnings)
