from collections.abc import Callable, Iterable
from typing import Any

from lbj._features.sink import Sink

EDGE: object

class Column:
    def of_each(self, items: Iterable[object]) -> list[object]: ...

class Computed(Column):
    def __init__(self, function: Callable[[Any], object], attribute: str | None, key: object) -> None: ...

class Mapped(Column):
    def __init__(self, inner: Column, look_up: Callable[[Any], object]) -> None: ...

class Input(Column):
    def __init__(self, index: int) -> None: ...

class Neighbour(Column):
    def __init__(self, offset: int) -> None: ...

class Beside(Column):
    def __init__(self, token: Column, offset: int, inner: Column) -> None: ...

class Node:
    def __call__(self, item: object, sink: Sink, /) -> None: ...

class Call(Node):
    def __init__(self, sense: Callable[[Any, Sink], None]) -> None: ...

class Each(Node):
    def __init__(self, parts: Iterable[Node]) -> None: ...

class Pairs(Node):
    def __init__(self, parts: Iterable[Node]) -> None: ...

class Within(Node):
    def __init__(
        self,
        column: Column,
        inner: Node,
        head: bytes,
        *,
        owner: bytes | None = None,
        edge_key: bytes | None = None,
        is_guard: bool = False,
    ) -> None: ...
