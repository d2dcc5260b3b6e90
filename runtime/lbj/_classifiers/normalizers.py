"""Functions from a classifier's scores to the scores that inference adds up."""

from __future__ import annotations

import math
import numbers
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lbj._errors import LbjError, brief
from lbj._locks import cached_property
from lbj._parameters import Parameters

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# For a handful of scores, plain floats are several times faster than arrays.
OnLists: TypeAlias = Callable[[list[float]], list[float]]


class Normalizer(Parameters, ABC):
    def __call__(self, scores: ArrayLike) -> NDArray[np.float64]:
        return np.array(self._apply(np.asarray(scores, np.float64).tolist()))

    @abstractmethod
    def _apply(self, scores: list[float]) -> list[float]: ...

    def _logarithms(self, scores: list[float]) -> list[float]:
        return _logarithms(self._apply(scores))


def _logarithms(scores: list[float]) -> list[float]:
    return [math.log(score) if score > 0 else -math.inf if score in (0, -math.inf) else math.nan for score in scores]


class _Wrapping(Normalizer):
    inner: Callable[[Any], Any] | None

    @cached_property
    def _inner(self) -> OnLists:
        return list if self.inner is None else on_lists(self.inner)


@dataclass(frozen=True)
class Softmax(_Wrapping):
    """Probabilities in proportion to the exponentials of the scores, or of what `inner` makes of them."""

    inner: Callable[[Any], Any] | None = None

    def _apply(self, scores: list[float]) -> list[float]:
        return [math.exp(score) for score in self._logarithms(scores)]

    def _logarithms(self, scores: list[float]) -> list[float]:
        # Taken directly, these stay finite where the probabilities would round to zero.
        scores = scores if self.inner is None else self._inner(scores)
        top, exp = max(scores), math.exp
        total = math.log(sum([exp(score - top) for score in scores]))
        return [score - top - total for score in scores]


@dataclass(frozen=True)
class Sigmoid(_Wrapping):
    """`1 / (1 + exp(-score))`, for each score, or for what `inner` makes of it."""

    inner: Callable[[Any], Any] | None = None

    def _apply(self, scores: list[float]) -> list[float]:
        return [math.exp(score) for score in self._logarithms(scores)]

    def _logarithms(self, scores: list[float]) -> list[float]:
        return [min(score, 0) - math.log1p(math.exp(-abs(score))) for score in self._inner(scores)]


@dataclass(frozen=True)
class Log(_Wrapping):
    """The logarithms of the scores, or of what `inner` makes of them. Zero makes a label impossible."""

    inner: Callable[[Any], Any] | None = None

    def _apply(self, scores: list[float]) -> list[float]:
        inner = _instance(self.inner)
        return inner._logarithms(scores) if isinstance(inner, Normalizer) else _logarithms(self._inner(scores))  # noqa: SLF001


@dataclass(frozen=True)
class Scale(_Wrapping):
    """`factor` times the scores, or times what `inner` makes of them."""

    factor: float
    inner: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not _is_finite(self.factor):
            raise LbjError(f"Scale's factor must be a finite number, not {brief(self.factor)}.")

    def _apply(self, scores: list[float]) -> list[float]:
        factor, impossible = self.factor, -math.inf
        return [score if score == impossible else factor * score for score in self._inner(scores)]


@dataclass(frozen=True)
class Shift(_Wrapping):
    """The scores, or what `inner` makes of them, plus an amount for each label, in `.labels` order."""

    amounts: Any
    inner: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.amounts, np.ndarray):
            object.__setattr__(self, "amounts", self.amounts.tolist())
        if not isinstance(self.amounts, list | tuple) or not all(map(_is_finite, self.amounts)):
            raise LbjError(f"Shift takes a list with a finite number for each label, not {brief(self.amounts)}.")

    def _apply(self, scores: list[float]) -> list[float]:
        if len(scores) != len(self.amounts):
            raise LbjError(f"Shift has {len(self.amounts)} amounts, for {len(scores)} labels.")
        return [*map(operator.add, self._inner(scores), self.amounts)]


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def layers_of(normalizer: object) -> Iterator[object]:
    """A normalizer and those that it wraps, outermost first."""
    while normalizer is not None:
        yield normalizer
        normalizer = normalizer.inner if isinstance(normalizer, _Wrapping) else None


def affine(normalizer: object, count: int) -> tuple[float, list[float]] | None:
    """What it multiplies `count` scores by, and then adds to each, if that is all it does."""
    scale, shifts = 1.0, [0.0] * count
    for layer in layers_of(normalizer):
        if isinstance(layer, Scale):
            scale *= layer.factor
        elif isinstance(layer, Shift) and len(layer.amounts) == count:
            shifts = [shift + scale * amount for shift, amount in zip(shifts, layer.amounts, strict=True)]
        else:
            return None
    return scale, shifts


def slope_of(normalizer: object) -> float | None:
    """What it multiplies the differences between scores by, if that is all that it does to the odds of the labels."""
    layers, slope = [*map(_instance, layers_of(normalizer))], 1.0
    while layers:
        layer = layers.pop(0)
        if isinstance(layer, Log) and layers and isinstance(layers[0], Softmax):
            del layers[0]
        elif isinstance(layer, Scale) and layer.factor > 0:
            slope *= layer.factor
        elif not isinstance(layer, Shift):
            return None
    return slope


def _instance(normalizer: Any) -> Any:
    return normalizer() if normalizer is Softmax or normalizer is Sigmoid or normalizer is Log else normalizer


def on_lists(normalizer: Any) -> OnLists:
    """What a `normalizedby` clause gave, as a function on lists."""
    normalizer = _instance(normalizer)
    if isinstance(normalizer, Normalizer):
        return normalizer._apply  # noqa: SLF001
    if not callable(normalizer):
        raise LbjError(f"{brief(normalizer)} is not a normalizer, such as Softmax(), or a function of an array.")
    return partial(_through_array, normalizer)


def _through_array(normalizer: Callable[[Any], Any], scores: list[float]) -> list[float]:
    result = np.asarray(normalizer(np.array(scores)), np.float64)
    if result.shape != (len(scores),):
        raise LbjError(f"A normalizer was given {len(scores)} scores, and returned the shape {result.shape}.")
    normalized: list[float] = result.tolist()
    return normalized
