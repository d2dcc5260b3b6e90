"""Fitting a model's probabilities to held-out objects or heads, and finding where it should abstain."""

from __future__ import annotations

import numbers
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.model import Model
from lbj._classifiers.scoring import Scorer
from lbj._classifiers.temperatures import Judge, fitted, judge_of_scores
from lbj._errors import TrainingError, brief
from lbj._features.labels import Labels
from lbj._features.scratch import Content
from lbj._features.values import as_discrete, text_of
from lbj._joint.model import JointModel
from lbj._metrics.reliability import Judged, calibration_error, judged_spans, precisions
from lbj._metrics.tags import sentence_starts
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.declaration import Declaration, core_of
from lbj._storage.calibration import CalibrationModel, Temperature
from lbj._training.scope import scope_of
from lbj._training.trainer import Fitted
from lbj.data import Token

# A threshold that no confidence reaches.
_NEVER = 2.0
# To be right on every one of so many objects suggests that training has seen them.
_SUSPICIOUSLY_MANY = 100
# The accuracy that `deferto` may lose, if the spec gives no `within`.
_USUAL_LOSS = 0.003


def _temperature_of(core: Any) -> Temperature:
    temperature: Temperature = core.temperature if isinstance(core, Scorer) else Temperature(core.objective.sharpness)
    return temperature


def _judge_of(core: Any, objects: Iterable[Any]) -> Judge:
    """A judge of the present model of a classifier or an inference. In a set, each label is an answer."""
    with modes.entered(modes.Mode()):
        return _scored(core, objects).judge if isinstance(core, Scorer) else _of_inference(core, objects)


def judged_as_built(core: Any, objects: Iterable[Any]) -> dict[str, Judged]:
    """Each classifier's answers before any abstaining, by its name. `core` may be a constrained classifier."""
    if isinstance(core, ClassifierCore) and not isinstance(core, Scorer):
        with modes.entered(modes.Mode()):
            return {core.name: _of_constrained(core, objects)}
    return _judge_of(core, objects).under(_temperature_of(core))


def _of_constrained(core: Any, objects: Iterable[Any]) -> Judged:
    found, labelled = [], core.labelled(objects)
    items = list(labelled)
    for item, gold, answer in zip(items, labelled.golds, core.all_chosen(items), strict=True):
        chances = {text_of(label): chance for label, chance in core.probabilities(item).items()}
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


class _Scored(NamedTuple):
    items: list[Any]
    # A row for each answer, and the column of its gold value or -1.
    scores: NDArray[np.float64]
    golds: NDArray[np.int64]
    judge: Judge


def _scored(core: Scorer, objects: Iterable[Any]) -> _Scored:
    labelled, rows, golds, answers = core.labelled(objects), [], [], list[str]()
    items = list(refusing_reuse(labelled, f"{core.name} keeps the objects that it is calibrated on"))
    finished = core.logits_of_all(items)
    for (labels, scores), gold in zip(finished, labelled.golds, strict=True):
        if core.is_multi:
            rows += [scores[at : at + 2] for at in range(0, len(scores), 2)]
            given = {*map(labels.find, gold)}
            golds += [int(index in given) for index in range(len(labels))]
        else:
            rows.append(scores)
            golds.append(-1 if (found := labels.find(gold)) is None else found)
            answers.append(text_of(core.best_of((labels, scores))))
    table = np.full((len(rows), max(map(len, rows), default=0)), -np.inf)
    for number, row in enumerate(rows):
        table[number, : len(row)] = row
    columns = np.array(golds, np.int64)
    judge = judge_of_scores(
        core.name,
        table,
        columns,
        has_spread=not core.is_multi,
        answers=answers,
        truths=() if core.is_multi else [*map(text_of, labelled.golds)],
        breaks=frozenset(sentence_starts(items)),
        objects=items,
    )
    return _Scored(items, table, columns, judge)


def _of_inference(core: Any, heads: Iterable[Any]) -> Judge:
    from lbj._inference.heads import GroundHead
    from lbj._inference.marginals import distribution_of

    grounds, size = [], 0
    # For each answer: the places of the gold value's marginal and of its own, their texts, and its object.
    places: defaultdict[str, list[tuple[int, int, str, str, Any]]] = defaultdict(list)
    breaks: defaultdict[str, set[int]] = defaultdict(set)
    for ground in GroundHead.each(core.grounding, heads):
        answer = core_of(core.answer(ground)).assignment
        starts = np.cumsum([size, *ground.problem.formulas.sizes()]).tolist()
        for classifier, variables, golds in ground.golds():
            labelled = {each: gold for each, gold in zip(variables, golds, strict=True) if gold is not None}
            wanted, own, in_order = ground.encoded(labelled), places[classifier.name], list(labelled)
            if all(isinstance(each.item, Token) for each in in_order):
                # Spans are read in the order of the tokens, whichever a rule mentioned first.
                ranks = {id(each.item.sentence): rank for rank, each in enumerate(in_order)}
                in_order.sort(key=lambda each: (ranks[id(each.item.sentence)], each.item.index))
            breaks[classifier.name] |= {len(own) + at for at in (0, *sentence_starts([each.item for each in in_order]))}
            for variable in in_order:
                values = (variable.value_in(answer), labelled[variable])
                texts = ("", "") if variable.is_multi else (text_of(values[0]), text_of(values[1]))
                for choice in variable.choices:
                    gold = -1 if wanted[choice] < 0 else starts[choice] + wanted[choice]
                    own.append((gold, starts[choice] + answer[choice], *texts, variable.item))
        grounds.append(ground)
        size = starts[-1]
    columns = {name: [*zip(*own, strict=True)] for name, own in places.items() if own}

    def judge(temperature: Temperature) -> dict[str, Judged]:
        sharpness = temperature.sharpness
        found = np.concatenate([*(distribution_of(each, sharpness=sharpness).marginals() for each in grounds), [0]])
        return {
            name: Judged(
                found[[*gold]], found[[*own]], np.equal(gold, own), answers, truths, frozenset(breaks[name]), items
            )
            for name, (gold, own, answers, truths, items) in columns.items()
        }

    return Judge(judge)


def _threshold(judged: Judged, label: str | None, precision: float) -> float:
    """The lowest confidence at which the answers that remain have the precision, and so do the spans that they mark."""
    others = np.array([each != label for each in judged.answers])
    levels, _, shares = precisions(judged.confidence[others], judged.is_right[others])
    is_enough = shares >= precision
    if (spans := judged_spans(judged)) is not None and len(spans.confidence):
        span_levels, _, span_shares = precisions(spans.confidence, spans.is_right)
        reaching = np.searchsorted(-span_levels, -levels, "right")
        is_enough &= (reaching == 0) | (span_shares[reaching - 1] >= precision)
    # Prediction computes a confidence in another way, so the threshold leaves room for rounding.
    return float(levels[is_enough][-1]) * (1 - 1e-9) if is_enough.any() else _NEVER


def _abstention(core: Declaration) -> tuple[str | None, float] | None:
    if core.clauses.abstain is None:
        return None
    label, precision = core.clauses.abstain()
    if isinstance(precision, bool) or not isinstance(precision, numbers.Real) or not 0 < float(precision) <= 1:
        raise TrainingError(f"A precision is a number above 0 and up to 1, such as 0.95, not {brief(precision)}.")
    label = as_discrete(f"{core.name}'s `abstain`", label)
    return None if label is None else text_of(label), float(precision)


def _deferral_threshold(core: Any, judged: Judged) -> tuple[float, str]:
    """The lowest threshold that keeps accuracy `within` that of the other classifier, and a remark on it."""
    within: Any = core.clauses.within() if core.clauses.within else _USUAL_LOSS
    if isinstance(within, bool) or not isinstance(within, numbers.Real) or not 0 <= float(within) < 1:
        raise TrainingError(
            f"`within` takes a share of the objects, from 0 to below 1, such as 0.003, not {brief(within)}."
        )
    deferral, count = core.deferral, len(judged.is_right)
    if hasattr(deferral.other, "probabilities_all"):
        deferral.columns(Labels(core.labels()))
    answers = deferral.others_answers(list(judged.objects))
    is_right = np.array(
        [own is not None and text_of(own) == gold for own, gold in zip(answers, judged.truths, strict=True)]
    )
    is_kept = np.array([own is None and not deferral.other.abstention for own in answers])
    order = np.argsort(judged.confidence, kind="stable")
    gains = np.where(is_kept, 0, is_right.astype(int) - judged.is_right)[order]
    rights, levels = judged.is_right.sum() + np.cumsum([0, *gains]), np.append(judged.confidence[order], _NEVER)
    # Objects that are equally sure go together.
    can_stop = np.diff(levels, prepend=-1) > 1e-9
    deferred = int(np.flatnonzero(can_stop & (rights >= is_right.sum() - float(within) * count - 1e-9))[0])
    threshold = _NEVER if deferred == count else float(levels[deferred - 1 : deferred + 1].mean()) if deferred else 0.0
    accuracies = f"accuracy {rights[deferred] / count:.2%} against its {is_right.mean():.2%}"
    return threshold, f"defers {deferred / count:.1%} to {deferral.other.name}, for {accuracies}"


def _judges(core: Any, model: Any, examples: Content | None, objects: Iterable[Any]) -> tuple[Judge, Judge]:
    """Judges of the model without and with a `Scope`, which is added to it only if that helps."""
    if not isinstance(model, Model) or examples is None or (abstention := _abstention(core)) is None:
        return (judge := _judge_of(core, objects)), judge
    with modes.entered(modes.Mode()):
        items, scores, golds, judge = _scored(core, objects)
        scope = scope_of(core, examples, items, scores, golds, abstention[0]) if items else ()
    model.with_prototypes(scope)
    return judge, _judge_of(core, items) if scope else judge


def _with(model: Any, **changes: Any) -> Any:
    calibration = replace(model.calibration, **changes)
    if not isinstance(model, Model):
        return replace(model, calibration=calibration)
    model.calibration = calibration
    return model


def calibrated(
    core: Any, content: bytes | None, examples: Content | None, counted: Callable[[Iterable[Any]], Iterable[Any]] = iter
) -> Fitted:
    """Calibrate the trained model, or a blank one, on the objects of the `calibrateOn` clause.

    Given its `examples`, its confidence may come to depend on the distance from their vectors.
    """
    blank = CalibrationModel if isinstance(core, Scorer) else JointModel
    model = blank(core.name) if content is None else core.store.decode(content, "the trained model")
    abstention, thresholds, warnings = _abstention(core), {}, []
    with core.store.standing_in(model):
        trained, judge = _judges(core, model, examples, counted(core.read("calibrateOn")))
        if not (before := trained.under(_temperature_of(core))):
            raise TrainingError(f"{core.name} has nothing to be calibrated on: the data has no gold values.")
        after = judge.under(found := fitted(judge)[0])
    model = _with(model, fitted=found)
    remarks = [
        f"temperature {1 / found.sharpness:.3g}",
        *["doubts objects far from its examples"] * (judge is not trained),
    ]
    if core.clauses.defer_to is not None:
        with core.store.standing_in(model), modes.entered(modes.Mode()):
            threshold, remark = _deferral_threshold(core, after[core.name])
        remarks.append(remark)
        with core.store.standing_in(model := _with(model, defers_below=threshold)):
            after = judged_as_built(core, after[core.name].objects) if abstention else after
        if threshold == _NEVER:
            warnings.append(f"{core.name} defers every object, so it only slows {core.deferral.other.name} down.")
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
            thresholds[name] = threshold = _threshold(judged, *abstention)
            if threshold == _NEVER:
                warnings.append(
                    f"{name} reaches a precision of {abstention[1]} at no confidence, so it always abstains."
                )
                continue
            is_given = (judged.confidence >= threshold) & [each != abstention[0] for each in judged.answers]
            remarks.append(f"abstains below {threshold:.3g}, and answers {is_given.mean():.0%}")
            if (spans := judged_spans(judged)) is not None and not (spans.confidence >= threshold).any():
                warnings.append(
                    f"No span of {name} is sure enough for a precision of {abstention[1]}, so it gives none."
                )
    # Each step of a build has an instance of its own, so the models that are loaded are those that it has used.
    is_relied_on = bool(thresholds or core.clauses.defer_to)
    used = [each.full_name for each in core.others() if is_relied_on and each.store and each.store.state is not None]
    model = _with(model, thresholds=thresholds, sources=tuple(sorted(used)))
    return Fitted(
        model.to_bytes(model.code) if isinstance(model, Model) else model.to_bytes(), remarks=remarks, warnings=warnings
    )
