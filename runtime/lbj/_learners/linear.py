"""The state and the training loop that linear learners share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lbj._errors import TrainingError
from lbj._features.examples import Examples
from lbj._learners import kernels
from lbj._learners.base import Arrays, Fit, Learner, Progress, Shuffling
from lbj._learners.weights import Weights

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._features.lexicon import Lexicon
    from lbj._features.sink import Sink

BIAS_ID = -1


class Scales:
    """The mean square of each feature's strengths. Dividing its updates by that cancels its unit."""

    def __init__(self, counts: NDArray[np.float32], squares: NDArray[np.float64]) -> None:
        if counts.shape != squares.shape or not (squares > 0).all():
            raise ValueError("the features' scales are out of range")
        self.counts, self.squares = counts, squares
        self._rates = np.minimum(1 / squares, 1e30).astype(np.float32)

    def rates(self, examples: Examples) -> NDArray[np.float32] | None:
        """Each feature's rate once these examples are counted, or None while all strengths are 1."""
        if examples.features.strengths is None and not len(self.counts):
            return None
        missing = examples.feature_count - len(self.counts)
        if missing > 0:
            # Spare room keeps online learning linear in the number of examples.
            extra = (0, max(missing, len(self.counts) // 2))
            self.counts = np.pad(self.counts, extra)
            self.squares = np.pad(self.squares, extra, constant_values=1)
            self._rates = np.pad(self._rates, extra, constant_values=1)
        kernels.track_scales(examples.features, self.counts, self.squares, self._rates)
        return self._rates


class LinearFit(Fit):
    def __init__(self, learner: LinearLearner, weights: Weights, scales: Scales) -> None:
        self.learner, self.weights, self.scales = learner, weights, scales

    def train(self, examples: Examples, rounds: int, progress: Progress) -> None:
        # Training a copy leaves the weights whole if it fails, and usable meanwhile.
        scales = Scales(self.scales.counts.copy(), self.scales.squares.copy())
        trained = LinearFit(self.learner, self.weights.copy(), scales)
        with self._reporting_divergence():
            trained.widen(examples.label_count)
            self.learner._train(trained, examples, rounds, progress)
            trained.weights.settle()
            if not trained.weights.is_finite():
                raise FloatingPointError
        self.weights, self.scales = trained.weights, trained.scales

    def learn(self, examples: Examples) -> None:
        with self._reporting_divergence():
            self.widen(examples.label_count)
            self.learner._learn(self, examples)

    def widen(self, label_count: int) -> None:
        known = self.weights.label_count
        if label_count > known:
            self.weights = self.weights.widened(label_count)
        for label in range(known, label_count):
            self.weights.set(BIAS_ID, label, self.learner._initial_bias(label))

    def scorer(self) -> Callable[[Lexicon, Sink], list[float]]:
        return self.weights.scores

    def chooser(self) -> Callable[[Lexicon, Sink], int]:
        return self.weights.best

    def arrays(self) -> Arrays:
        sizes, labels, values = self.weights.arrays()
        return {
            "weight_counts": sizes,
            "weight_labels": labels,
            "weights": values,
            "scale_counts": self.scales.counts,
            "scale_squares": self.scales.squares,
        }

    @contextmanager
    def _reporting_divergence(self) -> Iterator[None]:
        try:
            yield
        except FloatingPointError:
            raise TrainingError(
                f"{type(self.learner).__name__} diverged: its scores grew past what a float holds. "
                "Scale the real features down, or lower learning_rate."
            ) from None


class LinearLearner(Learner):
    """A learner whose scores are `w.x + b`, with a `w` and a `b` for each label."""

    @abstractmethod
    def _train(self, fit: LinearFit, examples: Examples, rounds: int, progress: Progress) -> None: ...

    @abstractmethod
    def _learn(self, fit: LinearFit, examples: Examples) -> None: ...

    def _initial_bias(self, label: int) -> float:
        return 0

    def _start(self, label_count: int) -> Fit:
        fit = LinearFit(self, Weights(0), Scales(np.zeros(0, np.float32), np.zeros(0)))
        fit.widen(label_count)
        return fit

    def _restore(self, label_count: int, arrays: Arrays) -> Fit:
        weights = Weights.from_arrays(label_count, arrays["weight_counts"], arrays["weight_labels"], arrays["weights"])
        return LinearFit(self, weights, Scales(arrays["scale_counts"].copy(), arrays["scale_squares"].copy()))


@dataclass(frozen=True)
class OnlineLearner(Shuffling, LinearLearner):
    """A linear learner whose rounds repeat its online step."""

    @abstractmethod
    def _stepper(self, fit: LinearFit, examples: Examples) -> Callable[[NDArray[np.int64]], None]:
        """A function that takes a step for each of the examples that it is given the indexes of."""

    def _train(self, fit: LinearFit, examples: Examples, rounds: int, progress: Progress) -> None:
        take_steps = self._stepper(fit, examples)
        for order in self._orders(len(examples), rounds, progress):
            take_steps(order)

    def _learn(self, fit: LinearFit, examples: Examples) -> None:
        self._stepper(fit, examples)(np.arange(len(examples), dtype=np.int64))
