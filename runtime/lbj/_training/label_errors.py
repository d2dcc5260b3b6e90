"""The training labels that are likeliest to be wrong: those that a model which has not seen them finds least likely."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lbj._classifiers.dataset import Dataset
from lbj._classifiers.scoring import Scorer
from lbj._errors import TrainingError
from lbj._features.scratch import Content
from lbj._features.values import text_of
from lbj._grids import Point
from lbj._inference.constrained import ConstrainedCore
from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._labelling.predictions import probabilities_in, probability_table
from lbj._labelling.second_opinion import with_second_opinion
from lbj._learners.base import Progress, part_of
from lbj._metrics.tags import meaning_of
from lbj._packages import modes
from lbj._packages.declaration import Declaration
from lbj._packages.memo import key_for
from lbj._packages.results import exact_key
from lbj._statements import place_of
from lbj._training.breaches import broken_rules, matchings_among, variables_at_fault
from lbj._training.classifiers import ClassifierTrainer
from lbj._training.folds import Validation
from lbj._training.leaks import without_leaks
from lbj._training.objectives import Unlabelled
from lbj._training.recipes import Recipe
from lbj._training.trainer import HeldOut, Trainer, standing_in_all
from lbj._training.weak_golds import with_golds
from lbj.data._sentences import Token

FOLDS = 5


class Suspect(NamedTuple):
    # The index of its object or its head, among all that the `from` clause gives.
    position: int
    classifier: str
    item: Any
    gold: Any
    predicted: Any
    # The probability of the gold value.
    likelihood: float
    # A hard statement that it breaks.
    rule: str | None = None


_Key = tuple[Scorer, Hashable]


def label_errors(
    trainer: Trainer,
    asked: Any,
    recipe: Recipe,
    content: Content,
    upstream: Mapping[Declaration, Point],
    progress: Progress,
) -> list[Suspect]:
    """The suspects, worst first. `asked` gives the answers that count, and may be a constrained classifier."""
    with modes.entered(modes.Mode()):
        if isinstance(trainer, ClassifierTrainer):
            judged, rules = _of_classifier(trainer, asked, recipe, content, upstream, progress)
        else:
            judged, rules = _of_inference(trainer, recipe, content, upstream, progress)
        for inference, heads in rules:
            _mark_broken_rules(inference, heads, judged)
    own = getattr(asked, "unconstrained", asked)
    found = [
        each
        for (classifier, _), each in judged.items()
        if (classifier is own or isinstance(own, InferenceCore))
        and (each.rule or _texts(each.gold) != _texts(each.predicted))
    ]
    return _one_for_each_span(sorted(found, key=lambda each: (each.rule is None, each.likelihood, each.position)))


def _texts(value: Any) -> object:
    return {*map(text_of, value)} if isinstance(value, frozenset) else text_of(value)


def _fold_models(
    trainer: Trainer, recipe: Recipe, content: Content, upstream: Mapping[Declaration, Point], progress: Progress
) -> Iterator[tuple[list[int], bool]]:
    """The places of each fold's examples, and whether a model that it uses had to be trained again without them.

    Until the next, the models are those that have not seen the fold.
    """
    extent, store = trainer.extent(content), trainer.core.store
    if extent.count < 2:
        # A linker has one head. Its few weights cannot learn a wrong label by heart, so the built model serves.
        yield list(range(extent.count)), False
        return
    count, built = min(FOLDS, extent.count), store.load()
    fold_of = Validation(count).assign(extent.count, (), extent.unit_starts)
    folds = [HeldOut((), mask=fold_of == fold) for fold in range(count)]
    if upstream:
        folds = without_leaks(trainer, content, [recipe], folds, upstream, partial(_predict, trainer.core))
    for done, fold in enumerate(folds):
        fitting = trainer.fitting(fold, recipe=recipe, rounds=[recipe.rounds], left_out=fold.mask)
        (fitted,) = fitting(fold.content or content, part_of(progress, done, count))
        if fitted.failure is not None:
            raise TrainingError(
                f"{trainer.core.name} cannot be trained without a fold of its examples. {fitted.failure}"
            )
        model: Any = store.decode(fitted.model, "a fold's model")
        model.calibration = built.calibration
        with standing_in_all({**fold.stand_ins, store: model}):
            yield np.flatnonzero(fold_of == done).tolist(), fold.content is not None


def _predict(core: Any, objects: list[Any]) -> object:
    """Grounding a head scores all its variables."""
    is_inference = isinstance(core, InferenceCore)
    return sum(1 for _ in GroundHead.each(core.grounding, objects)) if is_inference else core.all_chosen(objects)


def _judged(position: int, classifier: Scorer, item: Any, gold: Any, probabilities: Mapping[Any, float]) -> Suspect:
    if classifier.is_multi:
        given, predicted = (
            {*map(text_of, gold)},
            frozenset(label for label, each in probabilities.items() if each > 0.5),
        )
        likelihood = min(
            (each if text_of(label) in given else 1 - each for label, each in probabilities.items()), default=1
        )
        return Suspect(position, classifier.name, item, gold, predicted, likelihood)
    likelihood = probabilities.get(gold) or {text_of(label): each for label, each in probabilities.items()}.get(
        text_of(gold), 0
    )
    return Suspect(position, classifier.name, item, gold, max(probabilities, key=probabilities.__getitem__), likelihood)


def _of_classifier(
    trainer: ClassifierTrainer,
    asked: Any,
    recipe: Recipe,
    content: Content,
    upstream: Mapping[Declaration, Point],
    progress: Progress,
) -> tuple[dict[_Key, Suspect], list[tuple[InferenceCore, list[Any]]]]:
    core, numbered, dataset = trainer.core, trainer.numbered_objects(content), Dataset.from_bytes(content)
    labels, judged, wants_second = asked.labels(), dict[_Key, Suspect](), asked is core and len(numbered) > 1
    table = np.zeros((len(numbered), len(labels)))
    for places, is_stacked in _fold_models(trainer, recipe, content, upstream, progress):
        table[places] = probability_table(asked, [numbered[each][1] for each in places])
        # The stored examples would then have features that have seen their own labels.
        wants_second &= not is_stacked
    means = with_second_opinion(table, dataset.examples, dataset.sentence_starts.tolist()) if wants_second else table
    for (position, item), gold, row, mean in zip(numbered, dataset.examples.golds(), table, means, strict=True):
        found = _judged(position, core, item, gold, dict(zip(labels, mean.tolist(), strict=True)))
        # Equal objects are one variable, but each has a label that may be wrong.
        key = key_for(item) if (core, key_for(item)) not in judged else object()
        judged[core, key] = found if core.is_multi else found._replace(predicted=labels[row.argmax()])
    constrained = [each for each in core.others() if isinstance(each, ConstrainedCore) and each.unconstrained is core]
    rules = []
    for each in {
        own.inference: own for own in ([asked] if isinstance(asked, ConstrainedCore) else constrained)
    }.values():
        heads = (head for _, item in numbered if (head := each.head_of(item)) is not None)
        rules.append((each.inference, list({exact_key(head): head for head in heads}.values())))
    return judged, rules


def _of_inference(
    trainer: Trainer, recipe: Recipe, content: Content, upstream: Mapping[Declaration, Point], progress: Progress
) -> tuple[dict[_Key, Suspect], list[tuple[InferenceCore, list[Any]]]]:
    core, heads = trainer.core, trainer.own_objects(content)
    assert isinstance(core, InferenceCore)
    golds, judged = with_golds(core, heads, lambda: _golds_of(core, heads))[0], dict[_Key, Suspect]()
    for places, _ in _fold_models(trainer, recipe, content, upstream, progress):
        for place, predicted in zip(places, probabilities_in(core, [heads[each] for each in places]), strict=True):
            for variable, probabilities in predicted:
                if (gold := golds.get(key := (variable.scorer, key_for(variable.item)))) is not None:
                    judged[key] = _judged(place, variable.scorer, variable.item, gold, probabilities)
    return judged, [(core, heads)]


def _golds_of(inference: InferenceCore, heads: Sequence[Any]) -> dict[_Key, Any]:
    listing = Grounding(inference.ground, Unlabelled(inference.objective))
    return {
        (classifier, key_for(variable.item)): gold
        for ground in GroundHead.each(listing, heads)
        for classifier, variables, golds in ground.golds()
        for variable, gold in zip(variables, golds, strict=True)
    }


def _mark_broken_rules(inference: InferenceCore, heads: Sequence[Any], judged: dict[_Key, Suspect]) -> None:
    """Of the values that break a rule together, the least likely is blamed."""
    matchings = matchings_among(inference.statements())
    for ground in GroundHead.each(Grounding(inference.ground, inference.objective), heads):
        if not len(ground.grounder.rules):
            continue
        values = {
            variable: gold
            for _, *own in ground.golds()
            for variable, gold in zip(*own, strict=True)
            if gold is not None
        }
        keys = {each: key for each in ground.grounder.variables if (key := (each.scorer, key_for(each.item))) in judged}
        encoded = ground.encoded(values | {variable: judged[key].gold for variable, key in keys.items()})
        encoded, broken = broken_rules(ground, encoded, ground.verdicts(encoded), matchings)
        for index, variables in zip(broken, variables_at_fault(ground, encoded, broken) if broken else (), strict=True):
            if own := [keys[each] for each in variables if each in keys]:
                worst, statement = min(own, key=lambda key: judged[key].likelihood), ground.grounder.statements[index]
                rule = f"{place_of(statement)}: {' '.join(statement.text.split())}"
                judged[worst] = judged[worst]._replace(rule=judged[worst].rule or rule)


def _one_for_each_span(suspects: Sequence[Suspect]) -> list[Suspect]:
    """A span with the wrong type is one fault, so a run of doubtful tags is listed under its worst."""
    places = [
        (each.classifier, id(each.item.sentence), each.item.index)
        if isinstance(each.item, Token) and meaning_of(each.gold) and meaning_of(each.predicted)
        else None
        for each in suspects
    ]
    remaining, found = {place for place in places if place}, []
    for suspect, place in zip(suspects, places, strict=True):
        if place is None or place in remaining or suspect.rule:
            found.append(suspect)
        for step in (-1, 1) if place else ():
            assert place is not None
            index = place[2] + step
            while (*place[:2], index) in remaining:
                remaining.remove((*place[:2], index))
                index += step
        remaining.discard(place)
    return found
