from collections.abc import Callable, Mapping

from lbj._global_constraints.base import Numbers
from lbj._solving.recognition import Recognised
from lbj._solving.summing.base import Summing

class GlobalSums(Summing):
    def __init__(
        self, found: Recognised, learned: Mapping[int, int], method: Callable[[Numbers], tuple[float, Numbers]]
    ) -> None: ...
