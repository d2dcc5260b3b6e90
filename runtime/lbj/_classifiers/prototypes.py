"""Scores that also go by how near an object's vector lies to its label's prototypes.

Weights tell labels apart only where training has shown them examples. So they seldom give a label that has only a
description, and they are as sure of an object that is far from every example as of one that is near.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lbj._features.examples import Rows
from lbj._features.extractor import Extractor
from lbj._features.lexicon import Lexicon
from lbj._learners.base import Columns, Fit, Predictor, Row
from lbj._records import entity
from lbj._storage.checks import checked
from lbj._storage.file import Arrays

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from lbj._features.labels import Labels

Floats: TypeAlias = "NDArray[np.floating[Any]]"

_BATCH = 2048
_LEAST = 1e-12


def dimensions_of(lexicon: Lexicon) -> NDArray[np.int32]:
    """The ids of all its vectors' dimensions, ascending."""
    return np.array(sorted(each for ids in lexicon.vectors().values() for each in ids), np.int32)


def vectors_in(rows: Rows, dimensions: NDArray[np.int32]) -> NDArray[np.float32]:
    places = np.searchsorted(dimensions, rows.ids).clip(max=len(dimensions) - 1)
    is_dense, found = dimensions[places] == rows.ids, np.zeros((len(rows), len(dimensions)), np.float32)
    found[rows.owners[is_dense], places[is_dense]] = 1 if rows.strengths is None else rows.strengths[is_dense]
    return found


def unit(vectors: Floats) -> NDArray[np.float32]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30), np.float32)


@entity
class Centres:
    """A rare label wins if its centre is the nearest, whatever the weights say."""

    dimensions: NDArray[np.int32]
    # A row for each label, scaled so that its product with a unit vector is in the units of the scores.
    centres: NDArray[np.float32]
    rare: NDArray[np.int32]

    def applied(self, scores: Floats, rows: Rows) -> Floats:
        vectors = unit(vectors_in(rows, self.dimensions))
        # BLAS would round a row by its place in the batch.
        nearness = np.einsum("ij,kj->ik", vectors, self.centres)
        lead = nearness[:, self.rare] - _best_of_others(nearness)[:, self.rare]
        is_usual = np.ones(scores.shape[1], bool)
        is_usual[self.rare] = False
        lifted = np.where(vectors.any(1, keepdims=True), scores[:, is_usual].max(1, keepdims=True) + lead, -np.inf)
        scores[:, self.rare] = np.maximum(scores[:, self.rare], lifted)
        return scores

    @staticmethod
    def restored(arrays: Arrays, labels: int) -> Centres:
        dimensions = checked(arrays, "Centres.dimensions", np.int32, None, least=0)
        centres = checked(arrays, "Centres.centres", np.float32, None, len(dimensions))
        rare = checked(arrays, "Centres.rare", np.int32, None, least=0)
        if not (len(dimensions) and rare.max(initial=0) < len(centres) <= labels and len(rare) < len(centres) > 1):
            raise ValueError("its centres do not fit its labels")
        return Centres(dimensions, centres, rare)


def _best_of_others(matrix: Floats) -> Floats:
    second, first = np.sort(matrix, 1)[:, -2:, None].transpose(1, 0, 2)
    return np.asarray(np.where(matrix == first, second, first))


@entity
class Scope:
    """How likely an object is to belong to none of the labels, by its distance from the examples of its best one.

    That chance is taken from all the labels, and the scores become the logarithms of the probabilities that result.
    """

    dimensions: NDArray[np.int32]
    # For each label, the unit vectors of some clusters of its examples.
    clusters: NDArray[np.float32]
    # What multiplies the scores before their softmax; and then the weights of `evidence`.
    numbers: NDArray[np.float64]
    # The label that stands for being out of scope, which gets that chance. If there is none, all share it.
    outside: NDArray[np.int32]

    def nearness(self, best: NDArray[np.intp], rows: Rows) -> Floats:
        own = self.clusters[best.clip(max=len(self.clusters) - 1)]
        return np.asarray(np.einsum("ikj,ij->ik", own, unit(vectors_in(rows, self.dimensions))).max(1))

    def within(self, scores: Floats) -> Floats:
        """The probabilities, if the object is in scope."""
        weights = np.exp(self.numbers[0] * (scores - scores.max(1, keepdims=True)))
        return np.asarray(weights / weights.sum(1, keepdims=True))

    @staticmethod
    def evidence(within: Floats, nearness: Floats) -> Floats:
        confidence = within.max(1).clip(1e-6, 1 - 1e-6)
        return np.stack([np.log(confidence / (1 - confidence)), nearness, np.ones(len(within))], 1)

    def mixed(self, scores: Floats, nearness: Floats) -> Floats:
        chances = self.within(scores)
        odds = np.einsum("ij,j", self.evidence(chances, nearness), self.numbers[1:])
        # The examples of that label are not a cluster, so nearness to them says nothing.
        beyond = np.where(np.isin(scores.argmax(1), self.outside), 0, (1 + np.tanh(odds / 2)) / 2)[:, None]
        chances *= 1 - beyond
        chances[:, self.outside if len(self.outside) else slice(None)] += beyond / (
            len(self.outside) or scores.shape[1]
        )
        return np.asarray(np.log(np.maximum(chances, _LEAST)))

    def applied(self, scores: Floats, rows: Rows) -> Floats:
        return self.mixed(scores, self.nearness(scores.argmax(1), rows))

    @staticmethod
    def restored(arrays: Arrays, labels: int) -> Scope:
        dimensions = checked(arrays, "Scope.dimensions", np.int32, None, least=0)
        clusters = checked(arrays, "Scope.clusters", np.float32, None, None, len(dimensions))
        if not clusters.size:
            raise ValueError("it has no clusters")
        outside = checked(arrays, "Scope.outside", np.int32, None, least=0, most=labels - 1)
        return Scope(dimensions, clusters, checked(arrays, "Scope.numbers", np.float64, 4), outside)


Prototypes: TypeAlias = tuple[Centres | Scope, ...]


def arrays_of(prototypes: Prototypes) -> Arrays:
    return {f"{type(each).__name__}.{name}": array for each in prototypes for name, array in vars(each).items()}


def prototypes_in(arrays: Arrays, labels: int) -> Prototypes:
    kinds: tuple[type[Centres], type[Scope]] = (Centres, Scope)
    return tuple(kind.restored(arrays, labels) for kind in kinds if f"{kind.__name__}.dimensions" in arrays)


class PrototypePredictor(Predictor):
    def __init__(self, fit: Fit, lexicon: Lexicon, labels: Labels, prototypes: Prototypes) -> None:
        super().__init__(fit, lexicon, labels)
        self._prototypes, self.batch_size = prototypes, self.batch_size or _BATCH

    def rows(self, extractor: Extractor, items: Sequence[Any]) -> list[Row]:
        rows = extractor.rows(items, self._lexicon, self._fit.learner.reads_firsts)
        scores: Floats = np.array(self._fit.score_rows(rows), np.float64)
        for each in self._prototypes:
            scores = each.applied(scores, rows)
        return [(self.labels, each) for each in scores.tolist()]

    def columns(self) -> Columns | None:
        return self._fit.predictor(self._lexicon, self.labels).columns()
