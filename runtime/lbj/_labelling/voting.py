"""From the votes on a classifier's training objects to beliefs about their labels, and to what each voter did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.scoring import Scorer
from lbj._errors import TrainingError
from lbj._features.labels import Labels
from lbj._features.values import text_of
from lbj._labelling.beliefs import LEAST, Beliefs
from lbj._labelling.label_model import UNKNOWN, Votes, posteriors
from lbj._labelling.tags import are_tags, scheme_for
from lbj._labelling.votes import Poll
from lbj._metrics.chosen import is_chosen, usual_not_chosen
from lbj._metrics.tags import checked_meaning
from lbj._packages import modes
from lbj.data._skipped import is_candidate

# The probability of the default label, for an object that gets no vote.
_SILENCE = 0.95
# Voters are surer of a span's kind than of its edges, so B-, I- and the like each start with so many votes.
_EDGE_VOTES = 2
# Once the spans are read, a tag with other edges keeps this much of its probability, in case the rules need it.
_OTHER_EDGES = 0.05


class VoterSummary(NamedTuple):
    name: str
    # Its classifier's place in the `votedby` clause.
    place: int
    votes: int
    # The share of the objects that it votes on, and the share of its votes that another voter opposes.
    coverage: float
    conflicts: float
    # As the label model estimates it. None if it never votes.
    accuracy: float | None


class Voted(NamedTuple):
    beliefs: Beliefs
    # What the labeler gave for each object.
    golds: list[Any]
    voters: list[VoterSummary]


def voted(classifier: Scorer, items: Sequence[Any], positions: Sequence[int] | None = None) -> Voted:
    """`positions` are the objects' places in the user's data, for errors."""
    poll = Poll(classifier)
    with modes.entered(modes.Mode(training=classifier)):
        where = None if positions is None else positions.__getitem__
        golds = classifier.each(classifier.gold(), items, where) if classifier.labeler else [None] * len(items)
        places: Sequence[int | None] = positions or [None] * len(items)
        rows = np.fromiter(map(poll.ballot_of, items, golds, places), np.int64, len(items))
    triples = [(number, *vote) for number, ballot in enumerate(poll.ballots) for vote in ballot.votes]
    votes, counts = Votes(*np.array(triples, np.int64).reshape(-1, 3).T), np.bincount(rows)
    known = [ballot.known for ballot in poll.ballots]
    is_heard = np.array([bool(ballot.votes) or ballot.known is not None for ballot in poll.ballots], bool)
    if len(items) and not is_heard.any():
        raise TrainingError(
            f"{classifier.name} has nothing to learn from: no voter voted on any of {len(items):,} objects."
        )
    if not items:
        return Voted(Beliefs.of_golds(classifier.name, Labels(), [], is_multi=classifier.is_multi), [], [])
    if classifier.is_multi:
        table, opposed = _for_sets(votes, counts, known, len(poll.labels))
        right = table[votes.ballots, votes.labels]
    else:
        is_tagging = are_tags(poll.labels, items)
        if classifier.declared is None and poll.labels:
            for label in _implied_labels(classifier.name, poll.labels, items[0], is_tagging):
                poll.number(label)
        given = np.array([UNKNOWN if each is None else each for each in known], np.int64)
        if (default := _meaning_of_silence(poll.labels, votes, items, is_tagging)) is not None:
            given[~is_heard] = default
        table, right, opposed = _for_one_label(votes, counts, given, poll.labels, is_tagging)
        if default is not None:
            table[~is_heard] = (1 - _SILENCE) / (len(poll.labels) - 1)
            table[~is_heard, default], is_heard[:] = _SILENCE, True
    labels = classifier.declared or Labels().extended(poll.labels)
    table = table[:, [poll.number(label) for label in labels.values]]
    beliefs = Beliefs(labels, classifier.is_multi, table, np.where(is_heard[rows], rows, -1))
    if not classifier.is_multi and is_tagging:
        beliefs = _with_edges_settled(beliefs.well_formed(classifier.name, items))
    return Voted(beliefs, golds, _summaries(poll, votes, counts, right, opposed))


def _implied_labels(name: str, labels: Sequence[Any], item: Any, is_tagging: bool) -> list[Any]:
    """The labels that the classifier must have, even if no voter gave them."""
    if is_tagging:
        scheme = scheme_for(name, labels)
        return ["O", *scheme.missing(sorted(kind for kind in scheme.kinds if kind is not None))]
    if all(isinstance(label, bool) for label in labels):
        return [False, True]
    return [usual_not_chosen(item)] if is_candidate(item) and all(map(is_chosen, labels)) else []


def _meaning_of_silence(labels: Sequence[Any], votes: Votes, items: Sequence[Any], is_tagging: bool) -> int | None:
    """The label of an object with no vote, if it is not to be left out.

    Voters mark the few spans in a text, and not all that is no span. And if they only ever give one of two labels, the
    other could not be learned in any other way.
    """
    if len(labels) < 2 or not len(votes.labels):
        return None
    unvoted = sorted({*range(len(labels))} - {*votes.labels.tolist()})
    for number in (number for number, label in enumerate(labels) if not is_chosen(label)):
        if is_tagging or is_candidate(items[0]) or number in unvoted:
            return number
    return unvoted[0] if len(labels) == 2 and unvoted else None


def _numbered(keys: Sequence[Any]) -> NDArray[np.int64]:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([numbers[key] for key in keys], np.int64)


def _for_one_label(
    votes: Votes, counts: NDArray[np.int64], known: NDArray[np.int64], labels: Sequence[Any], is_tagging: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
    """Each ballot's probabilities; and for each vote, the probability that it is right, and whether any opposes it.

    Votes for the tags of one kind of span agree with each other.
    """
    meanings = [checked_meaning(each, "votedby") for each in labels] if is_tagging else []
    kinds = _numbered([each.kind for each in meanings] or [*map(text_of, labels)])
    kind_count, is_known, by_kind = int(kinds.max(initial=0)) + 1, known != UNKNOWN, kinds[votes.labels]
    distinct = Votes(*np.unique(np.stack([votes.ballots, votes.voters, by_kind]), axis=1))
    found = posteriors(distinct, counts, np.append(kinds, UNKNOWN)[known], kind_count)
    table = found[:, kinds]
    if is_tagging:
        edges = _numbered([(each.kind is None, each.begins, each.ends) for each in meanings])
        support = np.full((len(counts), edges.max() + 1), float(_EDGE_VOTES))
        np.add.at(support, (votes.ballots, edges[votes.labels]), 1)
        table *= support[:, edges] / _best_of_kind(support[:, edges], kinds)
        table[is_known] = np.arange(len(kinds)) == known[is_known, None]
    rivals = np.bincount(np.unique(votes.ballots * kind_count + by_kind) // kind_count, minlength=len(counts))
    return table, found[votes.ballots, by_kind], rivals[votes.ballots] > 1


def _best_of_kind(table: NDArray[np.float64], kinds: NDArray[np.int64]) -> NDArray[np.float64]:
    """In each cell, the largest among its row's tags of the same kind."""
    return np.column_stack([table[:, kinds == kind].max(axis=1) for kind in range(kinds.max() + 1)])[:, kinds]


def _with_edges_settled(beliefs: Beliefs) -> Beliefs:
    """Favour the best tag of each kind of span. Before this, each has nearly all its kind's probability."""
    table, kinds = beliefs.table, _numbered([checked_meaning(each, "votedby").kind for each in beliefs.labels.values])
    table = np.where(table < _best_of_kind(table, kinds), _OTHER_EDGES * table, table)
    return replace(beliefs, table=table / np.maximum(table.sum(axis=1, keepdims=True), LEAST))


def _for_sets(
    votes: Votes, counts: NDArray[np.int64], known: Sequence[Any], label_count: int
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The probabilities for sets of labels, where each label is a separate yes-or-no question.

    A voter says no to a label that it gives elsewhere, on a ballot where it gives only others.
    """
    table, opposed = np.zeros((len(counts), label_count)), np.zeros(len(votes.labels), bool)
    turns, turn_of = np.unique(np.stack([votes.ballots, votes.voters]), axis=1, return_inverse=True)
    for label in range(label_count):
        is_for = votes.labels == label
        says_yes = np.bincount(turn_of.ravel()[is_for], minlength=turns.shape[1]) > 0
        is_asked = np.isin(turns[1], votes.voters[is_for])
        own = Votes(turns[0, is_asked], turns[1, is_asked], says_yes[is_asked].astype(np.int64))
        given = np.array([UNKNOWN if each is None else label in each for each in known], np.int64)
        table[:, label] = posteriors(own, counts, given, 2)[:, 1]
        opposed[is_for] = np.isin(votes.ballots[is_for], own.ballots[own.labels == 0])
    return table, opposed


def _summaries(
    poll: Poll, votes: Votes, counts: NDArray[np.int64], right: NDArray[np.float64], opposed: NDArray[np.bool_]
) -> list[VoterSummary]:
    times, size = counts[votes.ballots], len(poll.voters)
    cast, agreed, disputed = (np.bincount(votes.voters, times * each, size).tolist() for each in (1, right, opposed))
    ballots, voters = np.unique(np.stack([votes.ballots, votes.voters]), axis=1)
    coverage = (np.bincount(voters, counts[ballots], size) / max(counts.sum(), 1)).tolist()
    found = [
        VoterSummary(name, place, int(cast[at]), coverage[at], disputed[at] / cast[at], agreed[at] / cast[at])
        for (place, name), at in poll.voters.items()
    ]
    found += [VoterSummary(name, place, 0, 0.0, 0.0, None) for place, name in poll.silent()]
    # So that rule 10 comes after rule 9.
    return sorted(found, key=lambda each: (each.place, len(each.name), each.name))
