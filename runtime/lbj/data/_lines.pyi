from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO, TypeVar

_Token = TypeVar("_Token")

class Columns:
    @property
    def names(self) -> tuple[str, ...]: ...
    def __init__(self, columns: tuple[str, ...]) -> None: ...

def linked_tokens(
    kind: type[_Token], columns: tuple[str, ...], rows: Iterable[Sequence[str]], sentence: object
) -> list[_Token]: ...
def conllu_sentences(
    path: object, file: TextIO, layout: Columns
) -> Iterator[tuple[list[list[Any]], dict[str, str]]]: ...
def column_sentences(
    path: object, file: TextIO, layout: Columns, delimiter: str | None, comments: str | None
) -> Iterator[tuple[list[list[Any]], dict[str, str]]]: ...
