"""What the tools' relations have in common."""

from collections.abc import Collection
from typing import Any

from lbj._errors import brief
from lbj.data._exports.tasks import Link
from lbj.data._text import BadLine

# Label Studio lets a relation go without a label.
_UNNAMED = "related"


def id_of(item: Any, field: str = "id") -> str | None:
    """As text. A table with a blank cell has its numbers as floats."""
    given = item.get(field) if isinstance(item, dict) else None
    return None if given is None else str(int(given) if type(given) is float and given.is_integer() else given)


def listed_relations(record: dict[str, Any]) -> list[dict[str, Any]]:
    """A list of strings or numbers under that name is a field of the user's own."""
    found = record.get("relations")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def labels_of(relation: dict[str, Any], *fields: str) -> list[str]:
    given = next((relation[each] for each in fields if relation.get(each) not in (None, "", [])), _UNNAMED)
    labels = given if isinstance(given, list) else [given]
    if not all(type(label) in (str, int) for label in labels):
        raise BadLine(f"the label of the relation {brief(relation)} is not text.")
    return [*map(str, labels)]


def links_by_id(relation: dict[str, Any], ids: Collection[str | None], *label_fields: str) -> list[Link]:
    """For a relation with a `from_id` and a `to_id`. `ids` are those of the record's spans."""
    ends = [id_of(relation, field) for field in ("from_id", "to_id")]
    for end in ends if any(ends) else ():
        if end is None or end not in ids:
            raise BadLine(
                f"the relation from {ends[0]} to {ends[1]} names a span that is missing: none has the id {end}. "
                "If that span was deleted, delete the relation too."
            )
    return [Link(ends[0], ends[1], label) for label in labels_of(relation, *label_fields)]
