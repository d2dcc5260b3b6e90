"""doccano's records: a text beside a list of spans. Most files that people write themselves have this shape too."""

from collections.abc import Iterator
from typing import Any

from lbj._errors import brief
from lbj.data._exports.links import id_of, links_by_id, listed_relations
from lbj.data._exports.tasks import Link, Task, key_of_text, marks_of, metadata_of
from lbj.data._text import BadLine

SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations")


def task_of(record: dict[str, Any], text_key: str | None) -> Task:
    # Some releases call the text "data".
    key = key_of_text(record, text_key, ("text", "data"))
    spans = list(listed_spans(record))
    # Early releases put the spans of all users in one record. Later ones write a file for each, and people join those.
    users = [span.get("user") if isinstance(span, dict) else None for span in spans]
    last = next((user for user in reversed(users) if user is not None), None)
    own = [span for span, user in zip(spans, users, strict=True) if user in (last, None)]
    return Task(
        record[key],
        [mark for span in own for mark in marks_of(span, key=id_of(span))],
        metadata_of(record, key),
        _links(record, spans, own),
        has_other_annotations=len(own) < len(spans),
        may_be_doccanos="id" in record,
        identity=str(record["id"]) if "id" in record and "Comments" in record else None,
    )


def _links(record: dict[str, Any], spans: list[Any], own: list[Any]) -> list[Link]:
    """Those between other users' spans go with those spans."""
    if not (relations := listed_relations(record)):
        return []
    by_id: dict[str | None, Any] = {}
    for span in spans:
        if (key := id_of(span)) is not None and by_id.setdefault(key, span) != span:
            raise BadLine(f"two spans have the id {key}, so a relation cannot name either. One is {brief(span)}.")
    others = by_id.keys() - {*map(id_of, own)}
    links = (link for each in relations for link in links_by_id(each, by_id, "type", "label"))
    return [link for link in links if not {link.first, link.second} <= others]


def listed_spans(record: dict[str, Any]) -> Iterator[Any]:
    """Label Studio's regions may be under any name. A list of strings holds the labels of the whole text."""
    for key, items in record.items():
        for item in items if isinstance(items, list) else ():
            if is_region(item) or (key in SPAN_KEYS and not isinstance(item, str)):
                yield item


def is_region(item: Any) -> bool:
    return isinstance(item, dict) and "labels" in item and "start" in item
