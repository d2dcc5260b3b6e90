"""The state and the training loop that linear learners share."""

from __future__ import annotations

import contextlib
import copy
import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np

from lbj._features import matrices
from lbj._features.examples import Examples, Rows, Vocabulary
from lbj._learners.base import Algorithm, Columns, Fit, Predictor, Progress, Row, Shuffling, reporting_divergence
from lbj._learners.linear import kernels
from lbj._learners.linear.checkpoints import Checkpoint
from lbj._learners.linear.weights import Weights
from lbj._storage.checks import checked
from lbj._storage.file import Arrays

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._features.extractor import Extractor
    from lbj._features.labels import Labels
    from lbj._features.lexicon import Lexicon

# Takes a step for each of the examples that it is given the indexes of.
Stepper: TypeAlias = "Callable[[NDArray[np.int64]], None]"

BIAS_ID = -1
# The score of a label that training never met, for the learners that would give it minus infinity.
NEVER = -1e6


class Scales:
    """The mean square of each feature's strengths. Dividing its updates by that cancels its unit."""

    def __init__(self, counts: NDArray[np.float32] | None = None, squares: NDArray[np.float64] | None = None) -> None:
        self.counts = np.zeros(0, np.float32) if counts is None else counts.copy()
        self.squares = np.zeros(0) if squares is None else squares.copy()
        self._rates: NDArray[np.float32] = (1 / np.maximum(self.squares, 1e-30)).astype(np.float32)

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
        matrices.track_scales(examples.features, self.counts, self.squares, self._rates)
        return self._rates

    def checkpoint(self, features: NDArray[np.int32]) -> Callable[[], None]:
        """A function that undoes what has since been counted of these features."""
        arrays, known = vars(self).copy(), features[features < len(self.counts)]
        values = {name: each[known] for name, each in arrays.items()}

        def restore() -> None:
            vars(self).update(arrays)
            for name, each in arrays.items():
                each[known] = values[name]

        return restore


def weight_arrays(weights: Weights, prefix: str = "weight") -> Arrays:
    return dict(zip((f"{prefix}_counts", f"{prefix}_labels", f"{prefix}s"), weights.arrays(), strict=True))


def weights_from(arrays: Arrays, label_count: int, lexicon: Lexicon, prefix: str = "weight") -> Weights:
    if len(arrays[f"{prefix}_counts"]) > len(lexicon) + 1:
        raise ValueError("it has weights for features that it lacks")
    return Weights.from_arrays(label_count, *(arrays[prefix + end] for end in ("_counts", "_labels", "s")))


class LinearFit(Fit):
    learner: LinearLearner
    has_weights = True

    def __init__(self, learner: LinearLearner) -> None:
        super().__init__(learner)
        self.weights, self.scales = Weights(0), Scales()
        # A second number for each weight, for the learners that keep one.
        self.tally = Weights(0)

    def copy(self) -> Self:
        """With the mean weights, and nothing left to average."""
        copied = copy.copy(self)
        copied.weights, copied.tally = self.weights.copy(), self.tally.copy()
        copied.scales = Scales(self.scales.counts, self.scales.squares)
        return copied

    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Self]:
        working = self.copy()
        with reporting_divergence(self.learner):
            working.widen(examples.label_count)
            for fit in self.learner.train_fit(working, examples, rounds, progress):
                if not (fit.weights.is_finite() and fit.tally.is_finite()):
                    raise FloatingPointError
                yield fit

    def learn(self, examples: Examples) -> Self:
        with self.stepping(examples) as stepped:
            return stepped

    @contextlib.contextmanager
    def stepping(self, examples: Examples) -> Iterator[Self]:
        """Take the step, in place since a copy would cost too much, and undo it if it or the block fails."""
        working, features = copy.copy(self), examples.features.ids
        # Threads that hold the old model keep its labels, and so its weights must.
        working.widen(examples.label_count)
        checkpoints = [Checkpoint(working.weights, features), Checkpoint(working.tally, features)]
        restore_scales = working.scales.checkpoint(features)
        try:
            with reporting_divergence(self.learner):
                self.learner.step_fit(working, examples)
                if not all(each.is_finite() for each in checkpoints):
                    raise FloatingPointError
            yield working
        except BaseException:
            for each in checkpoints:
                each.restore()
            restore_scales()
            raise

    def widen(self, label_count: int) -> None:
        known = self.weights.label_count
        if label_count > known:
            self.weights, self.tally = self.weights.widened(label_count), self.tally.widened(label_count)
        for label in range(known, label_count):
            self.weights.set(BIAS_ID, label, self.learner.initial_bias(label))

    def score_rows(self, rows: Rows) -> NDArray[np.float32]:
        return kernels.score_rows(self.weights, rows)

    def predictor(self, lexicon: Lexicon, labels: Labels) -> Predictor:
        return _LinearPredictor(self, lexicon, labels)

    def arrays(self) -> Arrays:
        tally = weight_arrays(self.tally, "tallied") if self.learner.keeps_tally else {}
        scales: Arrays = {"scale_counts": self.scales.counts, "scale_squares": self.scales.squares}
        return {**weight_arrays(self.weights), **tally, **scales}

    def restore(self, vocabulary: Vocabulary, arrays: Arrays) -> Self:
        labels, lexicon = vocabulary.outputs, vocabulary.lexicon
        self.weights = weights_from(arrays, labels, lexicon)
        self.tally = weights_from(arrays, labels, lexicon, "tallied") if self.learner.keeps_tally else Weights(labels)
        counts = checked(arrays, "scale_counts", np.float32, None, least=0)
        self.scales = Scales(counts, checked(arrays, "scale_squares", np.float64, len(counts), least=0))
        return self


class _LinearPredictor(Predictor):
    """One object at a time is fastest, since its features never leave the cache."""

    def __init__(self, fit: LinearFit, lexicon: Lexicon, labels: Labels) -> None:
        super().__init__(fit, lexicon, labels)
        self._weights = self.weights = fit.weights
        vars(self)["best"] = functools.partial(fit.weights.best, lexicon, labels.values)

    def row(self, extractor: Extractor, item: object) -> Row:
        return self.labels, self._weights.scores(self._lexicon, extractor.sensed(item, self._lexicon))

    def columns(self) -> Columns:
        return Columns(self._weights, [(None, self.labels.values)])


class LinearLearner(Algorithm):
    """A learner whose scores are `w.x + b`, with a `w` and a `b` for each label."""

    keeps_tally: ClassVar[bool] = False
    _fit_class: ClassVar[type[LinearFit]] = LinearFit

    @abstractmethod
    def train_fit(self, fit: Any, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Any]:
        """Train `fit`, and give it, or a copy, for each number of rounds."""

    @abstractmethod
    def step_fit(self, fit: Any, examples: Examples) -> None: ...

    def initial_bias(self, label: int) -> float:
        return 0

    def new_fit(self, vocabulary: Vocabulary) -> LinearFit:
        fit = self._fit_class(self)
        fit.widen(vocabulary.outputs)
        return fit

    def restored_fit(self, vocabulary: Vocabulary, arrays: Arrays) -> LinearFit:
        return self._fit_class(self).restore(vocabulary, arrays)


class BatchLearner(LinearLearner):
    """A linear learner that takes all the examples at once."""

    takes_rounds = False

    @abstractmethod
    def _solve(self, fit: Any, examples: Examples) -> None: ...

    def train_fit(self, fit: Any, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Any]:
        self._solve(fit, examples)
        progress(1)
        yield from [fit] * len(rounds)


@dataclass(frozen=True)
class OnlineLearner(Shuffling, LinearLearner):
    """A linear learner whose rounds repeat its online step."""

    @abstractmethod
    def _stepper(self, fit: LinearFit, examples: Examples) -> Stepper: ...

    def train_fit(
        self, fit: LinearFit, examples: Examples, rounds: Sequence[int], progress: Progress
    ) -> Iterator[LinearFit]:
        for is_last in self.run_rounds(self._stepper(fit, examples), len(examples), rounds, progress, examples.weights):
            if is_last:
                fit.weights.settle()
            yield fit if is_last else fit.copy()

    def step_fit(self, fit: LinearFit, examples: Examples) -> None:
        self._stepper(fit, examples)(np.arange(len(examples), dtype=np.int64))
