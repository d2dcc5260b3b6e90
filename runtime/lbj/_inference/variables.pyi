from array import array
from collections.abc import Callable
from typing import Any

from lbj._classifiers.scoring import Row, Scoring
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._features.sink import Sink
from lbj._features.values import Value
from lbj._learners.linear.weights import Weights

class Source:
    def __init__(
        self,
        labels: Labels,
        extract: Callable[[Any, Sink], None] | None = None,
        lexicon: Lexicon | None = None,
        weights: Weights | None = None,
        scale: float = 1,
        shifts: list[float] = ...,
    ) -> None: ...

class Variable:
    classifier: Scoring[Any, Any]
    item: Any
    labels: tuple[Value, ...]
    _choice: int
    _is_multi: bool
    _is_out: bool
    _labels: Labels
    _row: Row | None
    def _find(self, label: object) -> int | None: ...
    def _read(self, assignment: array[int]) -> Any: ...

def values_of(variables: list[Variable], assignment: array[int]) -> list[Any]: ...
