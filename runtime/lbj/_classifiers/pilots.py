"""Calibrating a model with no held-out data, and without taking any examples from it.

A pilot is a cheaper model of the same learner, which has not seen some of the examples. The temperature is fitted to
its answers for those, and then moved to the real model by the ratio of the spreads of the two models' scores.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.temperatures import fitted, judge_of_scores, spreads_of
from lbj._errors import LbjError
from lbj._features.examples import Examples, Task
from lbj._features.labels import Labels
from lbj._learners.base import Fit, Progress, ignore_progress
from lbj._learners.linear.fit import NEVER
from lbj._learners.soft_targets import as_weighted, is_expanded
from lbj._storage.calibration import Estimate

# With fewer examples, what is held out could not tell one temperature from another.
_FEWEST = 20
_MOST_HELD_OUT, _MOST_SCORES = 2000, 200_000
_FOLDS = 5
# Pilots take this share of the steps that training took, within bounds. A step is a round's visit to one example.
_SHARE, _FEWEST_STEPS, _MOST_STEPS = 0.2, 20_000, 60_000
# A learner that has no rounds is costed as if it took so many.
_USUAL_ROUNDS = 10
# Scores that spread wider are also more accurate, so the temperature undoes only this power of the ratio. It was chosen
# on development data.
_TRANSFER = 0.75


class Trainable(Protocol):
    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Fit]: ...


class Pilot(NamedTuple):
    train_on: NDArray[np.int64]
    held_out: NDArray[np.int64]
    rounds: int


def pilots_for(sizes: NDArray[np.int64], rounds: int | None, most_held_out: int = _MOST_HELD_OUT) -> list[Pilot]:
    """Plan pilots for units of these sizes, such as sentences. `rounds` is None for a learner that takes none."""
    order = np.random.RandomState(0).permutation(len(sizes))
    ends, usual = np.cumsum(sizes[order]), rounds or _USUAL_ROUNDS
    total = int(ends[-1]) if len(ends) else 0
    if total < _FEWEST or len(sizes) < _FOLDS:
        return []
    held = max(int(np.searchsorted(ends, min(total // _FOLDS, most_held_out), "right")), 1)
    rest, steps = total - int(ends[held - 1]), min(max(_SHARE * total * usual, _FEWEST_STEPS), _MOST_STEPS)
    if folds := min(int(steps // (rest * usual)), _FOLDS, len(sizes) // held):
        parts = (np.arange(fold * held, (fold + 1) * held) for fold in range(folds))
        return [Pilot(np.sort(np.delete(order, part)), np.sort(order[part]), rounds or 1) for part in parts]
    own = usual if rounds is None else max(min(2, rounds), int(steps // rest))
    stop = max(int(np.searchsorted(ends, ends[held - 1] + steps / own, "right")), held + 1)
    return [Pilot(np.sort(order[held:stop]), np.sort(order[:held]), 1 if rounds is None else own)]


def transferred(estimate: Estimate, pilot_spread: float, spread: float) -> Estimate:
    """Move a pilot's estimate to the real model, given the mean spread of each one's scores on the same examples."""
    if not (0 < pilot_spread < np.inf and 0 < spread < np.inf):
        return estimate
    return estimate.for_scale(spread / pilot_spread, _TRANSFER)


def estimated(
    start: Trainable, fit: Fit, examples: Examples, rounds: int, unit_starts: NDArray[np.int64]
) -> Estimate | None:
    """Estimate the temperature of `fit`, which is `start` after these rounds. None if no temperature helps."""
    if examples.vocabulary.task is Task.NUMBER or examples.label_count < 2:
        return None
    if is_expanded(examples, fit.learner):
        # The model learned from probabilities, and a temperature fitted to the likeliest labels would only sharpen
        # them.
        return None
    starts = np.union1d([0], unit_starts).astype(np.int64) if len(unit_starts) >= _FEWEST else np.arange(len(examples))
    sizes = np.diff(starts, append=len(examples))
    most = min(_MOST_HELD_OUT, _MOST_SCORES // examples.label_count + _FEWEST)
    tables, golds, own = list[Any](), list[Any](), list[Any]()
    for pilot in pilots_for(sizes, rounds if fit.learner.takes_rounds else None, most):
        taught, held_out = (examples.select(_members(starts[units], sizes[units])) for units in pilot[:2])
        if (trained := _trained(start, as_weighted(taught, fit.learner), pilot.rounds)) is None:
            return None
        for each, kept in ((trained, tables), (fit, own)):
            scores, gold = _answers(each, held_out)
            kept.append(scores)
        golds.append(gold)
    if not tables or len({each.shape[1] for each in (*tables, *own)}) > 1:
        return None
    table, final = np.concatenate(tables), np.concatenate(own)
    # A label that training never met would count in the spread of an application's scores.
    has_spread = examples.vocabulary.task is Task.LABEL and bool(np.isfinite(final).all())
    judge = judge_of_scores("", table, np.concatenate(golds), has_spread=has_spread)
    if (estimate := Estimate(*fitted(judge, needs_evidence=True))) == Estimate():
        return None
    return transferred(estimate, float(spreads_of(table).mean()), float(spreads_of(final).mean()))


def width_ratio(before: Fit, after: Fit, examples: Examples) -> float:
    """By how much further training has multiplied the spread of the scores, as it counts for the temperature."""
    sample = examples.select(np.unique(np.linspace(0, len(examples) - 1, _MOST_HELD_OUT // 4, dtype=np.int64)))
    old, new = (float(spreads_of(_answers(each, sample)[0]).mean()) for each in (before, after))
    return float((new / old) ** _TRANSFER) if 0 < old < np.inf and 0 < new < np.inf else 1.0


def _members(starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def _trained(start: Trainable, examples: Examples, rounds: int) -> Fit | None:
    """Train a pilot with its warnings hidden. None if the learner refuses this subset of the examples."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return next(start.trained(examples, [rounds], ignore_progress))
        except LbjError:
            return None


def _answers(fit: Fit, examples: Examples) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """A row of scores for each answer, and the column of its gold value.

    In a set of labels, each label is an answer.
    """
    scores: Any = fit.score_rows(examples.features)
    scores, vocabulary = np.where(scores > NEVER / 2, scores, -np.inf).astype(np.float32), examples.vocabulary
    if vocabulary.task is Task.LABEL_SET:
        given = np.zeros((len(examples), max(scores.shape[1], examples.label_count)), np.int64)
        given[examples.labels.owners, examples.labels.ids] = 1
        pairs = np.stack([np.zeros_like(scores), scores], axis=-1).reshape(-1, 2)
        return pairs, given[:, : scores.shape[1]].reshape(-1)
    golds = examples.labels.ids.astype(np.int64)
    if fit.learner.adds_labels:
        columns = fit.predictor(vocabulary.lexicon, Labels(vocabulary.labels)).labels
        golds = np.array([-1 if (found := columns.find(each)) is None else found for each in vocabulary.labels])[golds]
    return scores, golds
