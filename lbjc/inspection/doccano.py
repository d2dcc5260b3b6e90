"""A sentence and what was found in it, as a record that doccano imports and `read_spans` reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lbj._tools import places_in, spans_at, text_of, units_for, words_of
from lbj.data import Pair, Sentence, Span


def tokens_as_spans(sentence: Sentence, labels: Sequence[Any]) -> list[Span]:
    """One span for each token, for labels such as parts of speech, which mark no spans themselves."""
    marked: list[Any] = [(place, place + 1, label, None) for place, label in enumerate(labels) if label is not None]
    return spans_at(sentence, tuple(sentence.tokens), marked)


def doccano_record(sentence: Sentence, spans: Sequence[Span], relations: Sequence[Pair] | None) -> dict[str, Any]:
    text = getattr(sentence, "text", None) or " ".join(words_of(sentence))
    marks = list(dict.fromkeys(map(_mark, spans)))
    if relations is None and units_for(text) == ["characters"]:
        return {"text": text, "label": [*map(list, marks)]}
    # doccano counts offsets in graphemes. Each span also carries its text, from which a reader can detect that unit.
    offsets = {place: offset for offset, place in places_in(text, "graphemes").items()}
    entities = []
    for number, (start, end, label) in enumerate(marks):
        while start not in offsets:
            start -= 1
        while end not in offsets:
            end += 1
        edges = {"start_offset": offsets[start], "end_offset": offsets[end]}
        entities.append({"id": number, **edges, "label": label, "text": text[start:end]})
    if relations is None:
        return {"text": text, "label": entities}
    links = [
        {
            "from_id": marks.index(_mark(each.first)),
            "to_id": marks.index(_mark(each.second)),
            "type": text_of(each.label),
        }
        for each in relations
    ]
    return {"text": text, "entities": entities, "relations": links}


def _mark(span: Span) -> tuple[int, int, str]:
    return span.start, span.end, text_of(span.label)
