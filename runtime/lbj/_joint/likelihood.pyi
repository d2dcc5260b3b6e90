from lbj._joint.ascent import Ascent
from lbj._joint.corpus import Heads
from lbj._joint.rounds import Columns, Rounds, Trainee, TrainingProblem
from lbj._learners.linear.weights import Weights

class Likelihood(Rounds):
    rate: float
    def __init__(
        self,
        heads: Heads,
        trainees: list[Trainee],
        layouts: list[Columns],
        problems: list[TrainingProblem | None],
        penalties: Weights,
        ascents: list[Ascent],
        smallest: float,
    ) -> None: ...
