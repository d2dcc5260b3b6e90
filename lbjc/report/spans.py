"""Sentences with their wrong spans marked, or their wrong relations listed."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, TypeVar

from lbj._tools import (
    Placed,
    Related,
    Tested,
    compared_candidates,
    compared_relations,
    compared_spans,
    is_candidate,
    sentence_starts,
)
from lbjc.inspection.wording import in_context, label_text, shortened
from lbjc.report.findings import LabelRow, Spans, Stretch

_MOST_SHOWN = 12
_WORDS_AROUND, _MOST_WORDS = 12, 60
_MOST_RELATIONS = 20
_Item = TypeVar("_Item")


def spans(tested: Tested, types: Sequence[LabelRow]) -> Spans:
    wrong = [(tokens, gold, given) for tokens, gold, given in _compared(tested) if gold != given]
    shown = []
    for tokens, gold, given in _evenly(wrong):
        first = max(min(gold ^ given).first - _WORDS_AROUND, 0)
        window = range(first, min(first + _MOST_WORDS, len(tokens)))
        ends = [Stretch("…")] * (first > 0), [Stretch("…")] * (window.stop < len(tokens))
        above, below = (
            [*ends[0], *_marked(tokens, window, sorted(own, key=_outer_first), other), *ends[1]]
            for own, other in ((gold, given), (given, gold))
        )
        shown.append((above, below))
    return Spans(types, len(wrong), shown)


def _compared(tested: Tested) -> Iterator[tuple[Sequence[Any], set[Placed], set[Placed]]]:
    """Each sentence's tokens, its gold spans and its predicted ones."""
    if is_candidate(tested.objects[0]):
        for sentence, gold, given in compared_candidates(tested.gold, tested.predicted, tested.objects):
            yield getattr(sentence, "tokens", ()), gold, given
        return
    predicted, breaks = tested.sure_tags or tested.predicted, sentence_starts(tested.objects)
    for start, stop, gold, given in compared_spans(tested.gold, predicted, tested.objects, breaks):
        yield tested.objects[start:stop], gold, given


def _evenly(wrong: list[_Item]) -> list[_Item]:
    return wrong[:: math.ceil(len(wrong) / _MOST_SHOWN) or 1]


def _outer_first(span: Placed) -> tuple[int, int, Placed]:
    return span.first, -span.stop, span


def _marked(tokens: Sequence[Any], window: range, own: list[Placed], other: Collection[Placed]) -> Iterator[Stretch]:
    """A span that crosses an edge of the window, or of the span around it, is shown in parts."""
    place = window.start
    for rank, span in enumerate(own):
        if not (inside := range(max(span.first, place), min(span.stop, window.stop))):
            continue
        if place < inside.start:
            yield Stretch(_words(tokens, place, inside.start))
        inner = [each for each in own[rank + 1 :] if each.first < inside.stop]
        nested = [*_marked(tokens, inside, inner[:_MOST_WORDS], other)] if inner else []
        yield Stretch(_words(tokens, inside.start, inside.stop), _kind(span), span in other, nested)
        place = inside.stop
    if place < window.stop:
        yield Stretch(_words(tokens, place, window.stop))


def _words(tokens: Sequence[Any], first: int, stop: int) -> str:
    return " ".join(shortened(in_context(token)[1], 40) for token in tokens[first:stop])


def _kind(found: Placed | Related) -> str:
    return label_text(found.kind) if found.kind else "span"


def relations(tested: Tested, kinds: Sequence[LabelRow]) -> Spans:
    compared = compared_relations(tested.gold, tested.predicted, tested.objects, tested.end_types)
    wrong = [each for each in compared if each.gold != each.predicted]
    shown, texts = [], []
    for sentence, gold, given in _evenly(wrong):
        tokens, fault = getattr(sentence, "tokens", ()), min(gold ^ given)
        first = max(min(fault.first.first, fault.second.first) - _WORDS_AROUND, 0)
        stop = first + _MOST_WORDS
        texts.append("… " * (first > 0) + _words(tokens, first, stop) + " …" * (stop < len(tokens)))
        shown.append((_listed(tokens, gold, given), _listed(tokens, given, gold)))
    return Spans(kinds, len(wrong), shown, texts)


def _listed(tokens: Sequence[Any], own: set[Related], other: set[Related]) -> list[Stretch]:
    """The relations in `own`, with the wrong ones first."""

    def named(span: Placed) -> str:
        return f"{shortened(_words(tokens, span.first, span.stop), 80)} ({_kind(span)})"

    in_order = sorted(own, key=lambda each: (each in other, each))[:_MOST_RELATIONS]
    listed = [Stretch(f"{named(each.first)} → {named(each.second)}", _kind(each), each in other) for each in in_order]
    return listed + [Stretch("…")] * (len(own) > len(listed))
