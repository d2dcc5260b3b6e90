"""Ridge regression, solved by conjugate gradients on the sparse rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._features import matrices
from lbj._features.examples import Examples, Rows, Task
from lbj._learners.linear import kernels
from lbj._learners.linear.fit import BIAS_ID, BatchLearner, LinearFit
from lbj._parameters import check_number

Vector: TypeAlias = "NDArray[np.float64]"

_TOLERANCE = 1e-9
_MOST_ITERATIONS = 2_000


@dataclass(frozen=True)
class RidgeRegression(BatchLearner):
    """Least squares with the penalty `alpha` on each weight, measured in its feature's own spread.

    Training is exact and takes no rounds; on a trained model it shrinks towards the present weights.
    An online step removes the share `learning_rate` of the example's error.
    """

    alpha: float = 1.0
    learning_rate: float = 0.5

    tasks = frozenset({Task.NUMBER})

    def __post_init__(self) -> None:
        check_number(self, "alpha", least=0)
        check_number(self, "learning_rate", above=0)

    def _solve(self, fit: LinearFit, examples: Examples) -> None:
        fit.scales.rates(examples)
        rows, width = examples.features, examples.feature_count
        weights = np.array([fit.weights.get(feature, 0) for feature in range(width)], np.float64)
        errors = examples.numbers - _times(rows, weights)
        weights += _ridge_weights(rows, width, errors, examples.weights, self.alpha)
        # The bias is fitted to the weights as they will be stored.
        with np.errstate(over="raise"):
            weights = weights.astype(np.float32).astype(np.float64)
        for feature in np.flatnonzero(weights).tolist():
            fit.weights.set(feature, 0, weights[feature])
        fit.weights.set(BIAS_ID, 0, np.average(examples.numbers - _times(rows, weights), None, examples.weights))

    def step_fit(self, fit: LinearFit, examples: Examples) -> None:
        kernels.least_mean_squares(fit.weights, examples, fit.scales.rates(examples), self.learning_rate)


def _times(rows: Rows, vector: Vector) -> Vector:
    result = np.empty(len(rows))
    matrices.multiply(rows, vector, result)
    return result


def _transposed_times(rows: Rows, vector: Vector, width: int) -> Vector:
    result = np.zeros(width)
    matrices.add_rows(rows, vector, result)
    return result


def _spreads(rows: Rows, width: int) -> tuple[Vector, Vector]:
    """Each column's sum of squares about its mean, and the number of rows that have it."""
    strengths = np.ones(len(rows.ids)) if rows.strengths is None else rows.strengths.astype(np.float64)
    present = np.bincount(rows.ids, minlength=width).astype(np.float64)
    means = np.bincount(rows.ids, strengths, width) / len(rows)
    squares = np.bincount(rows.ids, (strengths - means[rows.ids]) ** 2, width) + (len(rows) - present) * means**2
    return np.where(squares > 1e-14 * len(rows) * means**2, squares, 0), present


def _ridge_weights(rows: Rows, width: int, targets: Vector, shares: Vector | None, alpha: float) -> Vector:
    """`shares` says how much each row counts. Columns are centred implicitly, to stay sparse."""

    def centred(values: Vector) -> Vector:
        return values - values.mean() if shares is None else shares * (values - np.average(values, None, shares))

    squares, present = _spreads(rows, width)
    penalties = alpha * squares / np.maximum(present, 1)
    # A constant column says nothing that the bias does not, so it keeps a weight of zero.
    preconditioner = np.divide(1, squares + penalties, out=np.zeros(width), where=squares > 0)

    weights = np.zeros(width)
    residual = _transposed_times(rows, centred(targets), width)
    direction = preconditioner * residual
    size = first_size = (residual * direction).sum()
    for _ in range(_MOST_ITERATIONS):
        if size <= _TOLERANCE**2 * first_size:
            break
        predictions = _times(rows, direction)
        change = _transposed_times(rows, centred(predictions), width) + penalties * direction
        curvature = (direction * change).sum()
        if curvature <= 0:
            break
        weights += size / curvature * direction
        residual -= size / curvature * change
        size, last_size = (residual * preconditioner * residual).sum(), size
        direction = preconditioner * residual + size / last_size * direction
    return weights
