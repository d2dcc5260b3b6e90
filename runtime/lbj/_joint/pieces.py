"""Finding that a corpus is of chains, and cutting the long ones, so that the CRF steps as it would on sentences.

In a step on a whole document, each frequent feature is pushed by hundreds of tokens at once, and overshoots. Rare
features meanwhile wait for few steps. A piece is trained given the gold labels on either side of it, so it needs no
rule of its own for its edges.
"""

from __future__ import annotations

import math
from array import array
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._joint import rounds
from lbj._joint.ascent import Ascent
from lbj._joint.chain_likelihood import ChainLikelihood
from lbj._joint.corpus import LATENT
from lbj._joint.learners import JointRun, WorkingWeights
from lbj._logic.factors import Factors
from lbj._solving.elimination.chain_tables import tables_of
from lbj._solving.elimination.graph import Graph
from lbj._solving.summing.distribution import narrowed

# A head with more tokens than the first is cut into pieces of about the second.
LONG, PIECE = 80, 32
# Each distinct table of the rules is kept multiplied by the factor's.
_MOST_TABLES = 16
# The kernel multiplies exponentials, and those of larger weights leave too little of a double's range.
_LARGEST_WEIGHT = 100


class Places(NamedTuple):
    """What the rules and `allowed` say of each place in the heads of one shape."""

    # The scores that they add to its labels, and the number of its table with the place before.
    scores: NDArray[np.float64]
    tables: NDArray[np.int32]


class Chains(NamedTuple):
    working: WorkingWeights
    # The numbers of the classifier and of the factor among the trainees.
    classifier: int
    factor: int
    shapes: dict[int, Places]
    tables: list[NDArray[np.float64]]
    # For each piece: its shape, where its head's gold values and rows start, its first place, and its stop.
    pieces: NDArray[np.int64]
    golds: NDArray[np.int32]
    # Whether most tokens are in heads that were cut.
    are_long: bool

    def likelihood(self, ascents: list[Ascent], smallest: float) -> ChainLikelihood:
        trainees, (columns,), _, _ = self.working.parts
        own, factor, tables = ascents[self.classifier], ascents[self.factor], np.array(self.tables)
        return ChainLikelihood(
            trainees[self.classifier], columns, own, factor, self.shapes, tables, self.pieces, self.golds, smallest
        )


def chains_in(run: JointRun, *, from_start: bool) -> Chains | None:
    """None unless each head is a chain of one classifier and one factor that has no features."""
    corpus, heads = run.corpus, run.corpus.heads
    if len(corpus.trainees) != 2 or len(corpus.layouts) != 1:
        return None
    factor, (labels, *others) = corpus.layouts[0]
    own = corpus.trainees[classifier := 1 - factor]
    if own.is_factor or own.is_multi or len(corpus.trainees[factor].rows):
        return None
    if [each.values for each in (labels, *others)] != [own.table.labels[0].values] * 2:
        return None
    working, shapes = WorkingWeights(run, from_start=from_start), {}
    known, tables = dict[Any, Any](), dict[int, tuple[int, NDArray[np.float64]]]()
    for number, ground in enumerate(working.parts[2]):
        if ground is None:
            continue
        if (found := _tables_along(ground, classifier, len(labels), known)) is None:
            return None
        numbers = [tables.setdefault(id(table), (len(tables), table))[0] for _, table in found]
        if len(tables) > _MOST_TABLES:
            return None
        scores = np.frombuffer(ground.problem.formulas.pieces()[3]).reshape(len(found), -1)
        shapes[number] = Places(scores + [each for each, _ in found], np.array(numbers, np.int32))
    if any((np.abs(each[each != -math.inf]) > _LARGEST_WEIGHT).any() for each in known.values()):
        return None
    # Heads may share their gold values, as the copies in a guide's cycles do, so only a shape tells a head's length.
    lengths = np.array([len(shapes[each].tables) for each in heads.shapes[run.heads].tolist()], np.int64)
    whole = heads.shapes, heads.gold_starts, heads.row_starts[:, classifier], np.zeros_like(heads.shapes)
    pieces: NDArray[np.int64] = np.column_stack([*(each[run.heads] for each in whole), lengths])
    cut = [
        (shape, start, row, *piece)
        for shape, start, row, _, length in pieces[lengths > LONG].tolist()
        for piece in _cut(heads.golds[start : start + length])
    ]
    pieces = np.concatenate([pieces[lengths <= LONG], np.array(cut, np.int64).reshape(-1, 5)])
    distinct, are_long = [table for _, table in tables.values()], 2 * lengths[lengths > LONG].sum() > lengths.sum()
    return Chains(working, classifier, factor, shapes, distinct, pieces, heads.golds, bool(are_long))


def _tables_along(
    ground: rounds.TrainingProblem, classifier: int, labels: int, known: dict[Any, Any]
) -> list[Any] | None:
    """The tables of the problem's rules, if it is a chain of this classifier's variables; or else None."""
    problem, trainees = ground.problem, np.asarray(ground.variables)[::2]
    order = np.arange(len(trainees), dtype=np.int32)
    if not len(order) or (trainees != classifier).any() or len(ground.penalties) or np.any(ground.layouts):
        return None
    if problem.factors.pieces()[0] != order.repeat(2)[1:-1].tobytes():
        return None
    if (graph := Graph(problem.formulas, problem.rules, Factors(), 2)).wide:
        problem = narrowed(problem)
        graph = Graph(problem.formulas, problem.rules, Factors(), 2)
    found = tables_of(graph, array("i", order.tobytes()), labels, known)
    is_impossible = any(problem.rules[index][1] == math.inf for index in graph.constant)
    return None if found is None or found[1] or is_impossible else found[0]


def _cut(golds: NDArray[np.int32]) -> list[tuple[int, int]]:
    """Into pieces of about equal length. A cut needs a gold value on each side."""
    is_known = golds != LATENT
    possible = np.append(np.flatnonzero(is_known[1:] & is_known[:-1]) + 1, len(golds))
    count = max(round(len(golds) / PIECE), 1)
    stops = np.unique(possible[np.searchsorted(possible, np.arange(1, count + 1) * len(golds) // count)]).tolist()
    return list(zip([0, *stops[:-1]], stops, strict=True))
