"""A text and its spans, as any tool's record is read."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lbj._errors import brief
from lbj.data._text import BadLine


class Mark(NamedTuple):
    """A span as the tool wrote it.

    `quote` is the text that it says it covers, and `pieces` the tokens that it names. Relations name its `key`.
    """

    start: int
    end: int
    label: str | None
    quote: str | None = None
    pieces: str | None = None
    key: Hashable = None


class Link(NamedTuple):
    """A relation, from one mark's key to another's. An end that is no mark, such as a bare token, has no key."""

    first: Hashable
    second: Hashable
    label: str


@dataclass(slots=True)
class Task:
    """A text, and what was marked in it."""

    text: str = ""
    marks: list[Mark] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    # True if it was accepted or submitted, False if it was not, and None if the export does not say.
    is_done: bool | None = None
    has_other_annotations: bool = False
    is_combined: bool = False
    is_partial: bool = False
    # Of the tools, only doccano can count graphemes, and it gives each record an id.
    may_be_doccanos: bool = False
    place: str = ""
    # Why its spans cannot be right, if they cannot.
    fault: str | None = None
    # The tool's name for the text, where several records may annotate one text. A higher `order` was made later.
    identity: Hashable = None
    order: int = 0
    # Only Prodigy's records have one. A session may have been asked for only some of the labels.
    session: str | None = None


def key_of_text(record: dict[str, Any], given: str | None, usual: Iterable[str]) -> str:
    for key in usual if given is None else (given,):
        if isinstance(record.get(key), str):
            return key
    strings = [key for key, value in record.items() if isinstance(value, str)]
    advice = f"Pass text_key= to pick one of {brief(strings)}." if strings else f"Its keys are {brief(list(record))}."
    raise BadLine(f"this record has no text under {given or 'text'!r}. {advice}")


def metadata_of(record: dict[str, Any], text_key: str) -> dict[str, str]:
    return {
        key: str(value) for key, value in record.items() if key != text_key and isinstance(value, str | int | float)
    }


def marks_of(span: Any, pieces: str | None = None, key: Hashable = None) -> list[Mark]:
    """A mark for each of the span's labels."""
    match span:
        case {"answer": "reject" | "ignore"}:
            return []
        case [start, end, labels]:
            quote = None
        case {"start": start, "end": end} | {"start_offset": start, "end_offset": end}:
            labels, quote = span.get("labels", span.get("label")), span.get("text")
        case _:
            raise BadLine(f"{brief(span)} is not a span, which has a start, an end and a label.")
    # A table with a blank cell has its numbers as floats.
    if type(start) is float or type(end) is float:
        start, end = (int(at) if type(at) is float and at.is_integer() else at for at in (start, end))
    if type(start) is not int or type(end) is not int:
        raise BadLine(
            f"the span {brief(span)} does not start and end at whole numbers, written with no quotes. "
            "Only plain text can be read, and not HTML, dialogue or sound."
        )
    labels = labels if isinstance(labels, list) else [] if labels in (None, "") else [labels]
    if not all(type(label) in (str, int) for label in labels):
        raise BadLine(f"the label of the span {brief(span)} is not text.")
    quote = quote if isinstance(quote, str) and quote else None
    texts: list[str | None] = [*map(str, labels)] or [None]
    return [Mark(start, end, label, quote, pieces, key) for label in texts]
