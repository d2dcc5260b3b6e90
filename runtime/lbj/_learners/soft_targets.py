"""Turning examples whose labels are probabilities into weighted examples, which every learner takes."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._features.examples import Examples, Rows, Task

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._learners.base import Algorithm

# The weight of an example whose two likeliest labels tie.
_LEAST_WEIGHT = 0.01


def is_expanded(examples: Examples, learner: Algorithm) -> bool:
    """Whether the learner is to match the probabilities themselves."""
    soft = examples.soft
    has_rivals = soft is not None and (examples.vocabulary.task is Task.LABEL_SET or len(soft.ids) > len(soft))
    return has_rivals and learner.fits_probabilities and learner.takes_weights


def as_weighted(examples: Examples, learner: Algorithm) -> Examples:
    """A learner that fits probabilities gets an example for each possible answer, and so minimises the cross-entropy.

    Any other would only be pulled two ways. It gets the likeliest label, weighted by its lead over the second.
    """
    soft, hard = examples.soft, replace(examples, soft=None)
    is_multi = examples.vocabulary.task is Task.LABEL_SET
    if soft is None or soft.strengths is None or not learner.takes_weights:
        return hard
    if not is_expanded(examples, learner):
        return hard if is_multi else _reweighted(hard, np.maximum(_leads(soft, soft.strengths), _LEAST_WEIGHT))
    if is_multi:
        owners, labels, shares = _nested_sets(soft, soft.strengths)
    else:
        owners, labels, shares = (
            soft.owners,
            Rows(np.arange(len(soft.ids) + 1), soft.ids),
            soft.strengths.astype(np.float64),
        )
    return _reweighted(replace(hard.select(owners), labels=labels), shares)


def _reweighted(examples: Examples, shares: NDArray[Any]) -> Examples:
    return replace(examples, weights=shares.astype(np.float64) * (1 if examples.weights is None else examples.weights))


def _leads(soft: Rows, probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    falling = np.append(probabilities[np.lexsort((-probabilities, soft.owners))], np.float32(0))
    firsts = soft.bounds[:-1]
    leads: NDArray[np.float32] = falling[firsts] - np.where(np.diff(soft.bounds) > 1, falling[firsts + 1], 0)
    return leads


def _nested_sets(soft: Rows, probabilities: NDArray[np.float32]) -> tuple[NDArray[np.int64], Rows, NDArray[np.float64]]:
    """For each example, sets from the empty one to the fullest, weighted so that each label has its probability."""
    owners, bounds, ids, shares = list[int](), [0], list[int](), list[float]()
    for example in range(len(soft)):
        own = slice(*soft.bounds[example : example + 2])
        given = dict(zip(soft.ids[own].tolist(), probabilities[own].tolist(), strict=True))
        levels = sorted({0.0, 1.0, *given.values()})
        for low, high in itertools.pairwise(levels):
            ids += (label for label, probability in given.items() if probability >= high)
            owners.append(example)
            bounds.append(len(ids))
            shares.append(high - low)
    return np.array(owners, np.int64), Rows(np.array(bounds, np.int64), np.array(ids, np.int32)), np.array(shares)
