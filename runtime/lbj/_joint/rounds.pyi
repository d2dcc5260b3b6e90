from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Rows
from lbj._joint.corpus import Corpus
from lbj._learners.linear.weights import Weights
from lbj._logic.factors import Factors
from lbj._logic.formulas import Formulas, Rules
from lbj._solving.elimination.plan import Elimination

class Trainee:
    def __init__(self, weights: Weights, rows: Rows, features: int, scale: float, is_multi: bool) -> None: ...

class Columns:
    def __init__(self, trainee: Trainee, columns: NDArray[np.int32]) -> None: ...

class Structure:
    formulas: Formulas
    rules: Rules
    factors: Factors
    plan: Elimination | None
    def __init__(
        self,
        formulas: Formulas,
        rules: Rules,
        factors: Factors,
        variables: NDArray[np.int32],
        layouts: NDArray[np.int32],
        penalties: NDArray[np.int32],
    ) -> None: ...

class Rounds:
    def __init__(
        self,
        corpus: Corpus,
        trainees: list[Trainee],
        layouts: list[Columns],
        structures: list[Structure | None],
        penalties: Weights,
        solve: Callable[[Structure], array[int] | None],
        complete: Callable[[Structure, array[int]], array[int] | None],
        learning_rate: float,
        margin: float,
        averaged: bool,
        is_local: bool,
    ) -> None: ...
    def take_steps(self, heads: NDArray[np.int64]) -> None: ...
