"""Naive Bayes as a second opinion on labels, since most learners rank unlikely labels poorly."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import Examples, Task
from lbj._learners.base import ignore_progress
from lbj._learners.linear.bayes import NaiveBayes
from lbj._learners.linear.fit import NEVER

_FOLDS, _SMOOTHING = 10, 0.1
# The share of wrong labels that the temperatures allow for.
_NOISE = 0.03
# A label that one model has never met is only unlikely, and the other model may still vouch for it.
_IMPOSSIBLE, _TINY = -30.0, 1e-9
# The temperature is fitted to at most so many of the examples.
_MOST_JUDGED = 1000


def with_second_opinion(probabilities: NDArray[Any], examples: Examples, unit_starts: Sequence[int]) -> NDArray[Any]:
    """The geometric mean of two models' rows. `probabilities` has one for each example, from the folds."""
    rows, golds = examples.features, examples.labels.ids
    rows = rows if rows.strengths is None else replace(rows.keep(rows.strengths == 1), strengths=None)
    if (
        examples.vocabulary.task is not Task.LABEL
        or not len(rows.ids)
        or probabilities.shape[1] != examples.label_count
    ):
        return probabilities
    examples, scores = (
        replace(examples, features=rows, weights=None, soft=None),
        np.zeros(probabilities.shape, np.float32),
    )
    units = (
        np.searchsorted(unit_starts, np.arange(len(rows)), "right")
        if len(unit_starts) > _FOLDS
        else np.arange(len(rows))
    )
    start = NaiveBayes(_SMOOTHING).new_fit(examples.vocabulary)
    for is_held in (units % _FOLDS == fold for fold in np.unique(units % _FOLDS)):
        (fit,) = start.trained(examples.select(np.flatnonzero(~is_held)), [1], ignore_progress)
        scores[is_held] = fit.score_rows(rows.select(np.flatnonzero(is_held)))
    with np.errstate(divide="ignore"):
        own = np.log(probabilities)
    both = (_recalibrated(each, golds) for each in (own, np.where(scores > NEVER / 2, scores, -np.inf)))
    return np.exp(_log_softmax(np.mean([*both], axis=0)))


def _recalibrated(scores: NDArray[Any], golds: NDArray[np.int32]) -> NDArray[np.float64]:
    """Log probabilities, by the temperature that suits the gold labels if a few of those are noise.

    A usual temperature would explain the wrong labels by flattening every row, and so hide them.
    """
    is_possible = np.isfinite(scores)
    finite = np.where(is_possible, scores, np.nan).astype(np.float64)
    centred, spreads = finite - np.nanmean(finite, axis=1, keepdims=True), np.nanstd(finite, axis=1, keepdims=True)
    sample = slice(None, None, len(golds) // _MOST_JUDGED + 1)

    def scaled(power: float, sharpness: float, rows: slice) -> NDArray[np.float64]:
        units = (spreads[rows] + _TINY) ** power * (spreads.mean() + _TINY) ** (1 - power)
        return _log_softmax(np.where(is_possible[rows], sharpness * centred[rows] / units, _IMPOSSIBLE))

    def fit(settings: tuple[float, float]) -> float:
        right = np.exp(np.take_along_axis(scaled(*settings, sample), golds[sample, None], axis=1))
        return float(np.log((1 - _NOISE) * right + _NOISE / scores.shape[1]).sum())

    power, sharpness = max(itertools.product((0, 0.5, 1), np.geomspace(0.25, 8, 11).tolist()), key=fit)
    return scaled(power, sharpness, slice(None))


def _log_softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
