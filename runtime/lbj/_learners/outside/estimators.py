"""Any scikit-learn estimator, stored by skops, which runs no code from a file."""

from __future__ import annotations

import importlib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._errors import LbjError, TrainingError
from lbj._features.examples import Examples, Rows, Task, Vocabulary
from lbj._features.values import text_of
from lbj._learners.base import Algorithm, Fit, Progress
from lbj._learners.linear.fit import NEVER
from lbj._learners.linear.regularised import refuse_online, unit_targets
from lbj._learners.linear.scikit import REFUSALS, check_installed, matrix_of, one_thread, refusals_reported
from lbj._learners.outside.custom import Learner
from lbj._parameters import bad_parameter
from lbj._storage.checks import checked
from lbj._storage.file import Arrays

_SMALLEST_PROBABILITY = 1e-12
# These give the label with the best score, so there is no need to ask them twice.
_PREDICT_THE_BEST = frozenset({"LinearClassifierMixin.predict", "ForestClassifier.predict", "_BaseNB.predict"})
# Parts of scikit-learn whose modules or classes may act on the world.
_NOT_FOR_MODELS = frozenset({"_build_utils", "_testing", "callback", "conftest", "datasets", "externals", "tests"})
_INERT_TYPES = frozenset(
    {"collections.OrderedDict", "numpy.dtype", "scipy.sparse._csr.csr_array", "scipy.sparse._csr.csr_matrix"}
)


class _Fitted(Fit):
    learner: Sklearn
    batch_size = 1024

    def __init__(self, learner: Sklearn, vocabulary: Vocabulary, estimators: list[Any], width: int) -> None:
        """There is one estimator, or for sets one for each label. An int stands for one that met only that label."""
        super().__init__(learner)
        self._task, self._outputs, self._estimators, self._width = (
            vocabulary.task,
            vocabulary.outputs,
            estimators,
            width,
        )
        self._places = {each: place for place, each in enumerate(self._classes(vocabulary).tolist())}

    def shown(self) -> object:
        is_one = len(self._estimators) == 1 and not isinstance(self._estimators[0], int)
        return replace(self.learner, estimator=self._estimators[0]) if is_one else self.learner

    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[_Fitted]:
        from sklearn.base import clone

        matrix, estimators = self._inputs(examples.features, examples.feature_count), []
        for targets in unit_targets(examples):
            if self._task is not Task.NUMBER and targets.min() == targets.max():
                estimators.append(int(targets[0]))
                continue
            estimator = clone(self.learner.estimator)
            unseeded = [name for name, value in estimator.get_params().items() if value is None]
            estimator.set_params(**{name: 0 for name in unseeded if name.rpartition("__")[2] == "random_state"})
            with one_thread(), refusals_reported(estimator, REFUSALS):
                golds = self._classes(examples.vocabulary)[targets] if self._task is Task.LABEL else targets
                weighted = {} if examples.weights is None else {"sample_weight": examples.weights}
                estimators.append(estimator.fit(matrix, golds, **weighted))
        progress(1)
        return iter([_Fitted(self.learner, examples.vocabulary, estimators, examples.feature_count)] * len(rounds))

    def _classes(self, vocabulary: Vocabulary) -> NDArray[Any]:
        """The labels as the estimator sees them, since its parameters may name them. XGBoost takes only indexes."""
        labels = vocabulary.labels
        if type(self.learner.estimator).__module__.startswith("xgboost"):
            return np.arange(len(labels))
        return np.array(labels if len({*map(type, labels)}) == 1 else [*map(text_of, labels)])

    def learn(self, examples: Examples) -> Fit:
        raise refuse_online(self.learner)

    def _inputs(self, rows: Rows, width: int) -> Any:
        from sklearn.utils import get_tags

        matrix = matrix_of(rows, width)
        return matrix if get_tags(self.learner.estimator).input_tags.sparse else matrix.toarray()

    def score_rows(self, rows: Rows) -> NDArray[np.float64]:
        if not self._estimators:
            return np.zeros((len(rows), self._outputs))
        matrix = self._inputs(rows, self._width)
        # One that came from a file may fail in any way.
        with refusals_reported(self.learner.estimator, Exception):
            if self._task is Task.NUMBER:
                scores = np.reshape(self._estimators[0].predict(matrix), (-1, 1))
            elif self._task is Task.LABEL:
                scores = _label_scores(self._estimators[0], matrix, self._places)
            else:
                scores = np.hstack([np.diff(_label_scores(each, matrix, {0: 0, 1: 1})) for each in self._estimators])
            scores = np.asarray(scores, np.float64).reshape(len(rows), self._outputs)
        if not np.isfinite(scores).all():
            raise LbjError(f"{type(self.learner.estimator).__name__} diverged: it gave a score that is not finite.")
        return scores

    def arrays(self) -> Arrays:
        import skops.io

        with refusals_reported(self.learner.estimator, Exception):
            content = skops.io.dumps(self._estimators)
            untrusted = self.learner.untrusted_types(content)[1]
        if untrusted:
            raise TrainingError(
                f"The trained {type(self.learner.estimator).__name__} holds {', '.join(untrusted)}, which lbj would "
                f"refuse to load. If they are safe to build from a file, pass trusted={untrusted} to Sklearn."
            )
        return {"estimators": np.frombuffer(content, np.uint8), "width": np.array([self._width], np.int64)}


def _label_scores(estimator: Any, matrix: Any, places: Mapping[Any, int]) -> NDArray[np.float64]:
    scores = np.full((matrix.shape[0], len(places)), NEVER)
    met = [places[each] for each in np.asarray(getattr(estimator, "classes_", [])).tolist()]
    if isinstance(estimator, int):
        scores[:, estimator] = 0
    elif hasattr(estimator, "decision_function"):
        found = estimator.decision_function(matrix)
        scores[:, met] = np.column_stack([0 * found, found]) if found.ndim == 1 else found
    elif hasattr(estimator, "predict_proba"):
        scores[:, met] = np.log(np.maximum(estimator.predict_proba(matrix), _SMALLEST_PROBABILITY))
    else:
        scores[:, met] = estimator.predict(matrix)[:, None] == estimator.classes_
        return scores
    if not isinstance(estimator, int) and getattr(estimator.predict, "__qualname__", "") not in _PREDICT_THE_BEST:
        _raise_to_the_top(scores, [places[each] for each in np.asarray(estimator.predict(matrix)).ravel().tolist()])
    return scores


def _raise_to_the_top(scores: NDArray[np.float64], predicted: list[int]) -> None:
    """An estimator may predict by a threshold of its own, or break ties its own way. Its answer must score best."""
    rows = np.flatnonzero(scores.argmax(axis=1) != predicted)
    best = scores[rows].max(axis=1, initial=NEVER)
    scores[rows, np.array(predicted, int)[rows]] = best + 1e-6 * np.maximum(np.abs(best), 1)


@dataclass(frozen=True)
class Sklearn(Algorithm):
    """Wraps a scikit-learn classifier or regressor. `trusted` names more types that its stored form may hold."""

    estimator: Any
    _: KW_ONLY
    trusted: Iterable[str] = ()

    takes_rounds = is_plain = goes_on = False

    def __post_init__(self) -> None:
        if isinstance(self.estimator, Algorithm | Learner):
            kind = type(self.estimator).__name__
            raise TrainingError(
                f"This {kind} is lbj's own, and needs no Sklearn(). Import scikit-learn's to wrap that."
            )
        if isinstance(self.estimator, type) or not all(hasattr(self.estimator, name) for name in ("fit", "get_params")):
            raise bad_parameter(self, "estimator", "a scikit-learn estimator, such as RandomForestClassifier()")
        if any(isinstance(value, str) and value == "ovo" for value in self.estimator.get_params().values()):
            raise TrainingError('Sklearn needs a score for each label, so decision_function_shape cannot be "ovo".')

    @property
    def tasks(self) -> frozenset[Task]:  # type: ignore[override]
        from sklearn.base import is_classifier, is_regressor

        if not (is_classifier(self.estimator) or is_regressor(self.estimator)):
            raise bad_parameter(self, "estimator", "a classifier or a regressor")
        return frozenset({Task.NUMBER} if is_regressor(self.estimator) else {Task.LABEL, Task.LABEL_SET})

    @property
    def takes_weights(self) -> bool:
        from sklearn.utils.validation import has_fit_parameter

        return bool(has_fit_parameter(self.estimator, "sample_weight"))

    @property
    def fits_probabilities(self) -> bool:  # type: ignore[override]
        return hasattr(self.estimator, "predict_proba")

    def check_available(self) -> None:
        check_installed(self, "sklearn", "skops")

    def new_fit(self, vocabulary: Vocabulary) -> Fit:
        self.check_available()
        return _Fitted(self, vocabulary, [], 0)

    def restored_fit(self, vocabulary: Vocabulary, arrays: Arrays) -> Fit:
        self.check_available()
        import zipfile

        import skops.io

        content = arrays["estimators"].tobytes()
        # They are saved uncompressed.
        if sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(content)).infolist()) > len(content):
            raise ValueError("its estimator unpacks to more than its size")
        trusted, untrusted = self.untrusted_types(content)
        if untrusted:
            raise ValueError(f"it holds {', '.join(untrusted)}, which its estimator has no use for")
        estimators = skops.io.loads(content, trusted=trusted)
        count = vocabulary.outputs if vocabulary.task is Task.LABEL_SET else 1
        if type(estimators) is not list or len(estimators) not in (0, count):
            raise ValueError("its estimators do not fit its labels")
        width = checked(arrays, "width", np.int64, 1, least=0, most=len(vocabulary.lexicon))
        return _Fitted(self, vocabulary, estimators, int(width[0]))

    def untrusted_types(self, content: bytes) -> tuple[list[str], list[str]]:
        """Of the types in it that skops does not vouch for, those that the spec does, and the others."""
        import skops.io

        written = {
            *self.trusted,
            *_INERT_TYPES,
            *skops.io.get_untrusted_types(data=skops.io.dumps(self.estimator)),
        }
        found = skops.io.get_untrusted_types(data=content)
        trusted = [name for name in found if name in written or _is_class_of_sklearn(name)]
        return trusted, [name for name in found if name not in trusted]


def _is_class_of_sklearn(name: str) -> bool:
    # Some releases name the module of their compiled losses without its package.
    module, _, attribute = (f"sklearn._loss.{name}" if name.startswith("_loss.") else name).rpartition(".")
    if not module.startswith("sklearn.") or _NOT_FOR_MODELS & {*module.split(".")}:
        return False
    found = getattr(importlib.import_module(module), attribute, None)
    # A module also holds what it imports.
    return isinstance(found, type) and found.__module__ == name.rpartition(".")[0]
