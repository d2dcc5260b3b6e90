from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

# A head, or None, with the places of its objects.
_Group: TypeAlias = tuple[object, slice | list[int]]

SENTENCE_OF: Callable[[Any], object]

def grouped_by_head(
    name: str, finder: Callable[[Any], object] | None, items: list[Any], positions: Callable[[int], int] | None
) -> list[_Group]: ...
def each_place(places: slice | list[int]) -> Sequence[int]: ...
def put_back(
    target: Any, items: list[Any], groups: list[_Group], results: Iterator[Any], marginals: bool
) -> list[tuple[Sequence[int], Any]]: ...
