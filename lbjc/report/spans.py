"""Sentences with their wrong spans marked."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

from lbj._tools import Tested, sentence_starts, spans_in
from lbjc.report.findings import LabelRow, Spans, Stretch
from lbjc.report.wording import in_context, label_text, shortened

_MOST_SHOWN = 12
_WORDS_AROUND, _MOST_WORDS = 12, 60

_Span = tuple[int, int, str]


def spans(tested: Tested, types: Sequence[LabelRow]) -> Spans:
    wrong, predicted = [], tested.sure_tags or tested.predicted
    for start, stop in itertools.pairwise([0, *sorted(sentence_starts(tested.objects)), len(tested.gold)]):
        gold, given = ({*spans_in(tags[start:stop], "SpanF1")} for tags in (tested.gold, predicted))
        if gold != given:
            wrong.append((start, stop, gold, given))
    shown = []
    for start, stop, gold, given in wrong[:: math.ceil(len(wrong) / _MOST_SHOWN) or 1]:
        first = max(min(gold ^ given)[0] - _WORDS_AROUND, 0)
        window = range(first, min(first + _MOST_WORDS, stop - start))
        words = {place: shortened(in_context(tested.objects[start + place])[1], 40) for place in window}
        ends = [Stretch("…")] * (first > 0), [Stretch("…")] * (window.stop < stop - start)
        above, below = (
            [*ends[0], *_marked(words, own, other), *ends[1]] for own, other in ((gold, given), (given, gold))
        )
        shown.append((above, below))
    return Spans(types, len(wrong), shown)


def _marked(words: dict[int, str], own: Collection[_Span], other: Collection[_Span]) -> Iterator[Stretch]:
    holders = {place: span for span in own for place in range(span[0], span[1])}
    for span, places in itertools.groupby(words, holders.get):
        text = " ".join(map(words.__getitem__, places))
        yield (
            Stretch(text) if span is None else Stretch(text, label_text(span[2]) if span[2] else "span", span in other)
        )
