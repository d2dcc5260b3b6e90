"""What the clauses of `learn` come to, and the `{{ }}` sets in them.

A set is a call that returns one of its values: the one that the current point of the grid picks. Walking the grid
evaluates the clauses again for each point, so a set inside another's alternative counts only where that is picked.
"""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from lbj._errors import TrainingError, brief

# For each set that was reached, by its name, the index of its value.
Point: TypeAlias = Mapping[str, int]
Result = TypeVar("Result")

_MOST_POINTS = 10_000


@dataclass
class _Walk:
    point: Point
    sizes: dict[str, int] = field(default_factory=dict)


_walk: ContextVar[_Walk | None] = ContextVar("walk", default=None)


@contextmanager
def at(point: Point) -> Iterator[dict[str, int]]:
    """Gives the sizes of the sets that are reached. Those that the point leaves out take their first value."""
    token = _walk.set(walk := _Walk(point))
    try:
        yield walk.sizes
    finally:
        _walk.reset(token)


@dataclass(frozen=True)
class Nested:
    """An alternative that holds sets of its own, and so is evaluated only if it is picked."""

    evaluate: Callable[[], Any]


def one_of(name: str, values: Sequence[Any]) -> Any:
    """`{{a, b, c}}`."""
    if not values:
        raise TrainingError("This set has no values.")
    walk = _walk.get() or _Walk({})
    walk.sizes[name] = len(values)
    value = values[min(walk.point.get(name, 0), len(values) - 1)]
    return value.evaluate() if isinstance(value, Nested) else value


def one_in(name: str, start: Any, end: Any, step: Any = 1) -> Any:
    """`{{start -> end : step}}`."""
    return one_of(name, steps(start, end, step))


def steps(start: Any, end: Any, step: Any = 1) -> list[Any]:
    """Counted in decimals, so that the end is reached exactly."""
    from decimal import Decimal

    given = start, end, step
    if not all(isinstance(each, numbers.Real) and not isinstance(each, bool) and abs(each) < 1e38 for each in given):  # type: ignore[operator]
        raise TrainingError(f"A range takes finite numbers, not {brief(given)}.")
    first, last, stride = (Decimal(str(float(each))) for each in given)
    if not stride or (last - first) / stride < 0:
        raise TrainingError(f"The range from {start} to {end} in steps of {step} is empty.")
    count = int((last - first) / stride) + 1
    _check_size(count)
    kind = int if isinstance(start, numbers.Integral) and isinstance(step, numbers.Integral) else float
    return [kind(first + number * stride) for number in range(count)]


def _check_size(count: int) -> None:
    most = int(os.environ.get("LBJ_MAX_POINTS") or _MOST_POINTS)
    if count > most:
        raise TrainingError(
            f"This grid has more than {most:,} points. Use fewer values, "
            "or raise the limit with the environment variable LBJ_MAX_POINTS."
        )


def grid(evaluate: Callable[[], Result]) -> list[tuple[Point, Result]]:
    """Each point, with what `evaluate` gives there. The last set varies fastest."""
    found: list[tuple[Point, Result]] = []
    point: dict[str, int] = {}
    while True:
        with at(point) as sizes:
            result = evaluate()
        point = {name: point.get(name, 0) for name in sizes}
        found.append((dict(point), result))
        _check_size(len(found))
        while point:
            name, index = point.popitem()
            if index + 1 < sizes[name]:
                point[name] = index + 1
                break
        else:
            return found
