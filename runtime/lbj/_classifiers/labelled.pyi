from collections.abc import Callable, Iterable
from typing import Any, Self

from lbj.data._survey import TokenizerSurvey

def as_gold(owner: str, value: object, /) -> Any: ...

class Likeliest:
    labeler: Callable[[Any], Any]
    gave_probabilities: bool
    def __init__(self, labeler: Callable[[Any], Any]) -> None: ...
    def __call__(self, item: Any, /) -> Any: ...

class Labelled:
    golds: list[Any]
    fold_starts: list[int]
    sentence_starts: list[int]
    unlabelled: int
    longest: int
    tokenizers: TokenizerSurvey
    def __init__(
        self, name: str, items: Iterable[Any], gold_of: Callable[[Any], Any], convert: Callable[[Any], object]
    ) -> None: ...
    def position(self, index: int) -> int: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> Any: ...
