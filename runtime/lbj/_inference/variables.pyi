from array import array
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.scoring import Scorer
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._features.values import Value
from lbj._learners.base import Row
from lbj._learners.linear.batches import Scores
from lbj._learners.linear.weights import Weights
from lbj._logic.formulas import Formulas

class ScoreSource:
    labels: Labels
    def __init__(
        self,
        labels: Labels,
        extractor: Extractor | None = None,
        lexicon: Lexicon | None = None,
        weights: Weights | None = None,
        scale: float = 1,
        shifts: list[float] = ...,
    ) -> None: ...
    @staticmethod
    def of_array(
        labels: Labels, given: NDArray[np.float64], rows: dict[Any, int], look_up: Callable[[Any], int]
    ) -> ScoreSource: ...
    def scores(self, items: list[Any], where: Callable[[int], object]) -> Scores | None: ...

class Variable:
    classifier: Any
    scorer: Scorer
    choices: range
    item: Any
    labels: tuple[Value, ...]
    first_choice: int
    is_multi: bool
    is_out: bool
    label_set: Labels
    row: Row | None
    def index_of(self, label: object) -> int | None: ...
    def value_in(self, assignment: array[int]) -> Any: ...

def variables_for(scorer: Scorer, labels: Labels, items: Iterable[Any]) -> list[Variable]: ...
def values_of(variables: list[Variable], assignment: array[int]) -> list[Any]: ...
def items_of(variables: list[Variable], assignment: array[int]) -> list[tuple[tuple[Any, Any], Any]]: ...

class Chances:
    def __init__(self, formulas: Formulas, marginals: object, variables: list[Variable]) -> None: ...
    def of(self, given: object, /) -> dict[Any, float] | None: ...

def has_equality(item: object) -> bool: ...
