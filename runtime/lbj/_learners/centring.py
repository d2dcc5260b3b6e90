"""Training about the mean of each feature that every example has, such as a year."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from lbj._features.examples import Examples
from lbj._learners.linear import BIAS_ID, LinearFit, Scales


@contextmanager
def centred(fit: LinearFit, examples: Examples) -> Iterator[Examples]:
    """The examples, moved. Meanwhile the biases are moved to match, so scores keep their meaning."""
    rows, width = examples.features, examples.feature_count
    if rows.strengths is None or not (is_dense := np.bincount(rows.ids, minlength=width) == len(rows)).any():
        yield examples
        return
    means = np.bincount(rows.ids, rows.strengths, width) / len(rows) * is_dense

    def move_biases(sign: int) -> None:
        weights = fit.weights
        weights.settle()
        for label in range(weights.label_count):
            shift = sum(weights.get(feature, label) * means[feature] for feature in np.flatnonzero(means).tolist())
            weights.set(BIAS_ID, label, weights.get(BIAS_ID, label) + sign * shift)

    # Later online steps see the strengths unmoved, so the scales that are kept must too.
    kept = fit.scales
    kept.rates(examples)
    fit.scales = Scales(np.zeros(0, np.float32), np.zeros(0))
    move_biases(1)
    yield replace(examples, features=replace(rows, strengths=(rows.strengths - means[rows.ids]).astype(np.float32)))
    move_biases(-1)
    fit.scales = kept
