"""Naive Bayes beside a fold's own model. Most learners say little about how unlikely an unlikely label is."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.temperatures import fitted, judge_of_scores
from lbj._features.examples import Examples, Task
from lbj._learners.base import ignore_progress
from lbj._learners.linear.bayes import NaiveBayes
from lbj._learners.linear.fit import NEVER
from lbj._storage.calibration import Estimate

_SMOOTHING = 0.1
# The temperature is fitted to at most so many of the fold's examples.
_MOST_JUDGED = 1000


def with_second_opinion(
    probabilities: NDArray[np.float64], examples: Examples, places: list[int]
) -> NDArray[np.float64]:
    """The geometric mean of two models' rows. `probabilities` are those of the examples at these held-out places."""
    rows = examples.features
    rows = rows if rows.strengths is None else replace(rows.keep(rows.strengths == 1), strengths=None)
    if (
        examples.vocabulary.task is not Task.LABEL
        or not len(rows.ids)
        or probabilities.shape[1] != examples.label_count
    ):
        return probabilities
    rest = replace(examples, features=rows, weights=None, soft=None).select(np.delete(np.arange(len(examples)), places))
    (fit,) = NaiveBayes(_SMOOTHING).new_fit(examples.vocabulary).trained(rest, [1], ignore_progress)
    scores = fit.score_rows(rows.select(np.array(places)))
    scores = np.where(scores > NEVER / 2, scores, -np.inf).astype(np.float32)
    sample = slice(None, None, len(places) // _MOST_JUDGED + 1)
    golds = examples.labels.ids[places].astype(np.int64)
    judge = judge_of_scores("", scores[sample], golds[sample], has_spread=bool(np.isfinite(scores).all()))
    mean = np.sqrt(
        probabilities
        * Estimate(*fitted(judge, needs_evidence=False)).temperature.probabilities(scores.astype(np.float64))
    )
    totals = mean.sum(axis=1, keepdims=True)
    return np.divide(mean, totals, out=probabilities.copy(), where=totals > 0)
