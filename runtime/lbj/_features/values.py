"""What counts as a discrete or a real value."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from lbj._errors import FeatureError, brief
from lbj._whole_numbers import LARGEST_EXACT

Value: TypeAlias = str | int | bool

# Strengths and weights are stored in single precision.
LARGEST = float(np.finfo(np.float32).max)


_FOR_ARRAYS = "For an array of numbers, declare a vector: `vector Name(Type x) <- { return array }`."


def _is_array(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(is_float, value))
    return bool(getattr(value, "ndim", 0)) and getattr(getattr(value, "dtype", None), "kind", "f") in "fiu"


def as_discrete(owner: str, value: object) -> Value | None:
    """`value` as a plain `str`, `int` or `bool`, or an error that blames the classifier `owner`."""
    if type(value) is str or value is None:
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    # JSON and pandas turn 900 into 900.0.
    if isinstance(value, float) and value.is_integer() and abs(value) <= LARGEST_EXACT:
        return int(value)
    if (isinstance(value, float) and value != value) or type(value).__name__ in ("NAType", "NaTType"):
        advice = "For a missing value give None, which means unlabelled, or leaves a feature out."
    elif _is_array(value):
        advice = _FOR_ARRAYS
    elif isinstance(value, float):
        advice = (
            "Give a number a name in a real% or mixed% classifier, or round it to an int. "
            "For another classifier's features, write `sense Other(x)`."
        )
    elif isinstance(value, Mapping):
        advice = (
            "Only a classifier that its own spec names as a labeler may return probabilities. "
            "For features, use senseall, in a classifier declared with %."
        )
    elif isinstance(value, tuple):
        advice = "Join the parts into one string, or conjoin two classifiers with &&."
    elif isinstance(value, Iterable) and not isinstance(value, bytes):
        advice = "Use senseall, in a classifier declared with %, to sense each item; or return one value."
    elif callable(value):
        advice = "Call it."
    else:
        advice = "Convert it with str()."
    raise FeatureError(
        f"{owner} produced the {type(value).__name__} {brief(value)}, "
        f"but a discrete value or a name is a str, an int or a bool. {advice}"
    )


def as_real(owner: str, value: Any) -> float | None:
    """`value` as a finite `float`, or an error that blames the classifier `owner`."""
    if value is None:
        return None
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        number = float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        if _is_array(value):
            raise FeatureError(f"{owner} produced {brief(value)} for one real value. {_FOR_ARRAYS}") from None
        raise FeatureError(
            f"{owner} produced the {type(value).__name__} {brief(value)}, but a real value is a number. "
            "Convert digits with float() or row.number(column). "
            "Words need a discrete or mixed% classifier; an inline one is written (discrete) { ... }."
        ) from None
    if not abs(number) <= LARGEST:
        raise FeatureError(
            f"{owner} produced {number}, but a real value is finite and within {LARGEST:.1e} of zero. "
            "None leaves the feature out."
        )
    return number


def is_float(value: object) -> bool:
    """Whether `value` makes its name real, when a `mixed%` classifier senses it in training."""
    return isinstance(value, float | np.floating)


def text_of(value: Value) -> str:
    """The text by which discrete values are compared."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


def sort_key(value: Value) -> tuple[bool, Value]:
    """Sorts numbers by size, ahead of text."""
    return isinstance(value, str), value


def as_numbers(given: Any, dtype: type[Any]) -> np.ndarray[Any, Any] | None:
    """A copy of an array, a tensor or a list of numbers; or None. A tensor may be on any device, and of any type."""
    if hasattr(given, "detach"):
        given = given.detach().cpu().double()
    try:
        found = np.asarray(given)
    except (TypeError, ValueError):
        return None
    if found.dtype == dtype:
        return found.copy()
    with np.errstate(over="ignore"):
        return found.astype(dtype, order="C") if found.dtype.kind in "biuf" else None
