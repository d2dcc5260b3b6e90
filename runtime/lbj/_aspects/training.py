"""Training the aspects' perceptrons, apart or together."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lbj._aspects.decoding import Decoder
from lbj._features.balance import rates_of
from lbj._features.examples import Examples, Rows
from lbj._joint import rounds as joint
from lbj._joint.corpus import Heads
from lbj._learners.base import ignore_progress
from lbj._learners.linear.fit import LinearFit
from lbj._learners.linear.perceptrons import MulticlassPerceptron
from lbj._learners.linear.weights import Weights
from lbj._logic.formulas import Formulas
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules


def apart(base: MulticlassPerceptron, decoder: Decoder, examples: Examples, rounds: Sequence[int]) -> Iterator[Weights]:
    """L+I: each aspect's perceptron knows nothing of the others."""
    runs = []
    for size, values in zip(decoder.space.sizes.tolist(), decoder.tuples[examples.labels.ids].T, strict=True):
        vocabulary = replace(examples.vocabulary, labels=tuple(range(size)))
        own = replace(
            examples, vocabulary=vocabulary, labels=Rows(examples.labels.bounds, np.ascontiguousarray(values))
        )
        fits: Iterator[LinearFit] = base.new_fit(vocabulary).trained(own, rounds, ignore_progress)
        runs.append([(size, *fit.weights.arrays()) for fit in fits])
    return map(_side_by_side, zip(*runs, strict=True))


def together(
    base: MulticlassPerceptron, decoder: Decoder, examples: Examples, rounds: Sequence[int]
) -> Iterator[Weights]:
    """IBT: an aspect is updated where the answer of inference has it wrong."""
    # Labels that training lacks would be only ever pushed down.
    decoder, sizes, count = replace(decoder, is_legal=decoder.counts > 0), decoder.space.sizes.tolist(), len(examples)
    weights = [Weights(size) for size in sizes]
    variables = np.arange(len(sizes), dtype=np.int32).repeat(2)
    problem = joint.TrainingProblem(
        GroundProblem(Formulas.of_sizes(sizes), Rules()), variables, variables[:0], variables[:0]
    )

    def solve(ground: joint.TrainingProblem) -> array[int]:
        terms = decoder.terms(np.frombuffer(ground.problem.packed().scores))
        best = int((scores := decoder.label_scores(terms)).argmax())
        return array("i", next(decoder.new_combinations(terms, scores[best]), [decoder.tuples[best].tolist()])[0])

    heads = Heads(
        shapes=np.zeros(count, np.int32),
        golds=decoder.tuples[examples.labels.ids].reshape(-1),
        gold_starts=np.arange(count, dtype=np.int64) * len(sizes),
        row_starts=np.arange(count, dtype=np.int64)[:, None].repeat(len(sizes), axis=1),
    )
    rates = rates_of(examples)
    trainees = [joint.Trainee(each, examples.features, examples.feature_count, 1, False, rates) for each in weights]
    settings = base.learning_rate, base.margin, base.average, False
    loop = joint.Rounds(heads, trainees, [], [problem], Weights(0), solve, lambda *_: None, *settings)
    for _ in base.run_rounds(loop.take_steps, count, rounds, ignore_progress, examples.weights):
        yield _side_by_side([(each.label_count, *each.arrays()) for each in weights])


def _side_by_side(aspects: Sequence[tuple[Any, ...]]) -> Weights:
    """One table with a column for each value, from each aspect's size and arrays, so that one sum scores them all."""
    starts = np.cumsum([0, *(size for size, *_ in aspects)])
    features = np.concatenate([np.repeat(np.arange(len(counts)), counts) for _, counts, _, _ in aspects])
    columns = np.concatenate([each[2] + start for each, start in zip(aspects, starts, strict=False)]).astype(np.int32)
    order = np.argsort(features, kind="stable")
    values = np.concatenate([each[3] for each in aspects])[order]
    return Weights.from_arrays(
        int(starts[-1]), np.bincount(features, minlength=1).astype(np.int32), columns[order], values
    )
