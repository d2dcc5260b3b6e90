<<<<<<< Updated upstream
"""The records that doccano, Prodigy and Label Studio export, brought to one form."""

from collections.abc import Iterator
=======
"""A text and its spans, as any tool's record is read."""

from collections.abc import Hashable, Iterable
>>>>>>> Stashed changes
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lbj._errors import brief
from lbj.data._text import BadLine

<<<<<<< Updated upstream
_SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations")


class Mark(NamedTuple):
    """A span as the tool wrote it. `quote` is the text that it says it covers."""
=======

class Mark(NamedTuple):
    """A span as the tool wrote it.

    `quote` is the text that it says it covers, and `pieces` the tokens that it names.
    """
>>>>>>> Stashed changes

    start: int
    end: int
    label: str | None
    quote: str | None = None
<<<<<<< Updated upstream


@dataclass
=======
    pieces: str | None = None


@dataclass(slots=True)
>>>>>>> Stashed changes
class Task:
    """A text, and what was marked in it."""

    text: str = ""
    marks: list[Mark] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    # True if it was accepted or submitted, False if it was not, and None if the export does not say.
    is_done: bool | None = None
    has_other_annotations: bool = False
<<<<<<< Updated upstream
    is_partial: bool = False


def task_of(record: Any, text_key: str | None) -> Task:
    if not isinstance(record, dict):
        raise BadLine(f"{brief(record)} is not an object with a text and its spans.")
    if isinstance(record.get("data"), dict) and "text" not in record:
        return _label_studio_task(record, text_key)
    if record.get("answer", "accept") != "accept" and _is_prodigy(record):
        return Task(is_done=False)
    # Some releases of doccano call the text "data".
    key = _text_key(record, text_key, ("text", "data"))
    marks = [mark for span in _listed_spans(record) for mark in _marks(span, record.get("tokens"))]
    is_done = True if record.get("answer") == "accept" else None
    return Task(record[key], marks, _metadata(record, key), is_done, is_partial=record.get("_view_id") == "ner")


def _is_prodigy(record: dict[str, Any]) -> bool:
    """The other tools pass on the user's own fields, and one of those may be called "answer"."""
    return "spans" in record or "_task_hash" in record or record["answer"] in ("reject", "ignore")


def _label_studio_task(record: dict[str, Any], text_key: str | None) -> Task:
    annotations = _objects(record, "annotations" if "annotations" in record else "completions")
    submitted = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    if not submitted:
        return Task(is_done=False)
    best = [each for each in submitted if each.get("ground_truth")] or submitted
    # Choices, relations and notes are results too.
    spans = [each.get("value") for each in _objects(best[-1], "result") if str(each.get("type")).endswith("labels")]
    data = record["data"]
    strings = [key for key, value in data.items() if isinstance(value, str)]
    key = _text_key(data, text_key, tuple(strings) if len(strings) == 1 else ("text",))
    metadata = _metadata({"id": record.get("id")} | data, key)
    marks = [mark for span in spans for mark in _marks(span)]
    return Task(data[key], marks, metadata, is_done=True, has_other_annotations=len(best) > 1)


def _objects(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = record.get(key) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise BadLine(f"{key!r} must be a list of objects, not {brief(found)}.")
    return found


def _text_key(record: dict[str, Any], given: str | None, usual: tuple[str, ...]) -> str:
=======
    is_combined: bool = False
    is_partial: bool = False
    place: str = ""
    # Why its spans cannot be right, if they cannot.
    fault: str | None = None
    # The tool's name for the text, where several records may annotate one text. A higher `order` was made later.
    identity: Hashable = None
    order: int = 0
    # Only Prodigy's records have one. A session may have been asked for only some of the labels.
    session: str | None = None


def key_of_text(record: dict[str, Any], given: str | None, usual: Iterable[str]) -> str:
>>>>>>> Stashed changes
    for key in usual if given is None else (given,):
        if isinstance(record.get(key), str):
            return key
    strings = [key for key, value in record.items() if isinstance(value, str)]
    advice = f"Pass text_key= to pick one of {brief(strings)}." if strings else f"Its keys are {brief(list(record))}."
    raise BadLine(f"this record has no text under {given or 'text'!r}. {advice}")


<<<<<<< Updated upstream
def _metadata(record: dict[str, Any], text_key: str) -> dict[str, str]:
=======
def metadata_of(record: dict[str, Any], text_key: str) -> dict[str, str]:
>>>>>>> Stashed changes
    return {
        key: str(value) for key, value in record.items() if key != text_key and isinstance(value, str | int | float)
    }


<<<<<<< Updated upstream
def _listed_spans(record: dict[str, Any]) -> Iterator[Any]:
    """Label Studio's JSON-MIN has them under any name. A list of strings holds the labels of the whole text."""
    for key, items in record.items():
        for item in items if isinstance(items, list) else ():
            is_labelled_region = isinstance(item, dict) and "labels" in item and "start" in item
            if is_labelled_region or (key in _SPAN_KEYS and not isinstance(item, str)):
                yield item


def _marks(span: Any, tokens: Any = None) -> list[Mark]:
=======
def marks_of(span: Any, pieces: str | None = None) -> list[Mark]:
>>>>>>> Stashed changes
    """A mark for each of the span's labels."""
    match span:
        case {"answer": "reject" | "ignore"}:
            return []
        case [start, end, labels]:
            quote = None
        case {"start": start, "end": end} | {"start_offset": start, "end_offset": end}:
<<<<<<< Updated upstream
            labels, quote = span.get("labels", span.get("label")), span.get("text") or _quote_of_tokens(span, tokens)
=======
            labels, quote = span.get("labels", span.get("label")), span.get("text")
>>>>>>> Stashed changes
        case _:
            raise BadLine(f"{brief(span)} is not a span, which has a start, an end and a label.")
    if type(start) is not int or type(end) is not int:
        raise BadLine(f"the span {brief(span)} does not start and end at whole numbers. Only plain text can be read.")
    labels = labels if isinstance(labels, list) else [] if labels in (None, "") else [labels]
    if not all(type(label) in (str, int) for label in labels):
        raise BadLine(f"the label of the span {brief(span)} is not text.")
<<<<<<< Updated upstream
    quote = quote if isinstance(quote, str) else None
    return [Mark(start, end, str(label), quote) for label in labels] or [Mark(start, end, None, quote)]


def _quote_of_tokens(span: dict[str, Any], tokens: Any) -> str | None:
    """Prodigy's spans name their first and last tokens. A word piece starts with a ## that is not in the text."""
    try:
        covered = tokens[span["token_start"] : span["token_end"] + 1]
        return "".join(token["text"].removeprefix("##") for token in covered) or None
    except (LookupError, TypeError, AttributeError):
        return None
=======
    quote = quote if isinstance(quote, str) and quote else None
    return [Mark(start, end, str(label), quote, pieces) for label in labels] or [Mark(start, end, None, quote, pieces)]
>>>>>>> Stashed changes
