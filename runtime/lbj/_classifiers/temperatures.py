"""Finding the temperature at which probabilities best fit some held-out answers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._metrics.reliability import Judged
from lbj._storage.calibration import Temperature

_POWERS = (0.5, 1.0, 1.5)


class Judge(NamedTuple):
    # Each classifier's answers at a temperature, by its name.
    under: Callable[[Temperature], dict[str, Judged]]
    # The 2nd percentile of the spreads of the objects' scores. It is 0 unless each object has one row of scores.
    spread: float = 0.0


def spreads_of(scores: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    """The standard deviation of each row's possible scores."""
    if (is_possible := scores > -np.inf).all():
        return np.asarray(scores.std(axis=1), np.float64)
    return np.asarray(np.std(np.where(is_possible, scores, 0), axis=1, where=is_possible), np.float64)


def judge_of_scores(
    name: str, scores: NDArray[np.floating[Any]], golds: NDArray[np.integer[Any]], *, has_spread: bool, **texts: Any
) -> Judge:
    """A judge of a matrix of scores, which has a row for each answer.

    A gold value that it cannot give is -1. `texts` are the other fields of `Judged`.
    """
    if not len(scores):
        return Judge(lambda temperature: {})
    table, spreads = scores - scores.max(axis=1, keepdims=True), spreads_of(scores)
    is_right, gold = table.argmax(axis=1) == golds, np.where(golds < 0, -np.inf, table[np.arange(len(table)), golds])

    def judge(temperature: Temperature) -> dict[str, Judged]:
        sharpness = temperature.sharpness * np.maximum(spreads / temperature.spread, 1) ** -temperature.power
        weights = table * sharpness[:, None].astype(table.dtype)
        # Lower than this, `exp` makes denormal numbers, which are slow and add nothing.
        totals = np.exp(np.maximum(weights, -80, out=weights), out=weights).sum(axis=1).astype(np.float64)
        return {name: Judged(np.exp(sharpness * gold) / totals, 1 / totals, is_right, **texts)}

    # `np.quantile` gives the same, but imports `numpy.ma`, which would take 2% of a small build.
    narrow = np.interp(0.02, np.linspace(0, 1, len(spreads)), np.sort(spreads))
    return Judge(judge, float(narrow) if has_spread else 0)


def fitted(judge: Judge, *, needs_evidence: bool = False) -> tuple[Temperature, float]:
    """The best temperature, and the best sharpness for a temperature that ignores the spread.

    Each number must gain more than chance would (Schwarz, 1978). The first always counts, unless it `needs_evidence`.
    """
    plain = best = _sharpened(judge, Temperature(), (0.0, -4.0, -8.0, -12.0))
    judged = judge.under(best).values()
    chance = math.log(1 + sum(len(each.gold) for each in judged))
    to_beat = _loss(judged) - chance
    if needs_evidence and (unscaled := _loss(judge.under(Temperature()).values())) < to_beat + 1.5 * chance:
        best, to_beat = Temperature(), unscaled - 1.5 * chance
    found, plain = plain, best
    for power in _POWERS if judge.spread else ():
        found = _sharpened(judge, Temperature(power=power, spread=judge.spread), [math.log(found.sharpness)])
        if (loss := _loss(judge.under(found).values())) < to_beat:
            best, to_beat = found, loss
        elif loss > to_beat + chance:
            break
    return best, plain.sharpness


def _loss(judged: Iterable[Judged]) -> float:
    """Minus the log-probabilities of the gold values, and of the answers' being right or wrong as they are.

    As if one more answer had been wrong, so that data with no mistakes does not call for certainty.
    """
    gold, confidence, is_right = map(np.concatenate, zip(*(each[:3] for each in judged), strict=True))
    logs = np.log(np.maximum([gold, confidence, 1 - confidence], 1e-12))
    return -float((logs[0] + np.where(is_right, logs[1], logs[2])).sum() / 2 + logs[2].mean())


def _sharpened(judge: Judge, start: Temperature, guesses: Iterable[float]) -> Temperature:
    """`start` with the best sharpness, found on a log scale by steps downhill and a parabola, twice.

    Where the scores are far too large the loss is flat, so it begins from the best of several `guesses`.
    """

    @functools.cache
    def loss(at: float) -> float:
        return _loss(judge.under(replace(start, sharpness=math.exp(at))).values())

    middle = min(guesses, key=loss)
    for step in (1, 0.2):
        while abs(middle) < 30 and loss(better := min(middle - step, middle + step, key=loss)) < loss(middle):
            middle = better
        below, above = loss(middle - step) - loss(middle), loss(middle + step) - loss(middle)
        if below > 0 and above > 0:
            middle += step / 2 * (below - above) / (below + above)
    return replace(start, sharpness=math.exp(middle))
