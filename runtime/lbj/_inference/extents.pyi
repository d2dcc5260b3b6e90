from typing import Any

from lbj._global_constraints.base import Indexes

def numbered_boundaries(spans: list[Any]) -> tuple[int, Indexes, Indexes]: ...
