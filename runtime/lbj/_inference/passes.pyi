from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.scoring import Scorer
from lbj._features.labels import Labels
from lbj._inference.variables import Variable
from lbj._kernels.chains import Chain
from lbj._kernels.threads import Job
from lbj._learners.linear.batches import Scores
from lbj.data._span import Span

class Tags:
    scorer: Scorer
    labels: Labels
    kinds: tuple[str, ...] | None
    def __init__(self, scorer: Scorer, labels: Labels) -> None: ...

class Arena: ...

class Pass(Job):
    def __init__(
        self,
        tags: Tags,
        scores: Scores,
        chains: list[Chain],
        tokens: list[tuple[Any, ...]],
        marginals: bool = False,
        spans: bool = False,
        answer: Sequence[int] | None = None,
        labels: bool = True,
        arena: Arena | None = None,
    ) -> None: ...
    def results(self) -> list[Decoded | None]: ...

class Decoded:
    tags: Tags
    tokens: tuple[Any, ...]
    chain: Chain
    checked: int | None
    objective: float
    log_partition: float
    def scores(self) -> NDArray[np.float64]: ...
    def marginals(self) -> NDArray[np.float64]: ...
    def assignment(self) -> array[int]: ...
    def labels(self) -> list[Any]: ...
    def items(self) -> list[tuple[tuple[Any, Any], Any]]: ...
    def spans(self) -> list[tuple[int, int, str, float | None]]: ...
    def span_objects(self, sentence: object) -> list[Span]: ...
    def place_of(self, scorer: Scorer, item: object) -> int: ...
    def label_of(self, scorer: Scorer, item: object) -> Any: ...
    def values_for(self, variables: list[Variable]) -> array[int] | None: ...
    def chances(self, given: object, /) -> dict[Any, float] | None: ...
