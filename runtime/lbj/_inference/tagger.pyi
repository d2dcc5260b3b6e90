from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, overload

from lbj._inference.grounding import Grounding
from lbj._inference.passes import Decoded, Tags

_Result = TypeVar("_Result")

class Wanted:
    def __init__(self, *, solution: bool = False, marginals: bool = False, spans: bool = False) -> None: ...

class Tagger:
    tags: Tags
    grounding: Grounding[Any]
    def one(self, head: object, wanted: Wanted) -> Decoded | None: ...
    @overload
    def batches(
        self, heads: Iterable[Any], wanted: Wanted, threads: int
    ) -> Iterator[tuple[list[Any], list[Decoded | None]]]: ...
    @overload
    def batches(
        self,
        heads: Iterable[Any],
        wanted: Wanted,
        threads: int,
        others: Callable[[list[Any], list[int]], Iterator[_Result]],
    ) -> Iterator[tuple[list[Any], list[Decoded | _Result]]]: ...
    def has_same_rules(self, head: object, decoded: Decoded) -> bool: ...

def tagger_for(grounding: Grounding[Any], wanted: Wanted, insists_on_chains: bool) -> Tagger | None: ...
