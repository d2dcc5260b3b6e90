from collections.abc import Iterable
from typing import Any, TypeVar

_Span = TypeVar("_Span")

def spans_at(
    kind: type[_Span], sentence: object, tokens: tuple[Any, ...], found: list[tuple[int, int, str, float | None]]
) -> list[_Span]: ...
def only_sentences(given: Iterable[Any]) -> list[Any]: ...
def spans_decoded(kind: type[_Span], sentences: Iterable[Any], results: Iterable[Any]) -> list[Any]: ...
