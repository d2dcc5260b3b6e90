"""Correcting the aspects' scores, on examples and whole labels that are held out of the training data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lbj._aspects.decoding import Decoder, Vector

FOLDS = 5
# Of the labels, and of the other labels' examples, the share that each fold holds out.
_HELD_OUT = 0.1
_TEMPERATURES = 2 ** np.arange(-6, 3.1, 0.25)
_NULL_PENALTIES = np.arange(-3, 3.1, 0.125)
_UNSEEN_SHARES = 0.15, 0.5
_NEAR_PEAK = 0.95


def held_out(decoder: Decoder, labels: NDArray[np.int32], seed: int) -> NDArray[np.bool_]:
    """All the examples of some labels, whose values all remain in others; and a share of the rest."""
    random, seen = np.random.RandomState(seed), np.flatnonzero(decoder.counts)
    columns = decoder.tuples + decoder.space.starts
    remaining = np.bincount(columns[seen].reshape(-1), minlength=len(decoder.space.owners))
    dropped: list[int] = []
    for label in random.permutation(seen).tolist():
        if len(dropped) < _HELD_OUT * len(seen) and remaining[columns[label]].min() > 1:
            remaining[columns[label]] -= 1
            dropped.append(label)
    return np.isin(labels, dropped) | (random.random_sample(len(labels)) < _HELD_OUT)


@dataclass(frozen=True)
class Trial:
    """One fold of calibration."""

    # As training on the rest would make it.
    decoder: Decoder
    raw: NDArray[np.float32]
    gold: NDArray[np.int32]


def calibrated(
    decoder: Decoder,
    trials: Sequence[Trial],
    unseen_share: float | None,
    bonus: float | None,
    null_penalty: float | None,
) -> Decoder:
    """Whatever is None is estimated."""
    temperature = _temperature(trials, decoder.temperature)
    trials = [replace(each, decoder=replace(each.decoder, temperature=temperature)) for each in trials]
    if unseen_share is None:
        counts = decoder.counts[decoder.is_candidate]
        # Good and Turing's estimate of the next example's label being new, or the share of the labels that are.
        estimate = max((counts == 1).sum() / decoder.counts.sum(), (counts == 0).mean())
        unseen_share = float(np.clip(estimate, *_UNSEEN_SHARES))
    importances = _importances(trials, unseen_share)
    if null_penalty is None:
        null_penalty = _null_penalty(trials, importances) if trials and decoder.space.is_null.any() else 0.0
    trials = [replace(each, decoder=replace(each.decoder, null_penalty=null_penalty)) for each in trials]
    bonus = _bonus(trials, importances) if bonus is None else bonus
    return replace(decoder, temperature=temperature, null_penalty=float(null_penalty), bonus=float(bonus))


def _importances(trials: Sequence[Trial], unseen_share: float) -> Vector:
    """What each held-out example counts for, so that those with unseen labels make up this share."""
    is_unseen = np.array([count == 0 for each in trials for count in each.decoder.counts[each.gold]], bool)
    shares = unseen_share / max(is_unseen.sum(), 1), (1 - unseen_share) / max((~is_unseen).sum(), 1)
    return np.asarray(np.where(is_unseen, *shares))


def _temperature(trials: Sequence[Trial], usual: float) -> float:
    """The one under which the held-out values are likeliest. A value that a fold never met says nothing of it."""

    def likelihood(candidate: float) -> float:
        total = 0.0
        for each in trials:
            columns = each.decoder.tuples[each.gold] + each.decoder.space.starts
            logarithms = replace(each.decoder, temperature=candidate).logarithms(each.raw)
            total += np.take_along_axis(logarithms, columns, axis=1)[each.decoder.counts[each.gold] > 0].sum()
        return total

    return float(max(sorted(usual * _TEMPERATURES, key=lambda each: abs(math.log(each / usual))), key=likelihood))


def _null_penalty(trials: Sequence[Trial], importances: Vector) -> float:
    """The one that is most often right. An aspect that is mostly null is otherwise missed in new company."""
    accuracies = importances @ np.array([hits for each in trials for hits in _hits(each)])
    # Smoothed, since a single peak is mostly noise.
    smooth = np.convolve(np.pad(accuracies, 3, mode="edge"), np.ones(7), mode="valid").round(9)
    return float(min(_NULL_PENALTIES[smooth == smooth.max()], key=abs))


def _hits(trial: Trial) -> Iterator[NDArray[np.bool_]]:
    """For each example, whether it is right under each null penalty."""
    decoder, space = trial.decoder, trial.decoder.space
    columns = np.maximum(decoder.tuples, 0) + space.starts
    shifts = np.outer(_NULL_PENALTIES, space.is_null * decoder.aspect_weights[space.owners])
    label_shifts = np.array([each[columns].sum(axis=1) for each in shifts])
    for terms, gold in zip(decoder.terms(trial.raw), trial.gold.tolist(), strict=True):
        if decoder.top_k:
            # Rules seldom bind, so the best of each aspect stands in for the best combination.
            shifted = terms - shifts
            yield (np.maximum.reduceat(shifted, space.starts, axis=1) == shifted[:, columns[gold]]).all(axis=1)
        else:
            yield (decoder.label_scores(terms) - label_shifts).argmax(axis=1) == gold


def _bonus(trials: Sequence[Trial], importances: Vector) -> float:
    """The one that is most often right."""
    pairs = np.array([pair for each in trials for pair in _break_even_bonuses(each)], np.float64).reshape(-1, 2)
    order = np.argsort(pairs[:, 0], kind="stable")
    gaps, gains = pairs[order, 0], (pairs[:, 1] * importances)[order]
    deciding = np.isfinite(gaps) & (gains != 0)
    gaps, totals = gaps[deciding], np.cumsum(gains[deciding])
    if not len(gaps) or totals.max() <= 0:
        return 0.0
    # The peak is flat and noisy, so this takes the middle of the stretch that comes near it.
    near = gaps[totals >= _NEAR_PEAK * totals.max()]
    return float(near[0] + near[-1]) / 2


def _break_even_bonuses(trial: Trial) -> Iterator[tuple[float, int]]:
    """For each example, the bonus at which an unseen label would win, and what that would gain."""
    decoder = trial.decoder
    is_seen = decoder.counts > 0
    for terms, gold in zip(decoder.terms(trial.raw), trial.gold.tolist(), strict=True):
        scores: Vector = decoder.label_scores(terms)
        seen, unseen = (int(np.where(side, scores, -math.inf).argmax()) for side in (is_seen, ~is_seen))
        rival, score = decoder.tuples[unseen].tolist(), -math.inf if is_seen[unseen] else scores[unseen]
        rival, score = next(decoder.new_combinations(terms, score), (rival, score))
        gap = scores[seen] - score if score > -math.inf else math.inf
        yield gap, (rival == decoder.tuples[gold].tolist()) - (seen == gold)
