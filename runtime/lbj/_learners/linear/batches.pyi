from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._features.extractor import Extractor
from lbj._features.lexicon import Lexicon
from lbj._kernels.threads import Job
from lbj._learners.linear.weights import Weights

def objects_in_a_job(labels: int) -> int: ...

class Scores(Job):
    @staticmethod
    def of(given: NDArray[np.float64]) -> Scores: ...
    def __len__(self) -> int: ...
    def array(self) -> NDArray[np.float64]: ...
    def best_labels(self, labels: tuple[Any, ...]) -> list[Any]: ...

class LinearScores(Scores):
    def __init__(
        self,
        extractor: Extractor,
        lexicon: Lexicon,
        weights: Weights,
        items: Iterable[Any],
        where: Callable[[int], int] | None = None,
        scale: float = 1,
        shifts: Any = None,
    ) -> None: ...
