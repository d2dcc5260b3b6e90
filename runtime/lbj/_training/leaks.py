"""Folds for a model that uses other trained models.

The other models may have learned from a fold's objects, and so are trained again without them.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lbj._classifiers.learned import LearnedCore
from lbj._errors import TrainingError
from lbj._features.examples import Rows
from lbj._features.extractor import Remembered
from lbj._features.lexicon import Lexicon
from lbj._features.scratch import Content
from lbj._grids import Point
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._learners.base import ignore_progress
from lbj._packages import modes
from lbj._packages.declaration import Declaration
from lbj._packages.package import Unbuilt
from lbj._packages.results import exact_key, home_of
from lbj._packages.store import Store
from lbj._training.classifiers import ClassifierTrainer
from lbj._training.inferences import InferenceTrainer
from lbj._training.recipes import Recipe
from lbj._training.trainer import HeldOut, Trainer, standing_in_all
from lbj.data._sentences import Sentence, Token, words_of

_NO_ROWS = Rows(np.zeros(1, np.int64), np.zeros(0, np.int32))


def without_leaks(
    trainer: Trainer,
    content: Content,
    recipes: Sequence[Recipe],
    folds: list[HeldOut],
    upstream: Mapping[Declaration, Point],
    predict: Callable[[list[Any]], object] | None = None,
) -> list[HeldOut]:
    """`upstream` has the declarations whose models it may use, each with its tuned point.

    `predict` is what will be done with a fold's objects, if they are not to be scored against gold values.
    """
    sources = {each: _Upstream(each, point) for each, point in upstream.items() if _has_weights(each)}
    fitting = trainer.fitting(None, recipe=recipes[0], rounds=[1])
    if not sources or (trial := fitting(content, ignore_progress)[0]).failure is not None:
        return folds
    objects, found = trainer.own_objects(content), []
    classifiers = {each for source in sources.values() for each in source.classifiers}
    built = {each.store: each.store.load() for each in sources if each.store}
    for fold in folds:
        assert fold.mask is not None
        # What scoring the fold asks each classifier about is what that classifier must not have seen.
        # Each model stands in for itself, so that no stored vector answers in its place.
        with standing_in_all(built), _recording(classifiers) as asked:
            held_out = [objects[index] for index in np.flatnonzero(fold.mask)]
            if predict is None:
                trainer.score_fit(trial, HeldOut(held_out), recipes[0], trainer.tuning_metric())
            else:
                with trainer.standing_in(trial, recipes[0]):
                    predict(held_out)
        with trainer.blaming(""):
            kept = {each: own for each, source in sources.items() if (own := source.unseen(asked)) is not None}
            models = _retrained({sources[each]: own for each, own in kept.items()})
        if models:
            with standing_in_all(models):
                again = trainer.extract(recipes, contextlib.nullcontext, objects)
            fold = replace(fold, stand_ins=models, content=again.content)
        found.append(fold)
    return found


def _has_weights(core: Declaration) -> bool:
    is_joint = isinstance(core, InferenceCore) and core.clauses.learner is not None
    return core.clauses.train_on is not None and (is_joint or isinstance(core, LearnedCore))


@contextlib.contextmanager
def _recording(classifiers: set[LearnedCore]) -> Iterator[dict[LearnedCore, dict[Hashable, Any]]]:
    """The distinct objects whose features each classifier extracts meanwhile."""
    asked: dict[LearnedCore, dict[Hashable, Any]] = {each: {} for each in classifiers}

    def noting(own: dict[Hashable, Any]) -> Callable[[Any], None]:
        return lambda item: own.__setitem__(exact_key(item), item)

    try:
        for each in classifiers:
            each.extractor.remembered = Remembered(Lexicon(), _NO_ROWS, noting(asked[each]))
        yield asked
    finally:
        for each in classifiers:
            each.extractor.remembered = None


class _Upstream:
    """A trained declaration, and what it learned from."""

    def __init__(self, core: Any, point: Point) -> None:
        self.core, self._point = core, point
        is_classifier = isinstance(core, LearnedCore)
        self._trainer = (ClassifierTrainer if is_classifier else InferenceTrainer)(core)
        self.classifiers: list[LearnedCore] = [core] if is_classifier else [*filter(core.weighs, core.classifiers)]
        # The training objects, each with the keys of its examples. They are read only if a fold needs them.
        self._objects: list[tuple[Any, list[Hashable]]] | None = None

    def unseen(self, asked: Mapping[LearnedCore, Mapping[Hashable, Any]]) -> list[Any] | None:
        """The training objects that the fold did not ask about. None if the fold asked about none of them."""
        if not any(asked[each] for each in self.classifiers):
            return None
        with modes.entered(modes.Mode()):
            if self._objects is None:
                self._objects = list(self._examples())
            object_keys = _ObjectKeys()
            wanted = Counter(object_keys.of(each, item) for each in self.classifiers for item in asked[each].values())
        kept = []
        for item, keys in self._objects:
            if not (seen := [key for key in keys if wanted[key] > 0]):
                kept.append(item)
            # Other objects may have the same features by chance, so only as many go as were asked about.
            wanted.subtract(key for key in seen if isinstance(key, _Features))
        return kept if len(kept) < len(self._objects) else None

    def _examples(self) -> Iterator[tuple[Any, list[Hashable]]]:
        objects, keys = self.core.read("from"), _ObjectKeys()
        if isinstance(self.core, LearnedCore):
            return ((item, [keys.of(self.core, item)]) for item in objects)
        return (
            (
                ground.head,
                [keys.of(v.scorer, v.item) for v in ground.grounder.variables if v.scorer in self.classifiers],
            )
            for ground in GroundHead.each(self.core.grounding, objects)
        )

    def trained_on(self, objects: list[Any]) -> Any:
        core, recipe = self.core, self._trainer.recipe_at(self._point)
        try:
            content = self._trainer.extract([recipe], contextlib.nullcontext, objects).content
            (fitted,) = self._trainer.fitting(None, recipe=recipe, rounds=[recipe.rounds])(content, ignore_progress)
            if fitted.failure is not None:
                raise TrainingError(fitted.failure)
        except TrainingError as error:
            raise TrainingError(
                f"{core.name} has learned from the objects of a fold, so `cval` must train it again without them, "
                f"and cannot. Use `tuneOn` with other data. {error}"
            ) from error
        return core.store.decode(fitted.model, "a fold's model")


def _retrained(objects: Mapping[_Upstream, list[Any]]) -> dict[Store[Any], Any]:
    """A new model for each declaration, trained on its given objects.

    One model may use another, which must then be trained first. Withholding the untrained models reveals that order.
    """
    models: dict[Store[Any], Any] = {source.core.store: None for source in objects}
    calibrations, waiting = {store: store.load().calibration for store in models}, list(objects)
    while waiting:
        source = waiting[-1]
        try:
            with standing_in_all(models):
                model = source.trained_on(objects[source])
        except Unbuilt as error:
            if not (first := [each for each in waiting[:-1] if each.core.name == error.name]):
                raise
            waiting.append(waiting.pop(waiting.index(first[0])))
            continue
        model.calibration, models[source.core.store] = calibrations[source.core.store], model
        waiting.pop()
    return models


class _Features(frozenset[Any]):
    """The key of an object whose contents cannot be compared: its classifier and its features."""


class _ObjectKeys:
    """Keys that are equal for one object in two readings of the data.

    They are its contents if those are plain, or else its features.
    """

    def __init__(self) -> None:
        self._texts: dict[Sentence, str] = {}

    def of(self, classifier: Any, item: object) -> Hashable:
        if (contents := self._contents(item)) is not None:
            return classifier, contents
        return _Features([classifier, *classifier.features(item).items()])

    def _contents(self, item: object) -> Hashable | None:
        if isinstance(item, Token):
            return self._contents(item.sentence), item.index
        if isinstance(item, Sentence):
            if item not in self._texts:
                self._texts[item] = "\n".join(words_of(item))
            return Sentence, self._texts[item]
        if home_of(item) is home_of(None):
            return exact_key(item)
        if not isinstance(item, dict | list | tuple):
            return None
        parts = tuple(map(self._contents, item.items() if isinstance(item, dict) else item))
        return None if None in parts else parts
