"""Where the marks of the line charts, the scatter plots and the interval bars go, in pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lbjc.report.findings import Confidence, Curves, Scatter, Tuning

_WIDTH, _LINE_HEIGHT = 400, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 18, 10, 40
_TICKS = 5
_BAR_WIDTH, _BAR_MARGIN = 180, 5


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    # The pixels of `low` and of `high`.
    start: float
    end: float
    ticks: Sequence[tuple[float, str]] = ()

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return self.start + share * (self.end - self.start)


@dataclass(frozen=True)
class Plot:
    width: int
    height: int
    x: Axis
    y: Axis


def rounded_axis(title: str, values: Sequence[float], start: float, end: float, least_step: float = 0) -> Axis:
    """It covers the values, and has its ends and its ticks at round numbers."""
    low, high = min(values), max(values)
    size = max(abs(low), abs(high))
    spread = high - low if high - low > 1e-9 * size else size / 10 or 1
    power = 10.0 ** math.floor(math.log10(spread / _TICKS))
    step = max(next(power * each for each in (1, 2, 5, 10) if power * each * _TICKS >= spread * 0.999), least_step)
    # The slack keeps 0.3 / 0.1 from being rounded down to 2.
    first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
    first -= first == last
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    digits = math.ceil(math.log10(size / step + 1)) + 1
    form = f",.{decimals}f" if decimals < 6 and size < 1e6 else f".{digits}g"
    ticks = [(number * step, f"{number * step:{form}}") for number in range(first, last + 1)]
    return Axis(title, first * step, last * step, start, end, ticks)


def by_rounds(curves: Curves) -> Plot:
    rounds = [count for series in curves.series for count, _ in series.by_rounds]
    x = rounded_axis("rounds", [0, *rounds], _LEFT, _WIDTH - _RIGHT, least_step=1)
    return _line_plot(curves, x, [score for series in curves.series for _, score in series.by_rounds])


def by_size(curves: Curves) -> Plot:
    ticks = [(curves.total * quarter / 4, f"{25 * quarter}%") for quarter in range(5)]
    x = Axis(f"share of the training {curves.unit}", 0, curves.total, _LEFT, _WIDTH - _RIGHT, ticks)
    return _line_plot(curves, x, [score for series in curves.series for _, score in series.by_size])


def _line_plot(curves: Curves, x: Axis, scores: Sequence[float]) -> Plot:
    title = ", ".join(dict.fromkeys(series.metric for series in curves.series))
    scores = [*scores, *(series.built for series in curves.series)]
    return Plot(_WIDTH, _LINE_HEIGHT, x, rounded_axis(title, scores, _LINE_HEIGHT - _BOTTOM, _TOP))


def square(scatter: Scatter) -> Plot:
    """Both axes are alike, so that right answers lie on the diagonal."""
    values, side = [each for point in scatter.points for each in point], _WIDTH - _LEFT - _RIGHT
    x = rounded_axis("gold", values, _LEFT, _LEFT + side)
    return Plot(_WIDTH, _TOP + side + _BOTTOM, x, rounded_axis("predicted", values, _TOP + side, _TOP))


def reliability() -> Plot:
    x = rounded_axis("confidence", [0, 1], _LEFT, _WIDTH - _RIGHT)
    return Plot(_WIDTH, _LINE_HEIGHT, x, rounded_axis("accuracy", [0, 1], _LINE_HEIGHT - _BOTTOM, _TOP))


def by_share_answered(found: Confidence) -> Plot:
    x = rounded_axis("share answered", [0, 1], _LEFT, _WIDTH - _RIGHT)
    values = [1, 0.99, *(point[1] for point in (*found.curve, found.chosen) if point)]
    return Plot(_WIDTH, _LINE_HEIGHT, x, rounded_axis("precision", values, _LINE_HEIGHT - _BOTTOM, _TOP))


def intervals(tuning: Tuning) -> Axis:
    values = [value for each in tuning.best for value in each.interval or [each.score] if value is not None]
    return Axis(tuning.metric, min(values), max(values), _BAR_MARGIN, _BAR_WIDTH - _BAR_MARGIN)
