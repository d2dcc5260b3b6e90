"""Linear learners that scikit-learn trains. Their weights are copied, so prediction does not need it."""

from __future__ import annotations

import importlib.util
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from lbj._errors import LbjError, TrainingError
from lbj._features.examples import Examples, Rows, Task
from lbj._learners.base import Algorithm
from lbj._learners.linear.fit import NEVER, BatchLearner, LinearFit
from lbj._learners.linear.weights import Weights
from lbj._locks import ForkSafeLock
from lbj._parameters import check_among, check_count, check_number

# What scikit-learn raises for data or parameters that it cannot use.
REFUSALS = ValueError, TypeError, OverflowError
_DENSE_ADVICE = (
    " In a pipeline, wrap the step that gives sparse output: "
    "make_column_transformer((step, slice(0, None)), sparse_threshold=0)."
)
_fitting = ForkSafeLock()


def check_installed(learner: Algorithm, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise TrainingError(f"{type(learner).__name__} needs {module}. Install it: pip install scikit-learn skops")


def refuse_online(learner: Algorithm) -> TrainingError:
    return TrainingError(f"{type(learner).__name__} cannot learn from one example. Call train with all of them.")


def matrix_of(rows: Rows, width: int) -> Any:
    from scipy.sparse import csr_matrix

    rows = rows if rows.ids.max(initial=-1) < width else rows.keep(rows.ids < width)
    strengths = np.ones(len(rows.ids)) if rows.strengths is None else rows.strengths.astype(np.float64)
    # Its estimators refuse a matrix with no columns, and some write to the indexes.
    return csr_matrix((strengths, rows.ids.copy(), rows.bounds), (len(rows), max(width, 1)))


def unit_targets(examples: Examples) -> Iterator[Any]:
    """What to fit an estimator to: once for labels or numbers, and once for each label of sets."""
    labels = examples.labels
    if examples.vocabulary.task is not Task.LABEL_SET:
        yield examples.numbers if examples.vocabulary.task is Task.NUMBER else labels.ids
        return
    owners = labels.owners
    for label in range(examples.label_count):
        yield np.bincount(owners[labels.ids == label], minlength=len(examples))


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums that are split among threads round differently from one machine to the next.

    Fits also take turns. LIBLINEAR and LIBSVM have one random generator for the whole process.
    """
    from threadpoolctl import threadpool_limits

    with _fitting, threadpool_limits(1):
        yield


@contextmanager
def refusals_reported(estimator: object, kinds: type[Exception] | tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except LbjError:
        raise
    except kinds as error:
        advice = _DENSE_ADVICE * ("dense data is required" in str(error))
        raise TrainingError(f"{type(estimator).__name__} refused: {error}{advice}") from error


@dataclass(frozen=True)
class _Regularised(BatchLearner):
    C: float = 1.0
    _: KW_ONLY
    class_weight: str | None = None
    max_iter: int = 1000

    def __post_init__(self) -> None:
        check_number(self, "C", above=0)
        check_among(self, "class_weight", ["balanced", None])
        check_count(self, "max_iter")

    @abstractmethod
    def _estimator(self, task: Task) -> Any: ...

    def check_available(self) -> None:
        check_installed(self, "sklearn")

    def step_fit(self, fit: LinearFit, examples: Examples) -> None:
        raise refuse_online(self)

    def _solve(self, fit: LinearFit, examples: Examples) -> None:
        self.check_available()
        task, matrix = examples.vocabulary.task, matrix_of(examples.features, examples.feature_count)
        # A row for each label, with its bias first.
        table = np.zeros((examples.label_count, matrix.shape[1] + 1), np.float32)
        table[:, 0] = NEVER
        for unit, targets in enumerate(unit_targets(examples)):
            met = np.unique(targets)
            if task is not Task.NUMBER and len(met) == 1:
                table[met if task is Task.LABEL else unit, 0] = 0 if task is Task.LABEL else 2 * met[0] - 1
                continue
            found = self._coefficients(task, matrix, targets)
            if task is Task.LABEL:
                table[met] = np.vstack([np.zeros_like(found), found]) if len(met) == 2 else found
            else:
                table[unit] = found
        if not np.isfinite(table).all():
            raise FloatingPointError
        columns = table.T[: examples.feature_count + 1]
        is_used = columns != 0
        sizes, labels = is_used.sum(axis=1, dtype=np.int32), is_used.nonzero()[1].astype(np.int32)
        fit.weights = Weights.from_arrays(examples.label_count, sizes, labels, columns[is_used])

    def _coefficients(self, task: Task, matrix: Any, targets: Any) -> Any:
        from sklearn.exceptions import ConvergenceWarning

        estimator = self._estimator(task)
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        with one_thread(), quiet, refusals_reported(self, REFUSALS):
            estimator.fit(matrix, targets)
        if np.max(estimator.n_iter_) >= self.max_iter:
            warnings.warn(f"{type(self).__name__} stopped at max_iter. Raise it, or scale the features.", stacklevel=1)
        return np.column_stack([estimator.intercept_, np.atleast_2d(estimator.coef_)])


class SupportVectorMachine(_Regularised):
    """A linear SVM with the squared hinge loss, one label against the rest, by LIBLINEAR."""

    tasks = frozenset(Task)

    def _estimator(self, task: Task) -> Any:
        from sklearn.svm import LinearSVC, LinearSVR

        shared = {"C": self.C, "max_iter": self.max_iter, "dual": "auto", "random_state": 0}
        if task is Task.NUMBER:
            return LinearSVR(loss="squared_epsilon_insensitive", **shared)
        return LinearSVC(class_weight=self.class_weight, **shared)


class LogisticRegression(_Regularised):
    """Multinomial, by L-BFGS. `Softmax()` turns its scores into its probabilities."""

    tasks = frozenset({Task.LABEL, Task.LABEL_SET})

    def _estimator(self, task: Task) -> Any:
        from sklearn import linear_model

        estimator = linear_model.LogisticRegression(class_weight=self.class_weight, max_iter=self.max_iter)
        # scikit-learn 1.10 replaces C with its inverse.
        return estimator.set_params(**{"alpha": 1 / self.C} if "alpha" in estimator.get_params() else {"C": self.C})
