from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Rows
from lbj._joint.corpus import Heads
from lbj._learners.linear.weights import Weights
from lbj._logic.problem import GroundProblem
from lbj._solving.elimination.plan import Elimination

class Trainee:
    def __init__(
        self,
        weights: Weights,
        rows: Rows,
        features: int,
        scale: float,
        is_multi: bool,
        rates: NDArray[np.float32] | None,
    ) -> None: ...

class Columns:
    def __init__(self, trainee: Trainee, columns: NDArray[np.int32]) -> None: ...

class TrainingProblem:
    variables: memoryview
    layouts: memoryview
    problem: GroundProblem
    summing: object
    penalties: Any
    kept: dict[object, Any] | None
    plan: Elimination | None
    def __init__(
        self,
        problem: GroundProblem,
        variables: NDArray[np.int32],
        layouts: NDArray[np.int32],
        penalties: NDArray[np.int32],
        featured: NDArray[np.int32] = ...,
        first_featured: int = ...,
    ) -> None: ...

class Rounds:
    def __init__(
        self,
        heads: Heads,
        trainees: list[Trainee],
        layouts: list[Columns],
        problems: list[TrainingProblem | None],
        penalties: Weights,
        solve: Callable[[TrainingProblem], array[int] | None] | None,
        complete: Callable[[TrainingProblem, array[int]], array[int] | None] | None,
        learning_rate: float,
        margin: float,
        averaged: bool,
        is_local: bool,
    ) -> None: ...
    def scored(self, head: int) -> GroundProblem: ...
    def take_steps(self, heads: NDArray[np.int64]) -> None: ...
