"""What the runtime needs of a learning algorithm.

An `Algorithm` is one with its parameters, and never changes. What it has learned for one classifier is a `Fit`.
"""

from __future__ import annotations

import dataclasses
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from lbj._errors import TrainingError
from lbj._features import scratch
from lbj._features.examples import Examples, Rows, Task, Vocabulary
from lbj._features.extractor import Extractor
from lbj._features.lexicon import Lexicon
from lbj._parameters import Parameters, bad_parameter, check_flag
from lbj._storage.file import Arrays

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._features.labels import Labels
    from lbj._features.values import Value
    from lbj._learners.linear.weights import Weights

# Labels, and a score for each, where minus infinity means impossible.
Row: TypeAlias = "tuple[Labels, list[float]]"


class Progress(Protocol):
    """Told what share of the training is done."""

    def __call__(self, share: float, remark: str = "", /) -> None:
        """`remark` says why the work is slow."""


def ignore_progress(share: float, remark: str = "", /) -> None:
    pass


def part_of(progress: Progress, done: int, total: int) -> Progress:
    """For the next of so many equal parts of the work."""
    return lambda share, remark="": progress((done + share) / total, remark)


@contextmanager
def reporting_divergence(learner: object) -> Iterator[None]:
    """Words the FloatingPointError that a kernel raises."""
    try:
        yield
    except FloatingPointError:
        advice = ", or lower learning_rate" if hasattr(learner, "learning_rate") else ""
        raise TrainingError(
            f"{type(learner).__name__} diverged: its scores grew past what a float holds. "
            f"Scale the real features down{advice}."
        ) from None


class Fit(ABC):
    """The trained state of one classifier. Labels are known to it by their indexes."""

    # How many objects it prefers to score at a time, if more than one.
    batch_size: ClassVar[int | None] = None
    # Whether it has one vector of weights for each label.
    has_weights: ClassVar[bool] = False

    def __init__(self, learner: Algorithm) -> None:
        self.learner = learner

    @abstractmethod
    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Fit]:
        """What this would be after each of these ascending numbers of rounds. It is left as it is."""

    @abstractmethod
    def learn(self, examples: Examples) -> Fit:
        """Take one online step for each example, in order. The result replaces this one, unless the step fails."""

    @abstractmethod
    def score_rows(self, rows: Rows) -> NDArray[np.floating[Any]]:
        """A matrix of each row's score for each label, or of its number."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that `Algorithm.restored_fit` needs."""

    def predictor(self, lexicon: Lexicon, labels: Labels) -> Predictor:
        return Predictor(self, lexicon, labels)

    def shown(self) -> object:
        """What `.learner` gives."""
        return self.learner

    @property
    def kind(self) -> type[Algorithm]:
        return type(self.learner)


class Predictor:
    """Answers for objects, from a fit. It keeps the labels that it was made with, though learning adds more."""

    # Whether it may predict labels that are on no list.
    is_open = False
    # The weights whose sums are its scores, if that is all there is to them.
    weights: Weights | None = None

    def __init__(self, fit: Fit, lexicon: Lexicon, labels: Labels) -> None:
        self._fit, self._lexicon, self.labels = fit, lexicon, labels
        self.batch_size = fit.batch_size

    def rows(self, extractor: Extractor, items: Sequence[Any]) -> list[Row]:
        rows = extractor.rows(items, self._lexicon, self._fit.learner.reads_firsts)
        return [(self.labels, scores) for scores in self._fit.score_rows(rows).tolist()]

    def row(self, extractor: Extractor, item: object) -> Row:
        return self.rows(extractor, [item])[0]

    def best(self, extractor: Extractor, item: object) -> Value:
        """The first of the best labels."""
        labels, scores = self.row(extractor, item)
        return labels.values[scores.index(max(scores))]

    def columns(self) -> Columns | None:
        """None unless it has a vector of weights for each of the things that it scores."""
        return None


class Columns(NamedTuple):
    weights: Any
    # What the columns stand for, in groups that compete: values, each under the name of what it is a value of, if any.
    groups: list[tuple[str | None, Sequence[Value | None]]]


class Algorithm(Parameters, ABC):
    """What a `with` clause gives."""

    tasks: ClassVar[frozenset[Task]]
    most_labels: ClassVar[int | None] = None
    takes_rounds: ClassVar[bool] = True
    # Whether further training starts from what it has learned.
    goes_on: ClassVar[bool] = True
    reads_firsts: ClassVar[bool] = False
    # Whether it predicts labels that its examples need not have.
    adds_labels: ClassVar[bool] = False
    # Whether its parameters are plain data, so that a model file holds all of them.
    is_plain: ClassVar[bool] = True
    # Whether it learns the shares of the labels among like examples, and not only the commonest.
    fits_probabilities: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if {"learn", "scores"} & vars(cls).keys():
            raise TrainingError(f"{cls.__name__} would not use its own methods. Have it subclass lbj.Learner.")

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def takes_weights(self) -> bool:
        return True

    @classmethod
    def restored_alone(cls, make: Callable[[], Algorithm], vocabulary: Vocabulary, arrays: Arrays) -> Fit | None:
        """For a learner that can predict without evaluating its `with` clause, which `make` does."""
        return None

    @classmethod
    def members(cls, classifier: Any) -> object:
        """An object whose public attributes become those of the classifiers that it trains."""
        return None

    def check_available(self) -> None:
        """Raise TrainingError if training needs a library that is not installed."""

    @abstractmethod
    def new_fit(self, vocabulary: Vocabulary) -> Fit: ...

    @abstractmethod
    def restored_fit(self, vocabulary: Vocabulary, arrays: Arrays) -> Fit: ...


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shuffling(Parameters):
    """Visits the examples one at a time, in a new order each round."""

    shuffle: bool = True
    seed: int = 0

    # Kernels hold the interpreter lock, so they run in pieces that leave room for Ctrl-C and other threads.
    _steps_at_a_time = 16_384

    def __post_init__(self) -> None:
        check_flag(self, "shuffle")
        if not isinstance(self.seed, numbers.Integral) or not 0 <= self.seed < 2**32:
            raise bad_parameter(self, "seed", "a whole number from 0 to 4294967295")

    def run_rounds(
        self,
        take_steps: Callable[[NDArray[np.int64]], object],
        count: int,
        rounds: Sequence[int],
        progress: Progress,
        weights: NDArray[np.float64] | None = None,
    ) -> Iterator[bool]:
        """Pauses after each of these numbers of rounds, and says whether it was the last.

        A round visits each example as often as its weight is to the mean, and carries the fraction to the next.
        """
        # Unlike Generator, RandomState promises the same stream in every NumPy version.
        random = np.random.RandomState(self.seed)
        order = scratch.counting(count)
        shares = weights / weights.mean() if weights is not None and weights.any() else weights
        owed = None if shares is None else random.random_sample(count)
        for finished in range(rounds[-1]):
            if owed is not None and shares is not None:
                visits, owed = np.divmod(owed + shares, 1)
                order = np.arange(count, dtype=np.int64).repeat(visits.astype(np.int64))
            if self.shuffle:
                random.shuffle(order)
            for start in range(0, len(order), self._steps_at_a_time):
                piece = order[start : start + self._steps_at_a_time]
                take_steps(piece)
                progress((finished + (start + len(piece)) / len(order)) / rounds[-1])
            if finished + 1 in rounds:
                yield finished + 1 == rounds[-1]
