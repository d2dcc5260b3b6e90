from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TextIO, TypeVar

from lbj.data._cells import Columns

_Token = TypeVar("_Token")

def linked_tokens(
    kind: type[_Token], columns: tuple[str, ...], rows: Iterable[Sequence[object]], sentence: object
) -> list[_Token]: ...
def conllu_sentences(
    path: object, file: TextIO, layout: Columns, declared: Callable[[str, str], Columns]
) -> Iterator[tuple[tuple[str, ...], list[list[Any]], dict[str, str]]]: ...
def column_sentences(
    path: object, file: TextIO, layout: Columns, delimiter: str | None, comments: tuple[str, ...] | None
) -> Iterator[tuple[list[list[Any]], dict[str, str]]]: ...
