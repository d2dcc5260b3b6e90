"""Sentences with their wrong spans marked."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

from lbj._tools import Placed, Tested, compared_spans, sentence_starts
from lbjc.report.findings import LabelRow, Spans, Stretch
from lbjc.report.wording import in_context, label_text, shortened

_MOST_SHOWN = 12
_WORDS_AROUND, _MOST_WORDS = 12, 60


def spans(tested: Tested, types: Sequence[LabelRow]) -> Spans:
    predicted, breaks = tested.sure_tags or tested.predicted, sentence_starts(tested.objects)
    sentences = compared_spans(tested.gold, predicted, tested.objects, breaks)
    wrong = [each for each in sentences if each.gold != each.predicted]
    shown = []
    for start, stop, gold, given in wrong[:: math.ceil(len(wrong) / _MOST_SHOWN) or 1]:
        first = max(min(gold ^ given).first - _WORDS_AROUND, 0)
        window = range(first, min(first + _MOST_WORDS, stop - start))
        words = {place: shortened(in_context(tested.objects[start + place])[1], 40) for place in window}
        ends = [Stretch("…")] * (first > 0), [Stretch("…")] * (window.stop < stop - start)
        above, below = (
            [*ends[0], *_marked(words, own, other), *ends[1]] for own, other in ((gold, given), (given, gold))
        )
        shown.append((above, below))
    return Spans(types, len(wrong), shown)


def _marked(words: dict[int, str], own: Collection[Placed], other: Collection[Placed]) -> Iterator[Stretch]:
    # Where annotated spans overlap, one that was missed is shown.
    in_order = sorted(own, key=lambda span: (span not in other, span))
    holders = {place: span for span in in_order for place in range(span.first, span.stop)}
    for span, places in itertools.groupby(words, holders.get):
        text = " ".join(map(words.__getitem__, places))
        yield (
            Stretch(text)
            if span is None
            else Stretch(text, label_text(span.kind) if span.kind else "span", span in other)
        )
