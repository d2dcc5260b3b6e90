"""Training about the mean of each feature that every example has, such as a year."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from lbj._features import matrices
from lbj._features.examples import Examples
from lbj._learners.linear.fit import BIAS_ID, LinearFit, Scales


def centred(
    fit: LinearFit, examples: Examples, train: Callable[[Examples], Iterator[LinearFit]]
) -> Iterator[LinearFit]:
    """What `train` makes of the examples once they are moved. The biases move too, so scores keep their meaning."""
    rows, width = examples.features, examples.feature_count
    totals = None if rows.strengths is None else matrices.column_totals(rows, width)
    if totals is None or not (is_dense := totals[0] == len(rows)).any():
        yield from train(examples)
        return
    means = totals[1] / len(rows) * is_dense

    def move_biases(moved: LinearFit, sign: int) -> None:
        weights, moving = moved.weights, np.flatnonzero(means)
        pairs = list(zip(moving.tolist(), means[moving].tolist(), strict=True))
        for label in range(weights.label_count):
            shift = sum(weights.get(feature, label) * mean for feature, mean in pairs)
            weights.set(BIAS_ID, label, weights.get(BIAS_ID, label) + sign * shift)

    # Later online steps see the strengths unmoved, so the scales that are kept must too.
    kept, fit.scales = fit.scales, Scales()
    kept.rates(examples)
    move_biases(fit, 1)
    strengths = matrices.strengths_less(rows, means)
    for trained in train(replace(examples, features=replace(rows, strengths=strengths))):
        move_biases(trained, -1)
        trained.scales = kept
        yield trained
