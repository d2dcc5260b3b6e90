from typing import Any

from lbj._global_constraints.base import Indexes

def numbered(pairs: list[Any], has_sides: bool = False) -> tuple[list[Any], Indexes, Indexes]: ...
