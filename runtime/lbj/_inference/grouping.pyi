from collections.abc import Callable, Iterable
from typing import Any

from lbj.data._sentences import Sentence

SENTENCE_OF: Callable[[Any], object]

def grouped_by_head(
    name: str, finder: Callable[[Any], object] | None, items: Iterable[Any], positions: Callable[[int], int] | None
) -> list[tuple[object, list[int]]]: ...
def whole_sentences(items: list[Any]) -> list[Sentence] | None: ...
