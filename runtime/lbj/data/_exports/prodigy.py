"""Prodigy's records, each of which is one answer to one question about a text."""

from collections.abc import Hashable, Iterator
from typing import Any

from lbj._errors import brief
from lbj.data._exports.doccano import listed_spans
from lbj.data._exports.links import labels_of, listed_relations
from lbj.data._exports.tasks import Link, Mark, Task, key_of_text, marks_of, metadata_of
from lbj.data._text import BadLine

# To accept a text in one of these says nothing about its spans.
_VIEWS_WITHOUT_SPANS = ("classification", "choice", "text", "text_input", "html")


def is_record(record: dict[str, Any]) -> bool:
    """The other tools pass on the user's own fields, and one of those may be called "answer"."""
    if "_task_hash" in record or "_input_hash" in record or record.get("answer") in ("accept", "reject", "ignore"):
        return True
    return isinstance(record.get("spans"), list) and ("answer" in record or "tokens" in record)


def task_of(record: dict[str, Any], text_key: str | None) -> Task:
    answer, view = record.get("answer", "accept"), record.get("_view_id")
    identity = str(record["_input_hash"]) if record.get("_input_hash") is not None else None
    if answer != "accept":
        text = record.get(text_key or "text")
        return Task(text if isinstance(text, str) else "", is_done=False, identity=identity)
    key = key_of_text(record, text_key, ("text", "data"))
    marks = [mark for span in listed_spans(record) for mark in marks_of(span, _pieces(span, record.get("tokens")))]
    # A span has no id. Its offsets and label name it in any record of its text.
    marks = [mark._replace(key=mark[:3]) for mark in marks]
    return Task(
        record[key],
        marks,
        metadata_of(record, key),
        [*_links(record, marks)],
        is_done=True if "answer" in record and view not in _VIEWS_WITHOUT_SPANS else None,
        is_partial=view == "ner",
        identity=identity,
        session=str(record.get("_session_id") or record.get("_annotator_id")),
    )


def _links(record: dict[str, Any], marks: list[Mark]) -> Iterator[Link]:
    for relation in listed_relations(record):
        first, second = (_key_of(relation.get(side), marks) for side in ("head_span", "child_span"))
        yield from (Link(first, second, label) for label in labels_of(relation, "label"))


def _key_of(end: Any, marks: list[Mark]) -> Hashable:
    """An end with no label is a token, which need not be a span.

    A span may have been relabelled since it was joined.
    """
    if not isinstance(end, dict):
        return None
    alike = [mark for mark in marks if (mark.start, mark.end) == (end.get("start"), end.get("end"))]
    if not alike and end.get("label"):
        raise BadLine(
            f"a relation names a span that is missing: the {brief(end['label'])} from {brief(end.get('start'))} "
            f"to {brief(end.get('end'))}. If that span was deleted, delete the relation too."
        )
    return next((mark.key for mark in alike if mark.label == end.get("label")), alike[0].key if alike else None)


def _pieces(span: Any, tokens: Any) -> str | None:
    """The tokens that a span names, without the signs that say whether a word piece starts a word."""
    try:
        covered = tokens[span["token_start"] : span["token_end"] + 1]
        return (
            "".join(token["text"].removeprefix("##").removeprefix("▁").removeprefix("Ġ") for token in covered) or None
        )
    except (LookupError, TypeError, AttributeError):
        return None
