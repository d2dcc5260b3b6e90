from collections.abc import Callable, Iterable
from typing import Any

from lbj._features.examples import Rows
from lbj._features.lexicon import Lexicon, RowBuffer
from lbj._features.sink import Sink

class Extractor:
    name: str
    sense: Callable[[Any, Sink], None]
    def __init__(self, name: str, sense: Callable[[Any, Sink], None]) -> None: ...
    def sensed(self, item: object) -> Sink: ...
    def extend(self, rows: RowBuffer, items: Iterable[Any], where: Callable[[int], int] | None = None) -> None: ...
    def rows(self, items: Iterable[Any], lexicon: Lexicon, keeps_firsts: bool) -> Rows: ...
