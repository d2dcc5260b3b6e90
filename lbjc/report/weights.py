"""Each label's top features, from a linear model's weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._tools import (
    InferenceCore,
    LearnedCore,
    Lexicon,
    Weights,
    name_of,
)
from lbjc.inspection.wording import NONE, label_text, shortened
from lbjc.report.findings import Missing, TopFeatures

_FEATURES_PER_LABEL = 8
_MOST_LABELS = 300
_LONGEST_FEATURE = 100
# Below this, a weight is what rounding left of a difference.
_NOISE = 1e-9


def own_features(classifier: LearnedCore) -> TopFeatures | Missing:
    model = classifier.store.load()
    if (columns := model.predictor.columns()) is None:
        return Missing(f"{model.learner.name} does not keep a vector of weights for each label.")
    if not classifier.has_variables:
        (column,), lexicon = _columns(columns.weights, [1], is_relative=False), model.lexicon
        lowering = [(name, -weight) for name, weight in _largest(-column, lexicon)]
        return TopFeatures([("raises it", _largest(column, lexicon)), ("lowers it", lowering)], 2, len(lexicon), False)
    groups = [
        [f"{name} = " * (name is not None) + (NONE if value is None else label_text(value)) for value in values]
        for name, values in columns.groups
    ]
    return _by_label(columns.weights, model.lexicon, groups, not classifier.is_multi)


def features_under(inference: InferenceCore, classifier: Any) -> TopFeatures | Missing | None:
    objective = inference.objective
    if (table := objective.own_table(classifier)) is not None:
        labels = [*map(label_text, table.labels[0].values)]
        return _by_label(table.weights, table.lexicon, [labels], not classifier.is_multi)
    if holders := objective.holders(classifier):
        return Missing(f"The weights are those of {' and '.join(each.owner.name for each in holders)}.")
    if isinstance(classifier, LearnedCore) and classifier.clauses.train_on is not None:
        return Missing(f"The weights are {classifier.name}'s own, and its section shows them.")
    return None


def _by_label(weights: Weights, lexicon: Lexicon, groups: Sequence[Sequence[str]], is_relative: bool) -> TopFeatures:
    """The labels of a group compete, so if `is_relative`, only the differences between their weights tell."""
    labels = [label for group in groups for label in group]
    columns = _columns(weights, [*map(len, groups)], is_relative=is_relative)
    rows = [(label, _largest(column, lexicon)) for label, column in zip(labels[:_MOST_LABELS], columns, strict=False)]
    return TopFeatures(rows, len(labels), len(lexicon), is_relative)


def _columns(weights: Weights, group_sizes: Sequence[int], *, is_relative: bool) -> Iterator[NDArray[np.float64]]:
    """Each label's weights, by feature. One is dense at a time, since all of them might not fit in memory."""
    sizes, labels, values = weights.arrays()
    # The bias comes first.
    labels, values, count = labels[sizes[0] :], values[sizes[0] :], len(sizes) - 1
    order = np.argsort(labels, kind="stable")
    features, values = np.repeat(np.arange(count), sizes[1:])[order], values[order]
    bounds = np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=weights.label_count))])
    shared = np.zeros(weights.label_count) if weights.shared is None else weights.shared.astype(np.float64)
    first = 0
    for size in group_sizes:
        group, mean = slice(bounds[first], bounds[first + size]), np.zeros(count)
        if is_relative:
            mean += np.bincount(features[group], values[group], count) / size + shared[first : first + size].mean()
        for label in range(first, first + size):
            column, own = shared[label] - mean, slice(bounds[label], bounds[label + 1])
            column[features[own]] += values[own]
            yield column
        first += size


def _largest(column: NDArray[np.float64], lexicon: Lexicon) -> list[tuple[str, float]]:
    """The largest positive weights. Ties go to the feature that training met first."""
    ids = np.flatnonzero(column > _NOISE)
    if len(ids) > _FEATURES_PER_LABEL:
        ids = ids[column[ids] >= np.partition(column[ids], -_FEATURES_PER_LABEL)[-_FEATURES_PER_LABEL]]
    best = ids[np.argsort(-column[ids], kind="stable")[:_FEATURES_PER_LABEL]].tolist()
    return [(shortened(name_of(lexicon.key(each)), _LONGEST_FEATURE), float(column[each])) for each in best]
