import numpy as np
from numpy.typing import NDArray

from lbj._joint.corpus import Heads
from lbj._joint.rounds import Columns, Rounds, Structure, Trainee
from lbj._learners.linear.weights import Weights

class Ascent:
    def __init__(self, weights: Weights, units: NDArray[np.float32] | None) -> None: ...
    def shrink(self, l1: float, l2: float) -> None: ...

class Likelihood(Rounds):
    rate: float
    def __init__(
        self,
        heads: Heads,
        trainees: list[Trainee],
        layouts: list[Columns],
        structures: list[Structure | None],
        penalties: Weights,
        ascents: list[Ascent],
        smallest: float,
    ) -> None: ...
