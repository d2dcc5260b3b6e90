"""Multinomial logistic regression, by L-BFGS."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Examples, Task
from lbj._learners.linear import softmax
from lbj._learners.linear.regularised import Regularised

Vector: TypeAlias = "NDArray[np.float64]"

# It stops once no part of the mean loss's gradient is larger.
TOLERANCE = 1e-4
_REMEMBERED, _MOST_TRIALS = 10, 60


class LogisticRegression(Regularised):
    """Minimises `C` times the summed log loss, plus half the squared weights. The bias is not penalised."""

    tasks = frozenset({Task.LABEL, Task.LABEL_SET})
    fits_probabilities = True

    def _coefficients(self, examples: Examples, targets: Any) -> Any:
        met, golds, counts = np.unique(targets, return_inverse=True, return_counts=True)
        weights = (1 / (len(met) * counts) if self.class_weight else np.full(len(met), 1 / len(golds)))[golds]
        weights *= 1 if examples.weights is None else examples.weights
        shape, decay = (max(examples.feature_count, 1) + 1, 1 if len(met) == 2 else len(met)), 1 / (self.C * len(golds))

        def evaluate(point: Vector) -> tuple[float, Vector]:
            gradient = decay * point
            gradient[: shape[1]] = 0
            loss = _dot(gradient, point) / 2
            table = point.reshape(shape)
            loss += softmax.loss(examples.features, golds.astype(np.int32), weights, table, gradient.reshape(shape))
            return loss, gradient

        point, has_converged = _minimised(evaluate, np.zeros(shape[0] * shape[1]), self.max_iter)
        if not has_converged:
            self._warn_of_stop()
        return point.reshape(shape).T


def _dot(left: Vector, right: Vector) -> float:
    # BLAS would split the sum among threads, and so round differently from one machine to the next.
    return float(np.einsum("i,i", left, right))


def _minimised(evaluate: Callable[[Vector], tuple[float, Vector]], point: Vector, most: int) -> tuple[Vector, bool]:
    """The lowest point that L-BFGS finds, and whether it stopped before using all `most` iterations."""
    history: deque[tuple[Vector, Vector, float]] = deque(maxlen=_REMEMBERED)
    loss, gradient = evaluate(point)
    for _ in range(most):
        if np.abs(gradient).max() <= TOLERANCE:
            return point, True
        direction, size = _direction(gradient, history), 1.0
        slope = _dot(direction, gradient)
        for _ in range(_MOST_TRIALS):
            new_loss, new_gradient = evaluate(moved := point + size * direction)
            if new_loss <= loss + 1e-4 * size * slope:
                break
            size /= 4
        if not new_loss < loss:
            return point, True
        step, change = moved - point, new_gradient - gradient
        if (curvature := _dot(step, change)) > 0:
            history.append((step, change, curvature))
        point, loss, gradient = moved, new_loss, new_gradient
    return point, False


def _direction(gradient: Vector, history: deque[tuple[Vector, Vector, float]]) -> Vector:
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(_dot(step, direction) / curvature)
        direction -= shares[-1] * change
    direction *= history[-1][2] / _dot(history[-1][1], history[-1][1]) if history else _dot(gradient, gradient) ** -0.5
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - _dot(change, direction) / curvature) * step
    return direction
