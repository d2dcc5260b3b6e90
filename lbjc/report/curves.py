"""Learning curves: the score by rounds, and by the amount of training data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lbj._errors import TrainingError
from lbj._learners.base import Progress
from lbjc.builder.grid import Recipe
from lbjc.report.findings import Curves, Series
from lbjc.report.retraining import Retraining, Scores
from lbjc.training.folds import Validation

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MOST_ROUNDS_SCORED = 6
# Together they cost less than one more run on all the data.
_SHARES = (0.05, 0.1, 0.25, 0.5)
_PIECES = 20
# Scoring rows and calling the classifier may round a sum differently.
_TOLERANCE = 1e-5


def curves(retraining: Retraining, recipe: Recipe, data: str, progress: Progress) -> Curves:
    rounds, subsets = rounds_scored(recipe.rounds), _subsets(retraining)
    total, done = retraining.count + sum(subsets), 0

    def scored(counts: Sequence[int], size: int) -> list[Scores | TrainingError]:
        """Training takes the first half of this run's part of the bar, and scoring the second."""
        nonlocal done
        scores: list[Scores | TrainingError] = []
        for result in retraining.train(
            counts, subsets.get(size), lambda share: progress((done + size * share / 2) / total)
        ):
            scores.append(result if isinstance(result, TrainingError) else retraining.score(result))
            progress((done + size * (1 + len(scores) / len(counts)) / 2) / total)
        done += size
        return scores

    by_rounds: dict[int, Scores] = {}
    for count, scores in zip(rounds, scored(rounds, retraining.count), strict=True):
        if isinstance(scores, TrainingError):
            raise scores
        by_rounds[count] = scores
    by_size: dict[int, Scores] = {}
    remarks = []
    for size in subsets:
        (scores,) = scored([recipe.rounds], size)
        if isinstance(scores, TrainingError):
            remarks.append(f"Training on {size:,} of the {retraining.unit} failed. {scores}")
        else:
            by_size[size] = scores
    last = by_size[retraining.count] = by_rounds[recipe.rounds]
    if recipe.rounds == 1:
        by_rounds = {}
        why = "is trained for one round" if recipe.learner.takes_rounds else "takes all the examples at once"
        remarks.append(f"There is no curve by rounds, since {type(recipe.learner).__name__} {why}.")
    if not all(math.isclose(last[key], score, rel_tol=_TOLERANCE) for key, score in retraining.built.items()):
        remarks.append(
            "The last point is not the built model's score: the data has changed, or training is not repeatable."
        )
    series = [
        Series(*key, _points(by_rounds, key), _points(by_size, key), score) for key, score in retraining.built.items()
    ]
    return Curves(data, str(recipe), retraining.unit, retraining.count, series, remarks)


def rounds_scored(rounds: int) -> list[int]:
    """From 1 to `rounds`, and closest at the start, where the score moves most."""
    if rounds <= _MOST_ROUNDS_SCORED:
        return list(range(1, rounds + 1))
    return [max(step + 1, round(rounds ** (step / (_MOST_ROUNDS_SCORED - 1)))) for step in range(_MOST_ROUNDS_SCORED)]


def _subsets(retraining: Retraining) -> dict[int, NDArray[np.bool_]]:
    """By their sizes, which examples each leaves out. They are random, since files are often sorted by label."""
    pieces = min(_PIECES, retraining.count)
    if pieces < 2:
        return {}
    piece_of = Validation(pieces).assign(retraining.count, [], retraining.unit_starts)
    masks = (piece_of >= max(round(share * pieces), 1) for share in _SHARES)
    return {int((~mask).sum()): mask for mask in masks}


def _points(scores: dict[int, Scores], key: tuple[str, str]) -> list[tuple[int, float]]:
    return [(count, each[key]) for count, each in scores.items() if key in each]
