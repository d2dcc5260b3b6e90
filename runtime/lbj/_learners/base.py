"""What the runtime needs of a learning algorithm.

A `Learner` is an algorithm with its parameters, and never changes. What it has learned for one
classifier is a `Fit`.
"""

from __future__ import annotations

import dataclasses
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from lbj._errors import TrainingError, brief
from lbj._features.examples import Examples, Task

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._features.lexicon import Lexicon
    from lbj._features.sink import Sink

Arrays: TypeAlias = "Mapping[str, NDArray[Any]]"
# Told what share of the training is done.
Progress: TypeAlias = Callable[[float], None]

# Kernels hold the interpreter lock, so they run in pieces that leave room for Ctrl-C and other threads.
_STEPS_AT_A_TIME = 16_384


class Fit(ABC):
    """The trained state of one classifier. Labels are known to it by their indexes."""

    @abstractmethod
    def train(self, examples: Examples, rounds: int, progress: Progress) -> None:
        """Go on training, on a whole set of examples."""

    @abstractmethod
    def learn(self, examples: Examples) -> None:
        """Take one online step for each example, in order."""

    @abstractmethod
    def scorer(self) -> Callable[[Lexicon, Sink], list[float]]:
        """A function that gives each label's score, or the number, for what a sink holds, and empties it."""

    @abstractmethod
    def chooser(self) -> Callable[[Lexicon, Sink], int]:
        """A function like the scorer that gives the first of the best labels."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that `Learner._restore` needs."""


class Learner(ABC):
    """A learning algorithm, for the `with` clause."""

    _tasks: ClassVar[frozenset[Task]]
    _most_labels: ClassVar[int | None] = None

    @abstractmethod
    def _start(self, label_count: int) -> Fit: ...

    @abstractmethod
    def _restore(self, label_count: int, arrays: Arrays) -> Fit: ...


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shuffling(Learner):
    """A learner that visits the examples one at a time, in a new order each round."""

    shuffle: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        check_flag(self, "shuffle")
        if not isinstance(self.seed, numbers.Integral) or not 0 <= self.seed < 2**32:
            raise _bad_parameter(self, "seed", "a whole number from 0 to 4294967295")

    def _orders(self, count: int, rounds: int, progress: Progress) -> Iterator[NDArray[np.int64]]:
        """All the steps of training, in pieces."""
        # Unlike Generator, RandomState promises the same stream in every NumPy version.
        random = np.random.RandomState(self.seed)
        order = np.arange(count, dtype=np.int64)
        for finished in range(rounds):
            if self.shuffle:
                random.shuffle(order)
            for start in range(0, count, _STEPS_AT_A_TIME):
                piece = order[start : start + _STEPS_AT_A_TIME]
                yield piece
                progress((finished + (start + len(piece)) / count) / rounds)


def check_number(learner: Learner, name: str, *, above: float = -math.inf, least: float = -math.inf) -> None:
    value = getattr(learner, name)
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not abs(float(value)) < 1e38:
        raise _bad_parameter(learner, name, "a finite number")
    if value <= above:
        raise _bad_parameter(learner, name, f"more than {above:g}")
    if value < least:
        raise _bad_parameter(learner, name, f"{least:g} or more")


def check_flag(learner: Learner, name: str) -> None:
    if not isinstance(getattr(learner, name), bool):
        raise _bad_parameter(learner, name, "True or False")


def _bad_parameter(learner: Learner, name: str, wanted: str) -> TrainingError:
    value = brief(getattr(learner, name))
    return TrainingError(f"{type(learner).__name__}'s {name} must be {wanted}, not {value}.")
