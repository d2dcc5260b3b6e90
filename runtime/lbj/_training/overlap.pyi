from typing import TypeVar

_Item = TypeVar("_Item")

class Digests:
    count: int
    are_sentences: bool
    def passing(self, item: _Item, /) -> _Item: ...
    def packed(self) -> list[str]: ...

def shared_count(tested: list[str], trained: list[str]) -> int: ...
