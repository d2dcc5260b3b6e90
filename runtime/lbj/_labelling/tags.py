"""Turning beliefs about single tokens into well-formed spans."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._inference.tag_schemes import Scheme, scheme_of
from lbj._metrics.tags import meaning_of
from lbj.data._sentences import Token


def are_tags(labels: Sequence[Any], items: Sequence[Any]) -> bool:
    has_spans = any(label != "O" for label in labels)
    return has_spans and None not in map(meaning_of, labels) and all(isinstance(each, Token) for each in items)


def scheme_for(name: str, labels: Sequence[Any]) -> Scheme:
    """The scheme of these tags. If no tag marks a beginning, any tag may begin a span."""
    has_beginnings = any(meaning and meaning.begins for meaning in map(meaning_of, labels))
    return scheme_of(name, tuple(labels), not has_beginnings)


def runs_of(tokens: Sequence[Token]) -> Iterator[list[int]]:
    """The places of each run of neighbours in a sentence, in that sentence's order."""
    by_sentence: dict[int, list[int]] = {}
    for place, token in enumerate(tokens):
        by_sentence.setdefault(id(token.sentence), []).append(place)
    for places in by_sentence.values():
        run: list[int] = []
        for place in sorted(places, key=lambda each: tokens[each].index):
            if run and tokens[place].index != tokens[run[-1]].index + 1:
                yield run
                run = []
            run.append(place)
        yield run


class Decoder:
    """Finds the likeliest tags that a scheme allows, by Viterbi's algorithm."""

    def __init__(self, scheme: Scheme) -> None:
        # The last row and column are the edge of the sentence.
        tags = [*scheme.tags, None]
        allowed = [[scheme.may_follow(one, other) for other in tags] for one in tags]
        self._steps = np.where(allowed, 0, -np.inf)

    def is_well_formed(self, tags: NDArray[np.int64]) -> bool:
        edged = np.concatenate([[-1], tags, [-1]])
        return not self._steps[edged[:-1], edged[1:]].any()

    def best(self, scores: NDArray[np.float64]) -> NDArray[np.int64]:
        """`scores` has a row of finite logarithms for each token."""
        tags: NDArray[np.int64] = scores.argmax(axis=1)
        if self.is_well_formed(tags):
            return tags
        steps, total, trail = self._steps[:-1, :-1], self._steps[-1, :-1] + scores[0], []
        for row in scores[1:]:
            trail.append((ways := total[:, None] + steps).argmax(axis=0))
            total = ways.max(axis=0) + row
        tags[-1] = (total + self._steps[:-1, -1]).argmax()
        for place in reversed(range(len(trail))):
            tags[place] = trail[place][tags[place + 1]]
        return tags
