"""The linear learner that scikit-learn trains. Its weights are copied, so prediction does not need it."""

from __future__ import annotations

import importlib.util
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lbj._errors import LbjError, TrainingError
from lbj._features.examples import Examples, Rows, Task
from lbj._learners.base import Algorithm
from lbj._learners.linear.regularised import Regularised
from lbj._locks import ForkSafeLock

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


def matrix_of(rows: Rows, width: int) -> Any:
    from scipy.sparse import csr_matrix

    rows = rows if rows.ids.max(initial=-1) < width else rows.keep(rows.ids < width)
    strengths = np.ones(len(rows.ids)) if rows.strengths is None else rows.strengths.astype(np.float64)
    # Its estimators refuse a matrix with no columns, and some write to the indexes.
    return csr_matrix((strengths, rows.ids.copy(), rows.bounds), (len(rows), max(width, 1)))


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


class SupportVectorMachine(Regularised):
    """A linear SVM with the squared hinge loss, one label against the rest, by LIBLINEAR."""

    tasks = frozenset(Task)

    def check_available(self) -> None:
        check_installed(self, "sklearn")

    def _coefficients(self, examples: Examples, targets: Any) -> Any:
        from sklearn.exceptions import ConvergenceWarning

        estimator, matrix = (
            self._estimator(examples.vocabulary.task),
            matrix_of(examples.features, examples.feature_count),
        )
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        with one_thread(), quiet, refusals_reported(self, REFUSALS):
            estimator.fit(matrix, targets, sample_weight=examples.weights)
        if np.max(estimator.n_iter_) >= self.max_iter:
            self._warn_of_stop()
        return np.column_stack([estimator.intercept_, np.atleast_2d(estimator.coef_)])

    def _estimator(self, task: Task) -> Any:
        from sklearn.svm import LinearSVC, LinearSVR

        shared = {"C": self.C, "max_iter": self.max_iter, "dual": "auto", "random_state": 0}
        if task is Task.NUMBER:
            return LinearSVR(loss="squared_epsilon_insensitive", **shared)
        return LinearSVC(class_weight=self.class_weight, **shared)
