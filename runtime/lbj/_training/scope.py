"""Teaching a classifier that abstains to tell objects that are out of scope by their vectors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.dataset import Dataset
from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.prototypes import Floats, Prototypes, Scope, dimensions_of, unit, vectors_in
from lbj._classifiers.temperatures import fitted, judge_of_scores
from lbj._features.examples import Examples
from lbj._features.lexicon import Lexicon
from lbj._features.scratch import Content

# A label has a cluster for so many examples, up to a limit.
_EXAMPLES_IN_A_CLUSTER, _MOST_CLUSTERS = 6, 16
_MOST_EXAMPLES, _ITERATIONS, _AT_A_TIME = 1000, 5, 2048
# With fewer held-out objects on either side of the scope, its edge cannot be found.
_FEWEST = 5


def scope_of(
    core: LearnedCore,
    content: Content,
    items: Sequence[Any],
    scores: Floats,
    golds: NDArray[np.int64],
    label: str | None,
) -> Prototypes:
    """A `Scope`, if distance helps to tell which of these held-out objects are out of scope; or else nothing.

    Those are the ones whose gold value is the `label` that it abstains with, or is -1. `content` is its examples.
    """
    model, best = core.store.load(), scores.argmax(1)
    outside = np.array([index for text, index in model.labels.by_text.items() if text == label], np.int32)
    is_outside, is_open = np.isin(golds, [-1, *outside]), ~np.isin(best, outside)
    counts, dimensions = np.bincount(is_outside[is_open], minlength=2), dimensions_of(model.lexicon)
    if core.make_normalizer or model.learner.adds_labels or not len(dimensions) or counts.min() < _FEWEST:
        return ()
    sharpness = fitted(judge_of_scores("", scores[~is_outside], golds[~is_outside], has_spread=False))[1]
    clusters = _clusters(Dataset.from_bytes(content).examples, model.lexicon, dimensions)
    scope, nearness = Scope(dimensions, clusters, np.array([sharpness]), outside), []
    for start in range(0, len(items), _AT_A_TIME):
        rows = core.extractor.rows(items[start : start + _AT_A_TIME], model.lexicon, False)
        nearness.append(scope.nearness(best[start : start + _AT_A_TIME], rows))
    evidence = scope.evidence(scope.within(scores), np.concatenate(nearness))[is_open]
    weights, loss = _logistic(evidence, is_outside[is_open])
    is_better = loss < _logistic(evidence[:, ::2], is_outside[is_open])[1] - math.log(len(evidence)) / 2
    return (replace(scope, numbers=np.array([sharpness, *weights])),) if is_better else ()


def _logistic(evidence: Floats, targets: NDArray[np.bool_]) -> tuple[Floats, float]:
    """The weights of a logistic regression whose last column is its bias, and its loss. By Newton's method."""
    spreads, means = evidence[:, :-1].std(0) + 1e-9, evidence[:, :-1].mean(0)
    inputs = np.column_stack([(evidence[:, :-1] - means) / spreads, evidence[:, -1]])
    # A little decay keeps the weights finite where the two sides do not overlap.
    weights, decay = np.zeros(inputs.shape[1]), 0.1
    for _ in range(50):
        chances = (1 + np.tanh(np.einsum("ij,j", inputs, weights) / 2)) / 2
        curvature = np.einsum("ij,ik,i", inputs, inputs, chances * (1 - chances)) + decay * np.eye(len(weights))
        step = np.linalg.solve(curvature, np.einsum("ij,i", inputs, chances - targets) + decay * weights)
        weights -= step / max(np.abs(step).max(), 1)
    odds, slopes = np.einsum("ij,j", inputs, weights), weights[:-1] / spreads
    return np.append(slopes, weights[-1] - (slopes * means).sum()), float(
        (np.logaddexp(0, odds) - odds * targets).sum()
    )


def _clusters(examples: Examples, lexicon: Lexicon, dimensions: NDArray[np.int32]) -> NDArray[np.float32]:
    """Cluster each label's vectors by spherical k-means. `dimensions` are ids in the model's `lexicon`."""
    own = dimensions_of(examples.vocabulary.lexicon)
    ids = np.array([lexicon.find(examples.vocabulary.lexicon.stored_key(each)) for each in own.tolist()], float)
    is_kept = ~np.isnan(ids)
    columns, counts = np.searchsorted(dimensions, ids[is_kept]), np.bincount(examples.labels.ids, minlength=1)
    most = int(np.clip(counts.max() // _EXAMPLES_IN_A_CLUSTER, 1, _MOST_CLUSTERS))
    found = np.zeros((examples.label_count, most, len(dimensions)), np.float32)
    for label in np.flatnonzero(counts) if len(own) else ():
        members = np.flatnonzero(examples.labels.ids == label)
        rows = examples.features.select(members[:: math.ceil(len(members) / _MOST_EXAMPLES)])
        vectors = unit(vectors_in(rows, own)[:, is_kept])
        count = int(np.clip(len(vectors) // _EXAMPLES_IN_A_CLUSTER, 1, most))
        centres = vectors[np.linspace(0, len(vectors) - 1, count, dtype=np.int64)]
        for _ in range(_ITERATIONS):
            nearest, centres = np.einsum("ij,kj->ik", vectors, centres).argmax(1), np.zeros_like(centres)
            np.add.at(centres, nearest, vectors)
            centres = unit(centres)
        found[label][:, columns] = centres[np.arange(most) % count]
    return found
