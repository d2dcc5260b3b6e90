"""Learning curves: the score by rounds, and by the amount of training data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj import TrainingError
from lbj._tools import Content, Fitted, HeldOut, Progress, Recipe, Scores, Trainer, Validation
from lbjc.report.findings import Curves, Series

_MOST_ROUNDS_SCORED = 6
# Together they cost less than one more run on all the data.
_SHARES = (0.05, 0.1, 0.25, 0.5)
_PIECES = 20
# Scoring rows and calling the classifier may round a sum differently.
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Retraining:
    """A declaration's examples, extracted again, and the data that its new models are scored on."""

    trainer: Trainer
    recipe: Recipe
    examples: Content
    held_out: HeldOut
    # Scores these predictions, or else whichever model the declaration has at the time.
    measure: Callable[[list[Any] | None], Scores]

    def fits(self, rounds: Sequence[int], left_out: NDArray[np.bool_] | None, progress: Progress) -> list[Fitted]:
        fitting = self.trainer.fitting(self.held_out, recipe=self.recipe, rounds=rounds, left_out=left_out)
        try:
            return fitting(self.examples, progress)
        except Exception as error:
            if left_out is None:
                raise
            # The user's own learner may need more examples than a small share has.
            return [Fitted(failure=f"{type(error).__name__}: {error}")] * len(rounds)

    def score(self, fitted: Fitted) -> Scores:
        with self.trainer.standing_in(fitted, self.recipe):
            return self.measure(fitted.predictions)


def curves(retraining: Retraining, built: Scores, data: str, progress: Progress) -> Curves:
    """`built` has the scores of the built model, on the same data."""
    recipe, unit, extent = retraining.recipe, retraining.trainer.unit, retraining.trainer.extent(retraining.examples)
    rounds, subsets = rounds_scored(recipe.rounds), _subsets(extent.count, extent.unit_starts)
    total, done = extent.count + sum(subsets), 0

    def scored(counts: Sequence[int], size: int) -> list[Scores | TrainingError]:
        """Training takes the first half of this run's part of the bar, and scoring the second."""
        nonlocal done
        scores: list[Scores | TrainingError] = []
        for fitted in retraining.fits(
            counts, subsets.get(size), lambda share, *_: progress((done + size * share / 2) / total)
        ):
            scores.append(retraining.score(fitted) if fitted.failure is None else TrainingError(fitted.failure))
            progress((done + size * (1 + len(scores) / len(counts)) / 2) / total)
        done += size
        return scores

    by_rounds: dict[int, Scores] = {}
    for count, scores in zip(rounds, scored(rounds, extent.count), strict=True):
        if isinstance(scores, TrainingError):
            raise scores
        by_rounds[count] = scores
    by_size: dict[int, Scores] = {}
    remarks = []
    for size in subsets:
        (scores,) = scored([recipe.rounds], size)
        if isinstance(scores, TrainingError):
            remarks.append(f"Training on {size:,} of the {unit} failed. {scores}")
        else:
            by_size[size] = scores
    last = by_size[extent.count] = by_rounds[recipe.rounds]
    if recipe.rounds == 1:
        by_rounds = {}
        why = "is trained for one round" if recipe.learner.takes_rounds else "takes all the examples at once"
        remarks.append(f"There is no curve by rounds, since {recipe.learner.name} {why}.")
    if retraining.trainer.core.clauses.unlabelled:
        remarks.append("The curves leave out the cycles on unlabelled data, which the built model has had.")
    elif not all(math.isclose(last[key], score, rel_tol=_TOLERANCE) for key, score in built.items()):
        remarks.append(
            "The last point is not the built model's score: the data has changed, or training is not repeatable."
        )
    series = [Series(*key, _points(by_rounds, key), _points(by_size, key), score) for key, score in built.items()]
    return Curves(data, str(recipe), unit, extent.count, series, remarks)


def rounds_scored(rounds: int) -> list[int]:
    """From 1 to `rounds`, and closest at the start, where the score moves most."""
    if rounds <= _MOST_ROUNDS_SCORED:
        return list(range(1, rounds + 1))
    return [max(step + 1, round(rounds ** (step / (_MOST_ROUNDS_SCORED - 1)))) for step in range(_MOST_ROUNDS_SCORED)]


def _subsets(count: int, unit_starts: Sequence[int]) -> dict[int, NDArray[np.bool_]]:
    """By their sizes, which examples each leaves out. They are random, since files are often sorted by label."""
    pieces = min(_PIECES, count)
    if pieces < 2:
        return {}
    piece_of = Validation(pieces).assign(count, [], unit_starts)
    masks = (piece_of >= max(round(share * pieces), 1) for share in _SHARES)
    return {int((~mask).sum()): mask for mask in masks}


def _points(scores: dict[int, Scores], key: tuple[str, str]) -> list[tuple[int, float]]:
    return [(count, each[key]) for count, each in scores.items() if key in each]
