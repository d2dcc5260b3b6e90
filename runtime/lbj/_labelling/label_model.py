"""How far to trust each voter, learned from their agreement alone.

It is weighted voting, fitted by expectation maximisation as in Dawid and Skene (1979). A vote adds to its label's log
odds as much as the voter's precision for that label exceeds the label's share of the data. Silence is no evidence:
treating it as such lets EM cluster the objects by their keywords, and drift away from the labels.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

UNKNOWN = -1

_ROUNDS = 30
# Before any evidence, a voter is taken to have been right so often in so many votes.
_PRIOR_ACCURACY, _PRIOR_VOTES = 0.8, 50
# Agreement cannot show whether one voter or the majority is wrong, so no vote ever counts against its label.
_LEAST_WEIGHT = 0.1
_SUREST = 0.999


class Votes(NamedTuple):
    """For each vote: its ballot, its voter and its label. A voter votes for a label at most once on a ballot."""

    ballots: NDArray[np.int64]
    voters: NDArray[np.int64]
    labels: NDArray[np.int64]


def posteriors(
    votes: Votes, counts: NDArray[np.int64], known: NDArray[np.int64], label_count: int
) -> NDArray[np.float64]:
    """A row of probabilities for each ballot. It is all zeros if the ballot has no vote and no `known` label.

    `counts` says how many objects have each ballot.
    """
    shape, is_known = (len(counts), label_count), known != UNKNOWN
    cells, times = votes.ballots * label_count + votes.labels, counts[votes.ballots].astype(np.float64)
    # A rule is a voter with one of the labels that it gives.
    pairs, rules = np.unique(votes.voters * label_count + votes.labels, return_inverse=True)
    voter_of, label_of = np.divmod(pairs, label_count)
    cast, share = np.bincount(rules, times), _shares(votes, counts, voter_of, label_count)
    is_candidate = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape) > 0
    is_candidate[is_known] = np.arange(label_count) == known[is_known, None]
    is_heard, found = is_candidate.any(axis=1), np.zeros(shape)
    precision, balance = np.full(len(pairs), _PRIOR_ACCURACY), np.full(label_count, 1 / max(label_count, 2))
    for _ in range(_ROUNDS):
        weights = np.maximum(_logit(precision) - _logit(balance)[label_of], _LEAST_WEIGHT) * share[voter_of]
        scores = np.bincount(cells, weights[rules], minlength=found.size).reshape(shape) + np.log(balance)
        found[is_heard] = _softmax(_with_candidate_first(scores[is_heard], is_candidate[is_heard]))
        found[is_known] = is_candidate[is_known]
        right = np.bincount(rules, times * found.ravel()[cells])
        overall = _smoothed(np.bincount(voter_of, right), np.bincount(voter_of, cast), _PRIOR_ACCURACY)
        precision = _smoothed(right, cast, overall[voter_of])
        balance = ((counts[:, None] * found).sum(axis=0) + 1) / (counts[is_heard].sum() + label_count)
    return found


def _shares(
    votes: Votes, counts: NDArray[np.int64], voter_of: NDArray[np.int64], label_count: int
) -> NDArray[np.float64]:
    """The share of its weight that each voter keeps, to correct for two faults that agreement cannot show.

    Copies of one voter share a weight. And a voter that has only one label, and gives it to more than that label's
    even share of the objects, is a catch-all, which gives way to more specific ones.
    """
    order = np.lexsort((votes.labels, votes.ballots, votes.voters))
    cuts = np.searchsorted(votes.voters[order], np.arange(1, votes.voters.max(initial=0) + 1))
    records = [each.tobytes() for each in np.split((votes.ballots * label_count + votes.labels)[order], cuts)]
    copies = Counter(records)
    coverage = np.bincount(votes.voters, counts[votes.ballots], len(records)) / (counts.sum() + 1)
    specificity = np.log(np.maximum(coverage, 1e-12)) / -np.log(max(label_count, 2))
    # Where all the votes are for one label, there is no other voter to give way to.
    has_one_label = (np.bincount(voter_of, minlength=len(records)) == 1) & (len(np.unique(votes.labels)) > 1)
    shares: NDArray[np.float64] = np.where(has_one_label, np.minimum(specificity, 1), 1)
    shares /= [copies[each] for each in records]
    return shares


def _with_candidate_first(scores: NDArray[np.float64], is_candidate: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Cap the scores of labels with no vote, so that a common one cannot beat every label that has a vote."""
    best = np.where(is_candidate, scores, -np.inf).max(axis=1, keepdims=True)
    return np.where(is_candidate, scores, np.minimum(scores, best - _LEAST_WEIGHT))


def _smoothed(right: NDArray[Any], cast: NDArray[Any], prior: Any) -> NDArray[np.float64]:
    return np.asarray((right + _PRIOR_VOTES * prior) / (cast + _PRIOR_VOTES), np.float64)


def _logit(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    bounded = np.minimum(probabilities, _SUREST)
    return np.asarray(np.log(bounded / (1 - bounded)))


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    raised: NDArray[np.float64] = np.exp(scores - scores.max(axis=1, keepdims=True))
    raised /= raised.sum(axis=1, keepdims=True)
    return raised
