"""What formulas do with plain Python values."""

import contextlib
import math
import numbers
import operator
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from lbj._errors import ConstraintError, FeatureError, brief
from lbj._features.values import as_discrete, text_of

_INTEGER = re.compile(r"[-+]?[0-9]{1,300}")


def truth(value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        advice = "If this line is plain Python, drop its `;`." if value is None else "Compare it, or use bool()."
        raise ConstraintError(f"A constant in a formula must be a bool, not {brief(value)}. {advice}")
    return bool(value)


def is_listing(value: object) -> bool:
    """Whether `value`, on the right of `::`, means "is one of"."""
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def label_text(value: object) -> str | None:
    """The text of a value that a variable is compared with."""
    if is_listing(value):
        raise ConstraintError(
            f"{brief(value)} is not one label. For any of several, write `exists (x in labels) ... has x`."
        )
    label = as_discrete("A formula", value)
    return None if label is None else text_of(label)


def constants_equal(left: object, right: Any) -> bool:
    return any(_same(left, each) for each in right) if is_listing(right) else _same(left, right)


def _same(left: object, right: object) -> bool:
    try:
        return label_text(left) == label_text(right)
    except (ConstraintError, FeatureError):
        return bool(left == right)


def constant_has(labels: Any, label: object) -> bool:
    if not is_listing(labels):
        raise ConstraintError(f"`has` needs a multi-label classifier or a collection, not {brief(labels)}.")
    return constants_equal(label, list(labels))


def count(value: Any, most: int) -> int:
    """A quantifier's count, brought near the range in which it matters."""
    try:
        return max(-1, min(operator.index(value), most + 1))
    except TypeError:
        raise ConstraintError(f"A quantifier counts to a whole number, not to {brief(value)}.") from None


def number(value: Any) -> float:
    if isinstance(value, numbers.Number | np.bool_) and not isinstance(value, complex | np.complexfloating):
        with contextlib.suppress(OverflowError, ValueError):
            if math.isfinite(found := _as_printed(value)):
                return found
    advice = " Convert it with float()." if isinstance(value, str) or hasattr(value, "detach") else ""
    raise ConstraintError(f"Arithmetic in a rule takes finite numbers, not {brief(value)}.{advice}")


def numbers_of(variable: object, indexes: Mapping[str, int]) -> tuple[float, ...]:
    """The labels of a variable that stands in a sum, from the index of each one's text."""
    if all(_INTEGER.fullmatch(text) for text in indexes):
        return tuple(map(float, sorted(indexes, key=indexes.__getitem__)))
    raise ConstraintError(
        f"{variable!r} is no number: its labels are {brief(list(indexes))}. "
        "Compare it with `::`. In brackets, that counts as 1 or 0."
    )


def weight(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > -math.inf:
        raise ConstraintError(f"A penalty must be a finite number, or infinity for a hard rule, not {brief(value)}.")
    return _as_printed(value)


def _as_printed(value: Any) -> float:
    """A float32's 0.1 is a double's 0.10000000149, which would pass a budget that it meets on paper."""
    return float(str(value) if isinstance(value, np.float32 | np.float16) else value)
