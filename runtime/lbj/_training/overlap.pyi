from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")

class Digests:
    count: int
    are_sentences: bool
    def passing(self, item: _Item, /) -> _Item: ...
    def packed(self) -> str: ...

def shared_count(tested: str, trained: Iterable[str]) -> int: ...
