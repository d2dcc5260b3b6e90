"""Functions from a classifier's scores to the scores that inference adds up."""

from __future__ import annotations

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lbj._errors import LbjError, brief

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# For a handful of scores, plain floats are several times faster than arrays.
OnLists: TypeAlias = Callable[[list[float]], list[float]]


class Normalizer(ABC):
    def __call__(self, scores: ArrayLike) -> NDArray[np.float64]:
        return np.array(self._apply(np.asarray(scores, np.float64).tolist()))

    @abstractmethod
    def _apply(self, scores: list[float]) -> list[float]: ...

    def _logarithms(self, scores: list[float]) -> list[float]:
        return _logarithms(self._apply(scores))


def _logarithms(scores: list[float]) -> list[float]:
    return [math.log(score) if score > 0 else -math.inf if score in (0, -math.inf) else math.nan for score in scores]


@dataclass(frozen=True)
class Softmax(Normalizer):
    """Probabilities in proportion to the exponentials of the scores."""

    def _apply(self, scores: list[float]) -> list[float]:
        return [math.exp(score) for score in self._logarithms(scores)]

    def _logarithms(self, scores: list[float]) -> list[float]:
        # Taken directly, these stay finite where the probabilities would round to zero.
        top, exp = max(scores), math.exp
        total = math.log(sum([exp(score - top) for score in scores]))
        return [score - top - total for score in scores]


@dataclass(frozen=True)
class Sigmoid(Normalizer):
    """`1 / (1 + exp(-score))`, for each score."""

    def _apply(self, scores: list[float]) -> list[float]:
        return [math.exp(score) for score in self._logarithms(scores)]

    def _logarithms(self, scores: list[float]) -> list[float]:
        return [min(score, 0) - math.log1p(math.exp(-abs(score))) for score in scores]


@dataclass(frozen=True)
class Log(Normalizer):
    """The logarithms of the scores, or of what `inner` makes of them. Zero makes a label impossible."""

    inner: Callable[[Any], Any] | None = None

    def _apply(self, scores: list[float]) -> list[float]:
        inner = _instance(self.inner)
        if isinstance(inner, Normalizer):
            return inner._logarithms(scores)
        return _logarithms(scores if inner is None else on_lists(inner)(scores))


@dataclass(frozen=True)
class Scale(Normalizer):
    """`factor` times the scores, or times what `inner` makes of them."""

    factor: float
    inner: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.factor, numbers.Real) or not math.isfinite(self.factor):
            raise LbjError(f"Scale's factor must be a finite number, not {brief(self.factor)}.")

    @cached_property
    def _inner(self) -> OnLists:
        return on_lists(self.inner)

    def _apply(self, scores: list[float]) -> list[float]:
        scores = scores if self.inner is None else self._inner(scores)
        return [score if score == -math.inf else self.factor * score for score in scores]


def _instance(normalizer: Any) -> Any:
    return normalizer() if normalizer is Softmax or normalizer is Sigmoid or normalizer is Log else normalizer


def on_lists(normalizer: Any) -> OnLists:
    """What a `normalizedby` clause gave, as a function on lists."""
    normalizer = _instance(normalizer)
    if isinstance(normalizer, Normalizer):
        return normalizer._apply
    if not callable(normalizer):
        raise LbjError(f"{brief(normalizer)} is not a normalizer, such as Softmax(), or a function of an array.")
    return partial(_through_array, normalizer)


def _through_array(normalizer: Callable[[Any], Any], scores: list[float]) -> list[float]:
    result = np.asarray(normalizer(np.array(scores)), np.float64)
    if result.shape != (len(scores),):
        raise LbjError(f"A normalizer was given {len(scores)} scores, and returned the shape {result.shape}.")
    normalized: list[float] = result.tolist()
    return normalized
