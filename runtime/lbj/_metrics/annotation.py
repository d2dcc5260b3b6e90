"""Spans as people annotated them, by their offsets. Tags hold a span only if it is whole tokens, and overlaps none."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from lbj._metrics.tags import spans_in
from lbj.data._annotation import annotation_of
from lbj.data._sentences import Sentence, Token


class Placed(NamedTuple):
    """A span of one sentence. It touches the objects from `first` to before `stop`."""

    first: int
    stop: int
    kind: str
    # Its characters, if the sentence was annotated.
    offsets: tuple[int, int] | None = None


class Compared(NamedTuple):
    """One sentence's objects, from `start` to before `stop`, with its true spans and its predicted ones."""

    start: int
    stop: int
    gold: set[Placed]
    predicted: set[Placed]


def has_annotation(objects: Sequence[Any], breaks: Collection[int]) -> bool:
    return len(objects) > 0 and any(_annotation_at(objects[place]) is not None for place in (0, *breaks))


def _annotation_at(item: object) -> Sequence[tuple[int, int, str]] | None:
    return annotation_of(item.sentence) if isinstance(item, Token) and isinstance(item.sentence, Sentence) else None


def compared_spans(
    gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any], breaks: Collection[int]
) -> list[Compared]:
    """For each sentence. Where it has an annotation, that says where the true spans are."""
    by_tags = [
        Compared(start, stop, _marked(gold[start:stop]), _marked(predicted[start:stop]))
        for start, stop in _sentences(objects, breaks, len(gold))
    ]
    matcher, found = _Matcher(), []
    for start, stop, truths, guesses in by_tags:
        if len(tokens := objects[start:stop]) and (annotation := _annotation_at(tokens[0])) is not None:
            true = matcher.true_spans(truths, list(_placed(annotation, tokens)), tokens)
            found.append(Compared(start, stop, true, {_with_offsets(each, tokens) for each in guesses}))
        else:
            found.append(Compared(start, stop, truths, guesses))
    matcher.add_left_out()
    return found if matcher.is_about_annotation else by_tags


def _marked(tags: Sequence[Any]) -> set[Placed]:
    return {Placed(*each) for each in spans_in(tags, "SpanF1")}


class _Matcher:
    """Pairs gold tags' spans with annotated ones. A labeler may rename labels, drop some, or tag something else."""

    def __init__(self) -> None:
        # What the labeler makes of each annotated label.
        self._kinds: dict[str, str | None] = {}
        self._paired = self._unpaired = 0
        # The spans that tags could not hold, each with the true spans of its sentence.
        self._left_out: list[tuple[set[Placed], Placed]] = []

    @property
    def is_about_annotation(self) -> bool:
        return self._paired >= self._unpaired

    def true_spans(self, tagged: set[Placed], annotated: list[Placed], tokens: Sequence[Token]) -> set[Placed]:
        true, touching = set[Placed](), Counter[int]()
        by_tokens: dict[tuple[int, int], list[Placed]] = {}
        for span in annotated:
            by_tokens.setdefault((span.first, span.stop), []).append(span)
            touching.update(range(span.first, span.stop))
        for own in sorted(tagged):
            if alike := by_tokens.get((own.first, own.stop)):
                alike.remove(span := next((each for each in alike if each.kind == own.kind), alike[0]))
                self._kinds[span.kind] = own.kind
                self._paired += 1
                true.add(span._replace(kind=own.kind))
            else:
                self._unpaired += 1
                true.add(_with_offsets(own, tokens))
        for span in itertools.chain(*by_tokens.values()):
            # The reader tags every span that has its tokens to itself, so it was the labeler that dropped this one.
            if max(map(touching.__getitem__, range(span.first, span.stop)), default=0) == 1:
                self._kinds.setdefault(span.kind, None)
            else:
                self._left_out.append((true, span))
        return true

    def add_left_out(self) -> None:
        """Call it last, when it is known what the labeler would have made of them."""
        keeps_labels = all(label == kind for label, kind in self._kinds.items())
        for true, span in self._left_out:
            if (kind := self._kinds.get(span.kind, span.kind if keeps_labels else None)) is not None:
                true.add(span._replace(kind=kind))


def _sentences(objects: Sequence[Any], breaks: Collection[int], count: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each sentence. One sentence given twice in a row counts as two."""
    again = (
        place
        for place, (before, item) in enumerate(itertools.pairwise(objects), 1)
        if isinstance(item, Token) and isinstance(before, Token) and item.index <= before.index
    )
    return itertools.pairwise(sorted({0, *breaks, *again, count}))


def _placed(annotation: Sequence[tuple[int, int, str]], tokens: Sequence[Token]) -> Iterator[Placed]:
    """If only some of a sentence's tokens are tested, so are only the spans that touch those."""
    sentence = tokens[0].sentence
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]
    for start, end, label in annotation:
        first, stop = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        if first < stop or len(tokens) == len(sentence):
            yield Placed(first, stop, str(label), trimmed(sentence.text, start, end))


def _with_offsets(span: Placed, tokens: Sequence[Token]) -> Placed:
    return span._replace(offsets=trimmed(tokens[0].sentence.text, tokens[span.first].start, tokens[span.stop - 1].end))


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A double click selects the space after a word too."""
    marked = text[start:end]
    start += len(marked) - len(marked.lstrip())
    return start, start + len(marked.strip())
