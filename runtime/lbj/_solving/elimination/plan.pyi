from array import array
from collections.abc import Sequence

from lbj._solving.elimination.graph import Graph

class Elimination:
    graph: Graph
    work: float
    is_affordable: bool
    is_forest: bool
    # Whether each choice is tied only to those next to it in their own order.
    is_in_line: bool
    def __init__(self, graph: Graph, order: Sequence[int] | None, budget: float) -> None: ...
    def solve(self) -> array[int] | None: ...
    def sequence(self) -> array[int]: ...
