import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Examples, Rows
from lbj._learners.linear.weights import Weights

def multiclass_perceptron(
    weights: Weights,
    examples: Examples,
    order: NDArray[np.int64],
    feature_rates: NDArray[np.float32] | None,
    learning_rate: float,
    margin: float,
    averaged: bool,
) -> None: ...
def mira(
    weights: Weights,
    examples: Examples,
    order: NDArray[np.int64],
    feature_rates: NDArray[np.float32] | None,
    margin: float,
    averaged: bool,
) -> None: ...
def least_mean_squares(
    weights: Weights, examples: Examples, feature_rates: NDArray[np.float32] | None, learning_rate: float
) -> None: ...
def count_features(weights: Weights, counts: Weights, examples: Examples, smoothing: float) -> None: ...
def score_rows(weights: Weights, rows: Rows) -> NDArray[np.float32]: ...
