from collections.abc import Iterable
from typing import Any

from lbj.data._span import Span

def spans_at(
    sentence: object, tokens: tuple[Any, ...], found: list[tuple[int, int, str, float | None]]
) -> list[Span]: ...
def runs_of(sentence: object, longest: int, labels: dict[tuple[int, int], str], other: str | None) -> list[Span]: ...
def only_sentences(given: Iterable[Any]) -> list[Any]: ...
