"""Revising training rows, once all their numbers have been seen.

A name whose first numbers were ints may turn out to be real, so its discrete features *move* to one real feature.
And a real feature whose values lie too close together for single precision, such as a Unix time, gets a *base*.
The lexicon subtracts that from each value before rounding it, in training and ever after.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# These are spreads, as shares of the values' size. Within NARROW, single precision has about a thousand steps.
# Within FLAT it has a few. Values within NOISE differ only by the rounding of the arithmetic that made them.
NARROW, FLAT, NOISE = 1e-4, 2.0**-22, 2.0**-48
# Values below this that single precision holds exactly lose nothing, however close together they lie.
LARGE = 2.0**16

# Bounds, ids, strengths and first features, as `Rows` takes them.
Arrays: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32] | None, NDArray[np.int32] | None]


class Findings(NamedTuple):
    # For each id that moves, its new key and what to multiply its strengths by.
    moves: dict[int, tuple[bytes, float]]
    # The row, the id and the strength of each entry that is near its feature's first strength, but differs from it.
    exact: list[tuple[int, int, float]]


def _places(owners: Any, ids: Any) -> NDArray[np.int64]:
    """Numbers that sort entries as the rows hold them."""
    return np.asarray(np.asarray(owners, np.int64) << 32 | ids, np.int64)


def _owners(bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def exact_strengths(rows: Arrays, findings: Findings, firsts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The rows' strengths, with all their digits where a feature's lie close together."""
    bounds, ids, rounded, _ = rows
    rounded = np.ones(len(ids), np.float32) if rounded is None else rounded
    exact = np.where(firsts.astype(np.float32)[ids] == rounded, firsts[ids], rounded)
    if findings.exact:
        owners, noted_ids, strengths = map(np.array, zip(*findings.exact, strict=True))
        places = np.searchsorted(_places(_owners(bounds), ids), _places(owners, noted_ids))
        # An entry that adds up several strengths stays as it is.
        is_single = strengths.astype(np.float32) == rounded[places]
        exact[places[is_single]] = strengths[is_single]
    return exact


def moved(
    rows: Arrays, exact: NDArray[np.float64], findings: Findings, new_ids: NDArray[np.int32], bases: NDArray[np.float64]
) -> tuple[Arrays, NDArray[np.float64]]:
    """The rows with their new ids, and their exact strengths. `bases` goes by the old ids."""
    bounds, ids, _, firsts = rows
    factors, shifts, moving = np.ones(len(new_ids)), np.zeros(len(new_ids)), list(findings.moves)
    factors[moving], shifts[moving] = [factor for _, factor in findings.moves.values()], bases[moving]
    places, merged = np.unique(_places(_owners(bounds), new_ids[ids]), return_inverse=True)
    strengths = np.bincount(merged, (exact + shifts[ids]) * factors[ids], len(places)).astype(np.float64)
    bounds = np.searchsorted(places >> 32, np.arange(len(bounds))).astype(np.int64)
    firsts = None if firsts is None else np.where(firsts < 0, firsts, new_ids[firsts])
    return (bounds, (places & 0xFFFFFFFF).astype(np.int32), None, firsts), strengths


def bases_for(rows: Arrays, exact: NDArray[np.float64], singles: NDArray[np.float64]) -> NDArray[np.float64]:
    """The base of each feature, or 0. `singles` has a strength that it was sensed with, or NaN if it may get none."""
    (bounds, ids, _, _), count = rows, len(singles)
    least, most = np.full(count, np.finfo(np.float32).max, np.float64), np.full(count, np.finfo(np.float32).min, float)
    np.minimum.at(least, ids, exact)
    np.maximum.at(most, ids, exact)
    spread, size = most - least, np.abs(least)
    # Among many rare features, some have just two values that are close by chance.
    has_third = np.bincount(ids[(least[ids] < exact) & (exact < most[ids])], minlength=count) > 0
    is_narrow = (NOISE * size < spread) & (spread < np.where(has_third, NARROW, FLAT) * size)
    is_narrow &= (size >= LARGE) | (np.bincount(ids[exact.astype(np.float32) != exact], minlength=count) > 0)
    # A base is subtracted each time that a feature is sensed, so it cannot come from sums of repeats.
    is_narrow &= np.abs(singles - least) < 2 * NARROW * size
    # Strengths stay positive, as some learners need. An absent feature counts as 0, which must stay apart from them.
    is_in_all = np.bincount(ids, minlength=count) == len(bounds) - 1
    return np.where(is_narrow, np.where(is_in_all, least, least - spread), 0.0)
