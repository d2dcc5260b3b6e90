import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Examples
from lbj._learners.linear.weights import Weights

LOSSES: dict[str, int]

class Rule:
    def take_steps(
        self,
        weights: Weights,
        tally: Weights,
        examples: Examples,
        first_unit: int,
        feature_rates: NDArray[np.float32] | None,
        order: NDArray[np.int64],
    ) -> None: ...

class Perceptron(Rule):
    def __init__(self, learning_rate: float, thickness: float, averaged: bool) -> None: ...

class SmallestStep(Rule):
    def __init__(self, margin: float, cap: float, averaged: bool) -> None: ...

class Winnow(Rule):
    def __init__(self, promotion: float, demotion: float, thickness: float) -> None: ...
    @staticmethod
    def start(weights: Weights, examples: Examples, first_unit: int, initial_weight: float) -> None: ...

class ConfidenceWeighted(Rule):
    def __init__(self, confidence: float, initial_variance: float) -> None: ...

class Gradient(Rule):
    def __init__(self, learning_rate: float, loss: str, averaged: bool) -> None: ...

class AdaptiveGradient(Gradient): ...
