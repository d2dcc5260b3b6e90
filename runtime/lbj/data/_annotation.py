"""The spans and relations that were annotated in a sentence.

They are stored as plain tuples, which pickle with no cycle and which `attachments_of` knows cannot change.
"""

from __future__ import annotations

import bisect
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from lbj._errors import DataError, brief

# A span's start, end and label, in characters; and a relation's two spans and label.
Marking: TypeAlias = tuple[int, int, str]
Relating: TypeAlias = tuple[Marking, Marking, str]
# The index of a span's first token, and that after its last.
Extent: TypeAlias = tuple[int, int]


class Annotated(NamedTuple):
    """A span, with the tokens that it touches."""

    extent: Extent
    start: int
    end: int
    label: str


def annotate(sentence: object, spans: Iterable[Marking], relations: Iterable[Relating] = ()) -> None:
    vars(sentence)["_annotation"] = ordered = tuple(sorted({*spans}))
    places = {span: place for place, span in enumerate(ordered)}
    if numbered := {(places[first], places[second], label) for first, second, label in relations}:
        vars(sentence)["_relations"] = tuple(sorted(numbered))


def annotation_of(sentence: object) -> tuple[Marking, ...] | None:
    """Its spans as they were annotated, or None if it has no annotation."""
    found: tuple[Marking, ...] | None = getattr(sentence, "_annotation", None)
    return found


def relations_of(sentence: object) -> tuple[tuple[int, int, str], ...]:
    """The places of each relation's two spans in the annotation, and its label."""
    return getattr(sentence, "_relations", ())


def annotated_spans(sentence: Any) -> list[Annotated]:
    if not (annotation := annotation_of(sentence)):
        return []
    starts, ends = [token.start for token in sentence.tokens], [token.end for token in sentence.tokens]
    return [
        Annotated((bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)), start, end, label)
        for start, end, label in annotation
    ]


def span_labels(sentence: Any) -> dict[Extent, str]:
    """The label of each annotated run of tokens. If spans touch the same tokens the longest wins, as in the tags."""
    by_length = sorted(annotated_spans(sentence), key=lambda each: each.start - each.end)
    return {each.extent: each.label for each in reversed(by_length)}


def relation_labels(sentence: object) -> dict[tuple[Extent, Extent], str]:
    """The label of each related pair of runs. If relations join the same tokens, the first wins."""
    spans = annotated_spans(sentence) if relations_of(sentence) else []
    return {(spans[one].extent, spans[other].extent): label for one, other, label in reversed(relations_of(sentence))}


def tags_for(
    tokens: Sequence[tuple[int, int]],
    spans: Iterable[tuple[int, int, str | None]],
    note: Callable[[Literal["VOID", "OVERLAP", "CUT"], int, int], None] = lambda *_: None,
) -> list[str]:
    """The BIO tags of tokens at these offsets. `note` is told of each span that they cannot hold as it is."""
    starts, ends, tags = [start for start, _ in tokens], [end for _, end in tokens], ["O"] * len(tokens)
    for start, end, label in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
        first, stop = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        if label is None or start == end or first == stop:
            note("VOID", start, end)
        # A longer span cannot lie inside this one, so it would hold one of the ends.
        elif tags[first] != "O" or tags[stop - 1] != "O":
            note("OVERLAP", start, end)
        else:
            if starts[first] < start or end < ends[stop - 1]:
                note("CUT", start, end)
            tags[first:stop] = [f"B-{label}"] + [f"I-{label}"] * (stop - first - 1)
    return tags


def by_characters(
    tokens: Sequence[tuple[int, int]], spans: Iterable[Any], relations: Iterable[Any]
) -> tuple[list[Marking], list[Relating]]:
    """Convert spans given by token indexes, and relations given by span indexes, to character offsets."""
    marked, related = list[Marking](), list[Relating]()
    for span in spans:
        first, stop, label = _triple(span, "span as (first, stop, label)")
        if not 0 <= first < stop <= len(tokens):
            raise DataError(
                f"The span {brief(span)} is not within the {len(tokens):,} words. "
                "It counts words from 0, and stops after its last."
            )
        marked.append((tokens[first][0], tokens[stop - 1][1], label))
    for relation in relations:
        one, other, label = _triple(relation, "relation as (first, second, label)")
        if not (0 <= one < len(marked) and 0 <= other < len(marked)):
            raise DataError(
                f"The relation {brief(relation)} names a span that is missing. "
                f"It counts the {len(marked):,} spans from 0, and not the words."
            )
        related.append((marked[one], marked[other], label))
    return marked, related


def _triple(given: Any, form: str) -> tuple[int, int, str]:
    try:
        one, other, label = given
        if isinstance(label, str) and label:
            return operator.index(one), operator.index(other), str(label)
    except (TypeError, ValueError):
        pass
    raise DataError(f"Sentence.of takes each {form}, with two whole numbers and a string, not {brief(given)}.")
