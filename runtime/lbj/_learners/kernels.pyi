import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Examples, Rows
from lbj._learners.weights import Weights

def multiclass_perceptron(
    weights: Weights,
    examples: Examples,
    order: NDArray[np.int64],
    feature_rates: NDArray[np.float32] | None,
    learning_rate: float,
    margin: float,
    averaged: bool,
) -> None: ...
def perceptron_units(
    weights: Weights,
    examples: Examples,
    order: NDArray[np.int64],
    first_unit: int,
    learning_rate: float,
    thickness: float,
    averaged: bool,
) -> None: ...
def least_mean_squares(
    weights: Weights, examples: Examples, feature_rates: NDArray[np.float32] | None, learning_rate: float
) -> None: ...
def multiply(rows: Rows, vector: NDArray[np.float64], result: NDArray[np.float64]) -> None: ...
def add_rows(rows: Rows, factors: NDArray[np.float64], result: NDArray[np.float64]) -> None: ...
def track_scales(
    rows: Rows, counts: NDArray[np.float32], squares: NDArray[np.float64], rates: NDArray[np.float32]
) -> None: ...
