from array import array

from lbj._solving.counters import Counters
from lbj._solving.elimination.plan import Elimination

class Guide:
    def __init__(self, plan: Elimination) -> None: ...
    def search(
        self, counters: Counters, wanted: int, telling: bytearray | None, budget: int, deadline: float
    ) -> list[array[int]] | None: ...
    def margins(self) -> list[float]: ...
