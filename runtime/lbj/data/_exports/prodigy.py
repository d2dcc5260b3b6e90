"""Prodigy's records, each of which is one answer to one question about a text."""

from typing import Any

from lbj.data._exports.doccano import listed_spans
from lbj.data._exports.tasks import Task, key_of_text, marks_of, metadata_of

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
    return Task(
        record[key],
        marks,
        metadata_of(record, key),
        is_done=True if "answer" in record and view not in _VIEWS_WITHOUT_SPANS else None,
        is_partial=view == "ner",
        identity=identity,
        session=str(record.get("_session_id") or record.get("_annotator_id")),
    )


def _pieces(span: Any, tokens: Any) -> str | None:
    """The tokens that a span names, without the signs that say whether a word piece starts a word."""
    try:
        covered = tokens[span["token_start"] : span["token_end"] + 1]
        return (
            "".join(token["text"].removeprefix("##").removeprefix("▁").removeprefix("Ġ") for token in covered) or None
        )
    except (LookupError, TypeError, AttributeError):
        return None
