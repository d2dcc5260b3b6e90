"""What the runtime needs of a learning algorithm.

An `Algorithm` is one with its parameters, and never changes. What it has learned for one classifier is a `Fit`.
"""

from __future__ import annotations

import dataclasses
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from lbj._errors import TrainingError
from lbj._features.examples import Examples, Rows, Task, Vocabulary
from lbj._features.lexicon import Lexicon, RowBuffer
from lbj._features.sink import Sink
from lbj._parameters import Parameters, bad_parameter, check_flag

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._features.labels import Labels
    from lbj._features.values import Value

Arrays: TypeAlias = "Mapping[str, NDArray[Any]]"
# Told what share of the training is done.
Progress: TypeAlias = Callable[[float], None]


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

    def own_labels(self) -> Labels | None:
        """For a learner that predicts labels which its examples need not have. It then gives rows and labels itself."""
        return None

    @property
    def is_open(self) -> bool:
        """Whether it may predict labels that are on no list."""
        return False

    def keep_to_labels(self) -> None:
        """Make up no others, since the values are declared."""
        raise NotImplementedError

    def row(self, lexicon: Lexicon, sink: Sink) -> tuple[Labels, list[float]]:
        raise NotImplementedError

    def predict(self, lexicon: Lexicon, sink: Sink) -> Value:
        raise NotImplementedError

    def shown(self) -> Algorithm:
        """What `.learner` gives."""
        return self.learner

    def scorer(self) -> Callable[[Lexicon, Sink], list[float]]:
        """A function that gives one row of scores for what a sink holds, and empties it."""

        def score(lexicon: Lexicon, sink: Sink) -> list[float]:
            rows = RowBuffer(lexicon, grows=False, keeps_firsts=self.learner.reads_firsts)
            rows.append(sink)
            scores: list[float] = self.score_rows(Rows(*rows.arrays()))[0].tolist()
            return scores

        return score

    def chooser(self) -> Callable[[Lexicon, Sink], int]:
        """A function like the scorer that gives the first of the best labels."""
        score = self.scorer()
        return lambda lexicon, sink: (scores := score(lexicon, sink)).index(max(scores))


class Algorithm(Parameters, ABC):
    """What a `with` clause gives."""

    tasks: ClassVar[frozenset[Task]]
    most_labels: ClassVar[int | None] = None
    takes_rounds: ClassVar[bool] = True
    reads_firsts: ClassVar[bool] = False
    adds_labels: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if {"learn", "scores"} & vars(cls).keys() and not hasattr(cls, "restore"):
            raise TrainingError(f"{cls.__name__} would not use its own methods. Have it subclass lbj.Learner.")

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
        self, take_steps: Callable[[NDArray[np.int64]], object], count: int, rounds: Sequence[int], progress: Progress
    ) -> Iterator[bool]:
        """Pauses after each of these numbers of rounds, and says whether it was the last."""
        # Unlike Generator, RandomState promises the same stream in every NumPy version.
        random = np.random.RandomState(self.seed)
        order = np.arange(count, dtype=np.int64)
        for finished in range(rounds[-1]):
            if self.shuffle:
                random.shuffle(order)
            for start in range(0, count, self._steps_at_a_time):
                piece = order[start : start + self._steps_at_a_time]
                take_steps(piece)
                progress((finished + (start + len(piece)) / count) / rounds[-1])
            if finished + 1 in rounds:
                yield finished + 1 == rounds[-1]
