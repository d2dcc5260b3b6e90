from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from lbj.data._sentences import Sentence, Token

def linked_tokens(
    kind: type[Token], columns: tuple[str, ...], rows: Iterable[Sequence[str]], sentence: Sentence
) -> list[Token]: ...
def conllu_sentences(path: object, file: TextIO) -> Iterator[tuple[list[list[str]], dict[str, str]]]: ...
def column_sentences(
    path: object, file: TextIO, columns: tuple[str, ...], delimiter: str | None
) -> Iterator[list[list[str]]]: ...
