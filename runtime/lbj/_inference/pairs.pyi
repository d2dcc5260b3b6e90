from typing import Any

from lbj._global_constraints.base import Indexes

UNCHOSEN: tuple[str, ...]

def ends_of(pair: object) -> tuple[Any, Any]: ...
def numbered(pairs: list[Any], has_sides: bool = False) -> tuple[list[Any], Indexes, Indexes]: ...
