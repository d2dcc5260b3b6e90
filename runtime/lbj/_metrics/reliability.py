"""How well confidences match the share of the answers that are right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._metrics.annotation import compared_spans, has_annotation
from lbj._metrics.tags import meaning_of, spans_in

_BINS = 10


class Judged(NamedTuple):
    """For each answer: the gold value's probability, the answer's, and whether they are the same."""

    gold: NDArray[np.float64]
    confidence: NDArray[np.float64]
    is_right: NDArray[np.bool_]
    # The texts of the answers and of the gold values, which are empty for a set of labels; and where sentences start.
    answers: Sequence[str] = ()
    truths: Sequence[str] = ()
    breaks: frozenset[int] = frozenset()
    # What each answer is for. Tokens lead to the spans that were annotated.
    objects: Sequence[Any] = ()


def judged_spans(judged: Judged) -> Judged | None:
    """If the answers are tags, the spans that they mark.

    A span is given only if all its tokens are, so the least sure counts.
    """
    meanings = [*map(meaning_of, {*judged.answers, *judged.truths})]
    if None in meanings or not any(each and each.kind is not None for each in meanings):
        return None
    found = _marked_spans(judged)
    confidence = np.array([judged.confidence[first:stop].min() for first, stop, _ in found])
    return Judged(confidence, confidence, np.array([is_right for _, _, is_right in found], bool))


def _marked_spans(judged: Judged) -> list[tuple[int, int, bool]]:
    """Where each starts and stops among the answers, and whether `SpanF1` would count it as right."""
    if has_annotation(judged.objects, judged.breaks):
        return [
            (sentence.start + span.first, sentence.start + span.stop, span in sentence.gold)
            for sentence in compared_spans(judged.truths, judged.answers, judged.objects, judged.breaks)
            for span in sorted(sentence.predicted)
        ]
    gold = {*spans_in(judged.truths, "abstain", judged.breaks)}
    return [(span[0], span[1], span in gold) for span in spans_in(judged.answers, "abstain", judged.breaks)]


def precisions(
    confidence: NDArray[np.float64], is_right: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float64]]:
    """Each confidence, from the highest; how many answers reach it; and the share of those that are right."""
    order = np.argsort(-confidence, kind="stable")
    confidence, right = confidence[order], np.cumsum(is_right[order])
    lasts = np.flatnonzero(np.diff(confidence, append=-1))
    return confidence[lasts], lasts + 1, right[lasts] / (lasts + 1)


def reliability(judged: Judged) -> Iterator[tuple[float, float, int]]:
    """For each tenth of the confidences that has answers: their mean confidence, their accuracy and their number."""
    bins = np.minimum((_BINS * judged.confidence).astype(int), _BINS - 1)
    for inside in (bins == each for each in np.unique(bins)):
        yield float(judged.confidence[inside].mean()), float(judged.is_right[inside].mean()), int(inside.sum())


def calibration_error(judged: Judged) -> float:
    return sum(count * abs(mean - accuracy) for mean, accuracy, count in reliability(judged)) / len(judged.confidence)
