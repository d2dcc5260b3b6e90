"""Teaching a classifier that abstains to doubt objects whose vectors are far from its examples'."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.dataset import Dataset
from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.prototypes import Clusters, Prototypes, dimensions_of, unit, vectors_in
from lbj._classifiers.temperatures import Judge, fitted, loss_of
from lbj._features.examples import Examples
from lbj._features.lexicon import Lexicon

# A label has a cluster for so many examples, up to a limit.
_EXAMPLES_IN_A_CLUSTER, _MOST_CLUSTERS = 6, 16
_MOST_EXAMPLES, _ITERATIONS, _AT_A_TIME = 1000, 5, 2048
# By how much the logarithm of an object's scores may grow with each standard deviation of its nearness.
_SLOPES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.45)


def clusters_for(
    core: LearnedCore, content: bytes, items: Sequence[Any], best: NDArray[np.intp], judge: Callable[[Any], Judge]
) -> Prototypes:
    """None, unless they predict its mistakes on these held-out objects better than chance would.

    `content` is its examples, and `best` its answers. `judge` takes a factor for each object's scores.
    """
    model = core.store.load()
    if core.make_normalizer or model.learner.adds_labels or not len(dimensions := dimensions_of(model.lexicon)):
        return ()
    clusters = _clusters(Dataset.from_bytes(content).examples, model.lexicon, dimensions)
    found, parts = Clusters(dimensions, clusters, np.zeros(2)), []
    for start in range(0, len(items), _AT_A_TIME):
        rows = core.extractor.rows(items[start : start + _AT_A_TIME], model.lexicon, False)
        parts.append(found.nearness(best[start : start + _AT_A_TIME], rows))
    nearness = np.concatenate(parts)
    if not nearness.std() > 0:
        return ()

    def loss(factors: Any) -> float:
        own = judge(factors)
        return loss_of(own.under(fitted(own)[0]).values())

    options = [replace(found, line=np.array([nearness.mean(), each / nearness.std()], float)) for each in _SLOPES]
    losses = [loss(each.factors(nearness)) for each in options]
    is_better = min(losses) < loss(np.ones(len(items))) - math.log(1 + len(items)) / 2
    return (options[int(np.argmin(losses))],) if is_better else ()


def _clusters(examples: Examples, lexicon: Lexicon, dimensions: NDArray[np.int32]) -> NDArray[np.float32]:
    """By spherical k-means. `dimensions` are ids in the model's `lexicon`, which need not be the examples'."""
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
