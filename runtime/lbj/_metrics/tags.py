"""Tags that mark spans, in the schemes BIO, BIOES, BILOU and BMES."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from lbj._errors import LbjError, brief


class Meaning(NamedTuple):
    """A tag's kind of span, or None outside any; and whether the span must begin, and end, here."""

    kind: str | None
    begins: bool = False
    ends: bool = False


OUTSIDE = Meaning(None)


def meaning_of(tag: object) -> Meaning | None:
    """None if it is no tag."""
    if tag == "O":
        return OUTSIDE
    prefix, dash, kind = str(tag)[:1], str(tag)[1:2], str(tag)[2:]
    return Meaning(kind, prefix in "BSU", prefix in "ELSU") if prefix and prefix in "BIMELSU" and dash in "-_" else None


def checked_meaning(tag: object, user: str) -> Meaning:
    if (meaning := meaning_of(tag)) is None:
        raise LbjError(f'{user} takes tags such as "B-NP", "I-NP" and "O", not {brief(tag)}.')
    return meaning


def spans_in(tags: Sequence[Any], user: str, breaks: Collection[int] = ()) -> Iterator[tuple[int, int, str]]:
    """As the CoNLL scorer reads them: a tag that cannot continue a span begins one. None goes past a break."""
    meanings = {tag: checked_meaning(tag, user) for tag in dict.fromkeys([*tags, "O"])}
    start, open_kind = 0, None
    for place, (kind, begins, ends) in enumerate(map(meanings.__getitem__, [*tags, "O"])):
        if begins or kind != open_kind or place in breaks:
            if open_kind is not None:
                yield start, place, open_kind
            start, open_kind = place, kind
        if ends and kind is not None:
            yield start, place + 1, kind
            open_kind = None


def sentence_starts(objects: Sequence[Any]) -> set[int]:
    """The places at which the objects' `.sentence` changes."""
    sentences = [getattr(each, "sentence", None) for each in objects]
    return {place for place in range(1, len(sentences)) if sentences[place] != sentences[place - 1]}
