"""The weights of a hidden Markov model, from counts of the gold values."""

from __future__ import annotations

import dataclasses
import itertools

import numpy as np
from numpy.typing import NDArray

from lbj._errors import TrainingError
from lbj._features.examples import Examples, Rows, Task, Vocabulary
from lbj._joint.corpus import FIXED, LATENT, Corpus, HeadShape, Trainee
from lbj._joint.tables import WeightTable
from lbj._learners.linear import kernels
from lbj._learners.linear.fit import BIAS_ID
from lbj._learners.linear.weights import Weights
from lbj._logic.formulas import Formulas


def frequencies(corpus: Corpus, heads: NDArray[np.int64], smoothing: float) -> dict[str, WeightTable]:
    for each in corpus.trainees:
        if each.is_multi:
            raise TrainingError(f"HiddenMarkov cannot train {each.name}, which gives sets of labels.")
        if each.rows.strengths is not None and each.rows.strengths.min(initial=0) < 0:
            raise TrainingError(f"HiddenMarkov takes strengths as counts, but a feature of {each.name} is negative.")
    tally = _Tally(corpus)
    for head in heads.tolist():
        tally.add(head)
    # Counting gives penalties no weights. Theirs are the tables that are neither a classifier's nor in any layout.
    factors = {number for number, _ in corpus.layouts}
    return {
        each.name: _table(
            each, np.array(tally.seen[number], np.int64).reshape(-1, 2), smoothing, number not in tally.explained
        )
        for number, each in enumerate(corpus.trainees)
        if number in factors or not each.is_factor
    } | {
        each.name: dataclasses.replace(each.table, weights=Weights(1))
        for number, each in enumerate(corpus.trainees)
        if each.is_factor and number not in factors
    }


class _Tally:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._columns = [corpus.trainees[number].table.columns(labels).tolist() for number, labels in corpus.layouts]
        # For each trainee, the row and the gold column of each instance that has one.
        self.seen: list[list[tuple[int, int]]] = [[] for _ in corpus.trainees]
        # The classifiers whose labels some factor gives the probability of.
        self.explained: set[int] = set()

    def add(self, head: int) -> None:
        corpus = self._corpus
        shape: HeadShape = corpus.distinct_shapes[corpus.heads.shapes[head]]
        sizes, rows = Formulas.from_pieces(*shape.problem[:4]).sizes(), corpus.heads.row_starts[head].tolist()
        gold = corpus.heads.golds[corpus.heads.gold_starts[head] :][: len(sizes)].tolist()
        variables, scopes, starts, layouts = (
            np.frombuffer(piece, np.int32).tolist()
            for piece in (shape.variables, shape.problem.scopes, shape.problem.starts, shape.layouts)
        )
        owners = dict(zip(variables[1::2], variables[::2], strict=True))
        instances = [(owner, gold[choice]) for choice, owner in owners.items() if owner != FIXED]
        for layout, (start, end) in zip(layouts, itertools.pairwise(starts), strict=True):
            self.explained.add(owners[scopes[end - 1]])
            if layout >= 0:
                place = 0
                for choice in scopes[start:end]:
                    place = LATENT if LATENT in (place, gold[choice]) else place * sizes[choice] + gold[choice]
                instances.append(
                    (corpus.layouts[layout][0], LATENT if place == LATENT else self._columns[layout][place])
                )
        for owner, column in instances:
            if column != LATENT:
                self.seen[owner].append((rows[owner], column))
            rows[owner] += 1


def _table(trainee: Trainee, seen: NDArray[np.int64], smoothing: float, needs_prior: bool) -> WeightTable:
    table, columns = trainee.table, seen[:, 1].astype(np.int32)
    width = table.weights.label_count
    weights = Weights(width)
    if len(trainee.rows):
        rows, gold = trainee.rows.select(seen[:, 0]), Rows(np.arange(len(seen) + 1, dtype=np.int64), columns)
        examples = Examples(Vocabulary(Task.LABEL, table.lexicon, ()), rows, gold, np.zeros(0))
        kernels.count_features(weights, Weights(width), examples, smoothing)
        totals = np.bincount(columns[rows.owners], rows.strengths, width)
        weights.share(-np.log(totals / smoothing + max(len(examples.used_features()), 1)))
    if trainee.is_factor or needs_prior:
        counts = np.bincount(columns, minlength=width).reshape(-1, len(table.labels[-1])) + smoothing
        for column, weight in enumerate(np.log(counts / counts.sum(axis=1, keepdims=True)).reshape(-1).tolist()):
            weights.set(BIAS_ID, column, weight)
    return dataclasses.replace(table, weights=weights)
