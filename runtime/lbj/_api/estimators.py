"""Learned classifiers as scikit-learn estimators. A pipeline names its steps after these classes."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from lbj._classifiers.learned import LearnedCore, check_rounds
from lbj._errors import LbjError, ModelError, brief
from lbj._features.examples import Task
from lbj._features.values import text_of
from lbj._inference.inference import InferenceCore
from lbj._learners.outside.custom import UsersAlgorithm
from lbj._packages.declaration import FOLD, Declared, core_of
from lbj._packages.loading import copy_of, declarations_in
from lbj._packages.memo import MISSING, Memo
from lbj._packages.package import Unbuilt
from lbj._parameters import configured, settings_of
from lbj._plans.vectors import Compute, Keeper
from lbj._training.classifiers import ClassifierTrainer
from lbj._training.recipes import Recipe
from lbj.data._frames import as_objects

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
except ModuleNotFoundError as error:
    error.add_note("lbj.sklearn needs the `sklearn` extra. Install it: pip install scikit-learn skops")
    raise


def estimator(classifier: Any, /, *, frozen: Collection[Any] = (), **params: Any) -> Any:
    """A scikit-learn estimator with this classifier's features and learner. Its `X` is the objects.

    Its parameters are the learner's, and `rounds`. Each `fit` trains an instance of its own, from nothing.
    If its features use other trained models, `frozen` lists them, to say that they have not seen the objects.
    """
    core = getattr(classifier, "_core", None)
    if not isinstance(core, LearnedCore):
        raise LbjError(f"An estimator needs a classifier that is declared with `learn`, not {brief(classifier)}.")
    if core.trainer() is not None:
        raise LbjError(f"{core.name} is trained by an inference, and an estimator trains a classifier alone.")
    if not isinstance(frozen, Collection) or not all(isinstance(each, Declared) for each in frozen):
        raise LbjError(f"frozen= takes a list of classifiers or inferences, not {brief(frozen)}.")
    names = frozenset((core_of(each).package.name, each.name) for each in frozen)
    kind = {Task.LABEL: LbjClassifier, Task.LABEL_SET: LbjMultiLabelClassifier, Task.NUMBER: LbjRegressor}[core.task]
    point = {key: value for (name, key), value in core.package.points.items() if name == core.name}
    if core.clauses.is_tuned and not point:
        raise ModelError(f"This package does not say what {core.name} was tuned to. {core.package.how_to_build}")
    recipe = ClassifierTrainer(core).recipe_at(point)
    rounds = {"rounds": recipe.rounds} if recipe.learner.takes_rounds else {}
    settings = {**settings_of(_unwrapped(recipe)), **rounds}
    return kind(classifier, point, names, _Encoded(), settings).set_params(**params)


def _unwrapped(recipe: Recipe) -> Any:
    return recipe.learner.given if isinstance(recipe.learner, UsersAlgorithm) else recipe.learner


@contextlib.contextmanager
def _without_other_models(core: LearnedCore, frozen: frozenset[tuple[str, str]]) -> Iterator[None]:
    """A fit cannot tell which objects are held out, so it cannot tell whether another model was trained on them."""
    withheld = set()
    with contextlib.ExitStack() as stack:
        for other in declarations_in(core.package.origin):
            if other is core or not isinstance(other, LearnedCore | InferenceCore) or other.store is None:
                continue
            is_trained = other.name in other.package.models or other.store.revision is not None
            if is_trained and (other.package.name, other.name) not in frozen:
                stack.enter_context(other.store.standing_in(None))
                withheld.add(other.name)
        try:
            yield
        except Unbuilt as error:
            if error.name not in withheld:
                raise
            raise LbjError(
                f"{core.name} uses the model of {error.name}, which a fit does not train again. If that model has seen "
                f"the held-out objects, their scores will be too high: validate with the spec's `cval` instead. "
                f"If it has not, say so: estimator({core.name}, frozen=[{error.name}])."
            ) from None


class _Encoded:
    """The latest vectors of pretrained encoders. An estimator shares them with its clones, and so with each fold."""

    def __init__(self) -> None:
        self._memo = Memo()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Encoded, ()

    def keeper(self, package: object, name: str, version: str | None) -> Keeper | None:
        def kept(arguments: list[Any], compute: Compute) -> list[Any]:
            found = {each: self._memo.get((version, each)) for each in arguments}
            missing = [each for each, vector in found.items() if vector is MISSING]
            for each, vector in zip(missing, compute(missing) if missing else (), strict=True):
                self._memo.put((version, each), vector)
                found[each] = vector
            return [found[each] for each in arguments]

        # Only an encoder has a version. A spec's own vectors may depend on the model that is being fitted.
        return None if version is None else kept


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self, classifier: Any, point: Any, frozen: frozenset[tuple[str, str]], encoded: _Encoded, params: dict[str, Any]
    ) -> None:
        self._declared, self._point, self._names = classifier, point, sorted(params)
        self._frozen, self._encoded = frozen, encoded
        for name, value in params.items():
            setattr(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in self._names}
        nested = [name for name, value in params.items() if deep and isinstance(value, BaseEstimator)]
        return params | {f"{name}__{key}": each for name in nested for key, each in params[name].get_params().items()}

    def __sklearn_clone__(self) -> _Estimator:
        params = {name: clone(value, safe=False) for name, value in self.get_params(False).items()}
        return type(self)(self._declared, self._point, self._frozen, self._encoded, params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # What an object may be is for the spec's features to say.
        tags.no_validation = tags.input_tags.string = tags.input_tags.dict = True
        tags.target_tags.required = False
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"estimator({self._declared.name}{''.join(f', {k}={v!r}' for k, v in self.get_params(False).items())})"

    def _get_param_names(self) -> list[str]:
        return self._names

    def fit(self, X: Any, y: Any = None) -> _Estimator:
        """Without `y`, the spec's labeler gives the gold values."""
        objects = self._objects(X, "fit")
        golds = None if y is None else self._golds(y)
        check_consistent_length(objects, golds)
        core = copy_of(core_of(self._declared))
        core.package.origin.vector_stores = self._encoded.keeper
        trainer, settings = ClassifierTrainer(core), copy.deepcopy(self.get_params(False))
        recipe = trainer.recipe_at(self._point)
        rounds = settings.pop("rounds") if recipe.learner.takes_rounds else 1
        check_rounds(core.name, rounds)
        learner = core.checked_learner(configured(_unwrapped(recipe), **settings))
        with _without_other_models(core, self._frozen):
            trainer.train_afresh(replace(recipe, learner=learner, rounds=rounds), objects, golds)
        self.classifier_ = core.public
        self._note_classes(y, objects, golds)
        return self

    def _note_classes(self, y: Any, objects: list[Any], golds: list[Any] | None) -> None:
        """A regressor has none."""

    def _objects(self, given: Any, method: str) -> list[Any]:
        if hasattr(given, "tocsr"):
            raise TypeError(f"The estimator of {self._declared.name} takes the spec's objects, not a sparse matrix.")
        is_array = hasattr(given, "__array__") and not hasattr(given, "__iter__")
        objects = core_of(self._declared).checked_objects(np.asarray(given) if is_array else given, method)
        return [each for each in objects if each is not FOLD]

    def _golds(self, y: Any) -> list[Any]:
        raise NotImplementedError

    def _predicted(self, given: Any) -> list[Any]:
        check_is_fitted(self)
        answers: list[Any] = self.classifier_.batch(self._objects(given, "predict"))
        return answers


class LbjRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def _golds(self, y: Any) -> list[Any]:
        if not np.isfinite(golds := column_or_1d(y, dtype=np.float64, warn=True)).all():
            raise ValueError("y has a NaN or an infinity.")
        return list(golds.tolist())

    def predict(self, X: Any) -> Any:
        return np.array(self._predicted(X), np.float64)


class _Labelling(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Any:
        """A row for each object, and a column for each of `classes_`."""
        check_is_fitted(self)
        objects = core_of(self.classifier_).extractor.ahead(self._objects(X, "predict_proba"))
        labels, rows = self._own_labels(), map(self.classifier_.probabilities, objects)
        return np.array([[row.get(label, 0.0) for label in labels] for row in rows]).reshape(-1, len(labels))

    def _own_labels(self) -> list[Any]:
        """The classifier's label for each class. Labels match by their text, so the class 1 may be the label "1"."""
        by_text = {text_of(each): each for each in self.classifier_.labels}
        return [by_text.get(text_of(each)) for each in self.classes_.tolist()]


class LbjClassifier(_Labelling):
    """Its classes are the labels that it was fitted on, which may be fewer than the spec declares."""

    def _note_classes(self, y: Any, objects: list[Any], golds: list[Any] | None) -> None:
        if golds is None:
            list(labelled := core_of(self.classifier_).labelled(objects))
            golds = labelled.golds
        labels = list(dict.fromkeys(each for each in golds if each is not None))
        if len({*map(type, labels)}) > 1:
            raise LbjError(f"scikit-learn needs labels of one type, but {self._declared.name} has {brief(labels)}.")
        self.classes_ = np.unique(labels)

    def _golds(self, y: Any) -> list[Any]:
        # In a series, a gap is an unlabelled object.
        given = as_objects(y) if getattr(y, "ndim", 1) == 1 else y
        golds = column_or_1d(y, warn=True).tolist() if given is y else list(given)
        check_classification_targets(y if given is y else [each for each in golds if each is not None])
        return [int(each) if isinstance(each, float) else each for each in golds]

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        objects = self._objects(X, "predict")
        columns = {label: column for column, label in enumerate(self._own_labels())}
        best = np.array([columns.get(answer, -1) for answer in self._predicted(objects)], np.int64)
        if len(others := np.flatnonzero(best < 0)):
            best[others] = self.predict_proba([objects[place] for place in others]).argmax(1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Any:
        """A row for each object, and a column for each of `classes_`. Each row sums to 1."""
        chances = super().predict_proba(X)
        # Labels that are not among the classes may have had all of an object's probability.
        chances[~chances.any(1)] = 1
        return chances / chances.sum(1, keepdims=True)


class LbjMultiLabelClassifier(_Labelling):
    """`y` and the predictions have a column of 0 and 1 for each of `classes_`."""

    def _note_classes(self, y: Any, objects: list[Any], golds: list[Any] | None) -> None:
        self.classes_ = np.array(self.classifier_.labels if y is None else self._columns(y), object)

    def _columns(self, y: Any) -> tuple[Any, ...]:
        """Each column's label: its name, or else the declared label or the number in its place."""
        declared, names = core_of(self._declared).declared, getattr(y, "columns", None)
        if names is not None and type(names).__name__ != "RangeIndex":
            return tuple(names)
        return tuple(range(np.shape(y)[1])) if declared is None else tuple(declared.values)

    def _golds(self, y: Any) -> list[Any]:
        marks = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
        if marks.ndim != 2 or not np.isin(marks, (0, 1)).all() or len(labels := self._columns(y)) != marks.shape[1]:
            raise ValueError(f"{self._declared.name} gives sets of labels, so y needs a column of 0 and 1 for each.")
        return [[labels[column] for column in np.flatnonzero(row)] for row in marks]

    def predict(self, X: Any) -> Any:
        answers = self._predicted(X)
        return np.array([[label in each for label in self.classes_] for each in answers], np.int64)
