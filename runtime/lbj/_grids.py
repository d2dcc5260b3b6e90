"""What the clauses of `learn` come to, and the `{{ }}` sets in them.

A set is a call that returns one of its values: the one that the current point of the grid picks. Walking the grid
evaluates the clauses again for each point, so a set inside another's alternative counts only where that is picked.
"""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from lbj._errors import TrainingError, brief
from lbj._limits import POINTS
from lbj._parameters import spelled
from lbj._records import record

# For each set that was reached, by its name: the index of its value, and how that is spelled.
Point: TypeAlias = Mapping[str, tuple[int, str]]
Result = TypeVar("Result")


@dataclass
class Walk:
    point: Point
    # For each set that has been reached: its size, its place in the point, and its value.
    sizes: dict[str, int] = field(default_factory=dict)
    reached: dict[str, tuple[int, str]] = field(default_factory=dict)
    values: list[Any] = field(default_factory=list)
    # The sets whose value holds sets of its own.
    branching: set[str] = field(default_factory=set)

    @property
    def fewest_points(self) -> int:
        """A lower bound on the size of the grid, which refuses a large product at its first point."""
        return math.prod(size for name, size in self.sizes.items() if name not in self.branching)


_walk: ContextVar[Walk | None] = ContextVar("walk", default=None)


@contextmanager
def at(point: Point) -> Iterator[Walk]:
    """Sets that the point leaves out take their first value."""
    token = _walk.set(walk := Walk(point))
    try:
        yield walk
    finally:
        _walk.reset(token)


@record
class Nested:
    """An alternative that holds sets of its own, and so is evaluated only if it is picked."""

    evaluate: Callable[[], Any]


def one_of(name: str, values: Sequence[Any]) -> Any:
    """`{{a, b, c}}`."""
    if not values:
        raise TrainingError("This set has no values.")
    walk = current()
    index, text = walk.point.get(name, (0, ""))
    if text and (index >= len(values) or _text(values[index]) != text):
        # A stored point, and the set has been edited since.
        index = next((place for place, each in enumerate(values) if _text(each) == text), -1)
        if index < 0:
            raise TrainingError(f"It was tuned to {text}, which is no longer in the set.")
    value = values[index]
    walk.sizes[name], walk.reached[name] = len(values), (index, _text(value))
    walk.values.append(value)
    if not isinstance(value, Nested):
        return value
    walk.branching.add(name)
    return value.evaluate()


def current() -> Walk:
    return _walk.get() or Walk({})


def _text(value: object) -> str:
    return "..." if isinstance(value, Nested) else spelled(value)


def stored_point(stored: Any) -> Point:
    return {name: (max(int(index), 0), str(text)) for name, (index, text) in stored.items()}


def one_in(name: str, start: Any, end: Any, step: Any = None) -> Any:
    """`{{start -> end : step}}`."""
    return one_of(name, _listed(*checked_range(start, end, step)))


def checked_range(start: Any, end: Any, step: Any = None) -> tuple[type, Any, Any, int]:
    """The type, the first value, the step and the count. Counted in decimals, so that the end is reached exactly."""
    from decimal import Decimal

    if step is None and not (isinstance(start, numbers.Integral) and isinstance(end, numbers.Integral)):
        raise TrainingError(f"The range from {start} to {end} needs a step.")
    step = 1 if step is None else step
    given = start, end, step
    if not all(isinstance(each, numbers.Real) and not isinstance(each, bool) and abs(each) < 1e38 for each in given):  # type: ignore[operator]
        raise TrainingError(f"A range takes finite numbers, not {brief(given)}.")
    first, last, stride = (Decimal(str(float(each))) for each in given)
    if not stride or (last - first) / stride < 0:
        raise TrainingError(f"The range from {start} to {end} in steps of {step} is empty.")
    count = int((last - first) / stride) + 1
    POINTS.check(count)
    kind = int if isinstance(start, numbers.Integral) and isinstance(step, numbers.Integral) else float
    return kind, first, stride, count


# A grid asks for the same range again at each point.
@functools.lru_cache(maxsize=16)
def _listed(kind: type, first: Any, stride: Any, count: int) -> tuple[Any, ...]:
    return tuple(kind(first + number * stride) for number in range(count))


def grid(evaluate: Callable[[], Result]) -> list[tuple[Point, Result]]:
    """Each point, with what `evaluate` gives there. The last set varies fastest."""
    found: list[tuple[Point, Result]] = []
    point: dict[str, tuple[int, str]] = {}
    while True:
        with at(point) as walk:
            result = evaluate()
        found.append((walk.reached, result))
        POINTS.check(max(len(found), walk.fewest_points))
        point = {name: (index, "") for name, (index, _) in walk.reached.items()}
        while point:
            name, (index, _) = point.popitem()
            if index + 1 < walk.sizes[name]:
                point[name] = index + 1, ""
                break
        else:
            return found
