"""Estimates from a global constraint's random draws. Whatever else the problem has gives each draw a weight."""

from __future__ import annotations

import itertools
import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lbj._global_constraints.base import Draw, GlobalConstraint, Numbers
from lbj._solving.candidates import Pooled
from lbj._solving.recognition import Recognised

_CHAINS, _BURN_IN = 4, 20
# A chain has so many draws of a small problem, and no fewer than this of a large one.
_MOST_DRAWS, _FEWEST_DRAWS, _CANDIDATES_DRAWN = 1000, 100, 10_000_000
# Chains that disagree are run so many times as long.
_LENGTHENINGS = (1, 4, 16)
# An estimate is trusted if no marginal has a larger standard error, and if its weighted draws are worth so many.
LARGEST_ERROR, _FEWEST_EFFECTIVE = 0.1, 200
# Samples are this many draws apart.
_SPACING = 4
_DRAWS_IN_TRAINING = 64


class Untrusted(Exception):
    """Independent runs of an estimate disagree, or all its weight is on a few draws."""


class _Mean(NamedTuple):
    """One Markov chain's weighted mean, and the logarithms of the sums of its weights and of their squares."""

    values: Numbers
    log_total: float
    log_squares: float


class Estimate:
    """Estimates a distribution by sampling. The draws are seeded, and made again for each question."""

    is_exact = False

    def __init__(self, found: Recognised, choices: Sequence[int]) -> None:
        """`choices` are the numbers of the problem's own in the whole."""
        self._found, self.choices, self._scores = found, choices, found.scores()
        self._pooled = Pooled(found.candidates, self._scores, True)
        self.is_empty = self._pooled.base == -math.inf or next(self._draws(np.random.RandomState(0)), None) is None
        self._samples: Iterator[array[int]] | None = None
        usual = min(max(_CANDIDATES_DRAWN // found.candidates.count, _FEWEST_DRAWS), _MOST_DRAWS)
        for self._lengthening in () if self.is_empty else _LENGTHENINGS:  # noqa: B020
            self._length = usual * self._lengthening
            means = [self._mean(chain) for chain in range(_CHAINS)]
            totals = np.array([each.log_total for each in means])
            self._log_total = float(np.logaddexp.reduce(totals))
            squares = np.logaddexp.reduce([each.log_squares for each in means])
            effective = math.exp(2 * self._log_total - squares) if self._log_total > -math.inf else 0
            if effective * _LENGTHENINGS[-1] < _FEWEST_EFFECTIVE * self._lengthening:
                raise Untrusted
            values = np.array([each.values for each in means])
            self._values: Numbers = np.exp(totals - self._log_total) @ values
            self._spread = _CHAINS * self._length / effective
            error = values.std(axis=0, ddof=1).max() / math.sqrt(_CHAINS)
            if effective >= _FEWEST_EFFECTIVE and error <= LARGEST_ERROR:
                return
        if not self.is_empty:
            raise Untrusted

    def marginals(self) -> Numbers:
        if not self._found.is_alone:
            return self._values
        return self._pooled.marginals(self._found.constraint.within_bounds(self._values))

    def log_partition(self) -> float:
        """NaN if the constraint has no estimate of it."""
        formulas, rules, _, _ = self._found.problem
        draws = itertools.islice(self._draws(np.random.RandomState(0)), _BURN_IN, _BURN_IN + self._length)
        chances = sum(map(_chances, draws), np.zeros(self._found.candidates.count)) / self._length
        own = self._found.constraint.log_sum_near(self._pooled.gains, chances)
        constants = sum(weight for literal, weight in rules if literal == -1)
        best = formulas.score(formulas.best_values())
        return float(own + self._pooled.base + self._log_total - math.log(_CHAINS * self._length) + best - constants)

    def probability(self, fixed: array[int]) -> float:
        wanted = np.frombuffer(fixed, np.int32)
        places = np.flatnonzero(wanted >= 0)
        weights = [
            weight
            for chain in range(_CHAINS)
            for assignment, weight in self._assignments(chain)
            if (np.frombuffer(assignment, np.int32)[places] == wanted[places]).all()
        ]
        return min(math.exp(np.logaddexp.reduce([-math.inf, *weights]) - self._log_total), 1)

    def sample(self, random: np.random.RandomState) -> array[int]:
        self._samples = self._samples or self._sampled(random)
        return next(self._samples)

    def _sampled(self, random: np.random.RandomState) -> Iterator[array[int]]:
        """Metropolis's rule turns the weighted draws into a chain without weights."""
        spacing, weight, kept = _SPACING * self._lengthening * math.ceil(self._spread - 1e-6), -math.inf, None
        for step, draw in enumerate(self._draws(random), -_BURN_IN * spacing):
            if self._spread < 1 + 1e-6 and step % spacing:
                continue
            assignment, offered = self._weighed(draw, random)
            if offered > -math.inf and math.log1p(-random.random_sample()) <= offered - weight:
                kept, weight = assignment, offered
            if step >= 0 and step % spacing == 0 and kept is not None:
                yield kept

    def _draws(self, random: np.random.RandomState) -> Iterator[Draw]:
        return self._found.constraint.draws(self._pooled.gains, random)

    def _chain(self, chain: int) -> Iterator[Draw]:
        first = _BURN_IN * self._lengthening
        return itertools.islice(self._draws(np.random.RandomState(chain)), first, first + self._length)

    def _assignments(self, chain: int) -> Iterator[tuple[array[int], float]]:
        random = np.random.RandomState(_CHAINS + chain)
        return (self._weighed(draw, random) for draw in self._chain(chain))

    def _weighed(self, draw: Draw, random: np.random.RandomState) -> tuple[array[int], float]:
        """The draw, with values for all the choices; and the logarithm of its weight."""
        noisy = Pooled(self._found.candidates, self._scores + random.gumbel(size=len(self._scores)))
        assignment = noisy.assignment(draw.chosen)
        return assignment, draw.log_weight + (0 if self._found.is_alone else self._found.gain_of_rest(assignment))

    def _mean(self, chain: int) -> _Mean:
        """One chain's mean: over the candidates if the constraint is alone, and otherwise over the slots."""
        if self._found.is_alone:
            return _weighted_mean(
                ((_chances(each), each.log_weight) for each in self._chain(chain)), len(self._pooled.gains)
            )
        starts, size = self._found.offsets[:-1], len(self._scores)
        slots = ((np.bincount(starts + values, minlength=size), weight) for values, weight in self._assignments(chain))
        return _weighted_mean(slots, size)


def _chances(draw: Draw) -> np.ndarray:
    return draw.chosen if draw.chances is None else draw.chances


def _weighted_mean(weighted: Iterator[tuple[np.ndarray, float]], size: int) -> _Mean:
    """The weights are logarithms."""
    sums, most, total, squares = np.zeros(size), -math.inf, 0.0, 0.0
    for values, logarithm in weighted:
        if logarithm > most:
            scale, most = math.exp(most - logarithm), logarithm
            sums, total, squares = sums * scale, total * scale, squares * scale**2
        if logarithm > -math.inf:
            weight = math.exp(logarithm - most)
            sums += values if weight == 1 else weight * values
            total, squares = total + weight, squares + weight**2
    if not total:
        return _Mean(sums, -math.inf, -math.inf)
    return _Mean(sums / total, most + math.log(total), 2 * most + math.log(squares))


def for_training(constraint: GlobalConstraint) -> Callable[[Numbers], tuple[float, Numbers]]:
    """From the gains to rough marginals, whose noise the many steps of training average out. It gives no sum."""
    count = min(max(_CANDIDATES_DRAWN // 20 // len(constraint.firsts), _DRAWS_IN_TRAINING // 8), _DRAWS_IN_TRAINING)
    random = np.random.RandomState(0)

    def estimate(gains: Numbers) -> tuple[float, Numbers]:
        draws = itertools.islice(constraint.draws(gains, random), count // 4, count // 4 + count)
        mean = _weighted_mean(((_chances(each), each.log_weight) for each in draws), len(gains))
        return 0 if mean.log_total > -math.inf else -math.inf, mean.values

    return estimate
