"""Tags that mark spans, in the schemes BIO, IOB1, BIOES, BILOU and BMES."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class SchemeVotes:
    """Tells IOB1 from BIO. In IOB1 a span starts with I-, unless it follows another of its kind."""

    _ENOUGH = 40

    def __init__(self) -> None:
        self._for = self._against = 0
        self._may_be = True

    def add(self, tags: Iterable[Any]) -> None:
        """Count the tags of one sentence. None stands for a token with no gold value."""
        before: Meaning | None = OUTSIDE
        for tag in tags:
            meaning = None if tag is None else meaning_of(tag)
            if tag is not None and (meaning is None or meaning.ends):
                self._may_be = False
                return
            if meaning and before and meaning.kind not in (None, before.kind):
                self._for += not meaning.begins
                self._against += meaning.begins
            before = meaning

    @property
    def is_decided(self) -> bool:
        return not self._may_be or abs(self._for - self._against) >= self._ENOUGH

    @property
    def is_iob1(self) -> bool:
        return self._may_be and self._for > self._against


def spans_in(tags: Sequence[Any], user: str, breaks: Collection[int] = ()) -> Iterator[tuple[int, int, str]]:
    """As the CoNLL scorer reads them: a tag that cannot continue a span begins one. None goes past a break."""
    names: dict[str, int] = {}
    firsts, stops, kinds = span_arrays(tags, user, breaks, names)
    return zip(firsts.tolist(), stops.tolist(), map(list(names).__getitem__, kinds.tolist()), strict=True)


def span_arrays(
    tags: Sequence[Any], user: str, breaks: Collection[int], names: dict[str, int]
) -> tuple[NDArray[np.intp], ...]:
    """Each span's first place, the place after its last, and its kind's number in `names`, which gains new kinds."""
    numbers = {tag: number for number, tag in enumerate(dict.fromkeys(["O", *tags]))}
    meanings = [checked_meaning(tag, user) for tag in numbers]
    table = [(-1 if kind is None else names.setdefault(kind, len(names)), *edges) for kind, *edges in meanings]
    kinds, begins, ends = np.array(table, np.intp)[[0, *map(numbers.__getitem__, tags), 0]].T
    # Whether a span stops short of each place, and of the end.
    is_edge = (kinds[1:] != kinds[:-1]) | (begins[1:] + ends[:-1] > 0)
    is_edge[list(breaks)] = True
    firsts = np.flatnonzero(is_edge & (kinds[1:] >= 0))
    return firsts, np.flatnonzero(is_edge & (kinds[:-1] >= 0)), kinds[firsts + 1]


def sentence_starts(objects: Sequence[Any]) -> set[int]:
    """The places at which the objects' `.sentence` changes."""
    sentences = [getattr(each, "sentence", None) for each in objects]
    return {place for place in range(1, len(sentences)) if sentences[place] != sentences[place - 1]}
