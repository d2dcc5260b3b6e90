"""spaCy's training pairs, NER Annotator's files of those, and what `Doc.to_json` writes."""

from typing import Any

from lbj._errors import brief
from lbj.data._exports.doccano import SPAN_KEYS
from lbj.data._exports.tasks import Mark, Task, key_of_text, marks_of, metadata_of
from lbj.data._text import BadLine


def is_pair(record: Any) -> bool:
    match record:
        case [str(), dict() | list()]:
            return True
    return False


def wrapped_pairs(record: Any) -> list[Any] | None:
    """The pairs of a file from NER Annotator, where a text that was skipped is null."""
    pairs = record.get("annotations") if isinstance(record, dict) else None
    return pairs if isinstance(pairs, list) and any(map(is_pair, pairs)) else None


def task_of_pair(text: str, annotation: dict[str, Any] | list[Any]) -> Task:
    fields = annotation if isinstance(annotation, dict) else {"entities": annotation}
    # An empty list of entities is how spaCy is told that a text has none.
    is_done = True if fields.get("entities") is not None or fields.get("spans") else None
    return Task(text, _marks(fields, "entities"), is_done=is_done if text else False)


def is_document(record: dict[str, Any]) -> bool:
    has_own_keys = isinstance(record.get("ents"), list) or isinstance(record.get("spans"), dict)
    return has_own_keys and not any(isinstance(record.get(key), list) for key in SPAN_KEYS)


def task_of_document(record: dict[str, Any], text_key: str | None) -> Task:
    key = key_of_text(record, text_key, ("text",))
    return Task(record[key], _marks(record, "ents"), metadata_of(record, key))


def _marks(fields: dict[str, Any], key: str) -> list[Mark]:
    """The entities, and the spans of each group."""
    groups = fields.get("spans") or {}
    marks = []
    for spans in [fields.get(key) or [], *(groups.values() if isinstance(groups, dict) else [groups])]:
        if not isinstance(spans, list):
            raise BadLine(f"{brief(spans)} is not a list of spans.")
        marks += [mark for span in spans for mark in marks_of(span)]
    return marks
