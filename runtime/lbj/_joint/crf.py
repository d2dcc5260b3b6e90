"""The conditional random field."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._errors import TrainingError
from lbj._features import matrices
from lbj._features.balance import vector_rates
from lbj._features.examples import Rows
from lbj._features.lexicon import Lexicon
from lbj._joint import pieces, rounds
from lbj._joint.ascent import Ascent
from lbj._joint.chain_likelihood import ChainLikelihood
from lbj._joint.learners import JointRun, OnlineJointLearner, WorkingWeights
from lbj._joint.likelihood import Likelihood
from lbj._joint.model import JointModel
from lbj._learners.base import Progress, reporting_divergence
from lbj._limits import COUNTING
from lbj._parameters import check_among, check_number
from lbj._solving.summing import distribution

# A round makes as many passes as it takes to reach this many steps, up to a limit. So a small corpus converges too.
FEWEST_STEPS, MOST_PASSES = 2000, 20
# The same for the pieces of long chains. In cross-validation on letters, further passes only overfitted.
FEWEST_PIECES = 500
# Leaving unlikely labels alone keeps the model small, and on development data made it less overconfident too.
SMALLEST_GRADIENT = 0.02
# The rate is halved after this many passes, and is a third after twice as many.
HALF_LIFE = 1.5
_ESTIMATED = "on estimated marginals"


@dataclass(frozen=True)
class CRF(OnlineJointLearner):
    """Maximises the log-likelihood of the gold values under the rules, less `l1` and `l2` times the weights' norms."""

    l1: float = 0.0
    l2: float = 0.05
    _: KW_ONLY
    learning_rate: float = 0.5
    start: str = "zero"

    is_calibrated = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "l1", least=0)
        check_number(self, "l2", least=0)
        check_number(self, "learning_rate", above=0)
        check_among(self, "start", ["zero", "trained"])

    def train(self, run: JointRun, counts: Sequence[int], progress: Progress) -> Iterator[JointModel]:
        from_start = run.continues or self.starts_trained
        if (chains := pieces.chains_in(run, from_start=from_start)) is not None:
            working, ascents = chains.working, _ascents(run, chains.working)
            loop: Likelihood | ChainLikelihood = chains.likelihood(ascents, SMALLEST_GRADIENT)
            parts, fewest = np.arange(len(chains.pieces)), FEWEST_PIECES if chains.are_long else FEWEST_STEPS
        else:
            working = WorkingWeights(run, from_start=from_start, prepare=distribution.narrowed)
            for ground, statements in working.statements.items():
                ground.summing = _summing(run, ground, statements)
            ascents = _ascents(run, working)
            loop = Likelihood(run.corpus.heads, *working.parts, ascents, SMALLEST_GRADIENT)
            parts, fewest = run.heads, FEWEST_STEPS
        passes, steps = min(math.ceil(fewest / len(parts)), MOST_PASSES), 0

        def take_steps(order: NDArray[np.int64]) -> None:
            nonlocal steps
            loop.rate = self.learning_rate / (1 + steps // len(parts) / (HALF_LIFE * passes))
            loop.take_steps(parts[order])
            steps += len(order)
            for ascent in ascents if steps % len(parts) == 0 and (self.l1 or self.l2) else ():
                ascent.shrink(loop.rate * self.l1, loop.rate * self.l2)

        with reporting_divergence(self):
            for _ in self.run_rounds(take_steps, len(parts), [passes * each for each in counts], progress):
                yield working.model()


def _ascents(run: JointRun, working: WorkingWeights) -> list[Ascent]:
    """One for each trainee, and last, that of the penalties."""
    pairs = zip(run.corpus.trainees, working.tables, strict=True)
    own = [Ascent(table.weights, _units(each.rows, table.lexicon)) for each, table in pairs]
    return [*own, Ascent(working.learned, None)]


def _units(rows: Rows, lexicon: Lexicon) -> NDArray[np.float32] | None:
    """The mean square of the strengths of the bias and of each feature, so that a feature's unit does not matter."""
    if rows.strengths is None:
        return None
    counts, squares, rates = (
        np.zeros(len(lexicon), np.float32),
        np.zeros(len(lexicon)),
        np.ones(len(lexicon), np.float32),
    )
    matrices.track_scales(rows, counts, squares, rates)
    balanced: Any = vector_rates(rows, lexicon, rates)
    return np.concatenate([[1], 1 / np.maximum(balanced, 1e-30)]).astype(np.float32)


def _summing(run: JointRun, ground: rounds.TrainingProblem, statements: bytes) -> object:
    learned = dict(np.asarray(ground.penalties).reshape(-1, 2).tolist())
    places = {number: place for place, number in enumerate(sorted({*learned.values()}))}
    try:
        penalties = {rule: places[number] for rule, number in learned.items()}
        return distribution.exactly(ground.problem, penalties, lambda: run.remarks.add(_ESTIMATED))
    except distribution.Intractable as fault:
        numbers = np.frombuffer(statements, np.int32).tolist()
        named = {run.statements[numbers[rule]] for rule in fault.rules if rule < len(numbers) and numbers[rule] >= 0}
        raise TrainingError(
            f"CRF cannot sum over the answers of {run.corpus.name} in {COUNTING.read():,} steps, because of "
            f"{'; '.join(sorted(named)) or 'the loops among its factors and rules'}. Train without that, and add it in "
            f"an inference that invokes this one; use StructuredPerceptron(); or raise {COUNTING.variable}."
        ) from None
