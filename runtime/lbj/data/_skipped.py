"""Annotated sentences that gave no candidate.

A list of pairs has no trace of a sentence in which only one span was found, yet that sentence's relations were missed.
So the sentences that are searched for candidates are noted while some data is made. One that gave none is then attached
to a candidate of the sentence before it, and goes with that into any fold.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from lbj.data._annotation import annotation_of
from lbj.data._ends import Ends
from lbj.data._span import Span

_SEARCHED: ContextVar[dict[Any, None] | None] = ContextVar("searched", default=None)
_END = object()


def is_candidate(item: object) -> bool:
    """Whether it is a span, or a pair of spans."""
    return type(item) is Span or is_pair_of_spans(item)


def is_pair_of_spans(item: object) -> bool:
    return isinstance(item, Ends) and type(item.first) is type(item.second) is Span


def note_searched(sentences: Iterable[object]) -> None:
    if (searched := _SEARCHED.get()) is not None:
        searched.update((each, None) for each in sentences if annotation_of(each) is not None)


def with_skipped(make: Callable[[], Any]) -> Any:
    """What `make` gives. If that is an iterator, the skipped sentences are attached once it ends."""
    searched: dict[Any, None] = {}
    with noting(searched):
        given = make()
    if isinstance(given, Iterator):
        return itertools.chain.from_iterable(_stretches(given, searched))
    if searched and isinstance(given, Sequence):
        attach_skipped(given, searched)
    return given


@contextlib.contextmanager
def noting(searched: dict[Any, None]) -> Iterator[None]:
    before = _SEARCHED.set(searched)
    try:
        yield
    finally:
        _SEARCHED.reset(before)


def _next(items: Iterator[Any], searched: dict[Any, None]) -> Any:
    """The next item, with searches noted. Entering `noting` for each would cost more than making a candidate."""
    before = _SEARCHED.set(searched)
    try:
        return next(items, _END)
    finally:
        _SEARCHED.reset(before)


def _stretches(items: Iterator[Any], searched: dict[Any, None]) -> Iterator[Iterable[Any]]:
    """Yield candidates one at a time, noting searches. Data that starts with another kind of object passes whole."""
    firsts: dict[int, Any] = {}
    while (item := _next(items, searched)) is not _END:
        if is_candidate(item):
            firsts.setdefault(id(item.sentence), item)
        elif not firsts:
            searched.clear()
            yield itertools.chain([item], items)
            return
        yield (item,)
    if searched:
        attach_skipped(firsts.values(), searched)


def attach_skipped(items: Iterable[Any], sentences: Iterable[object]) -> None:
    """`sentences` are all those that the items were drawn from, in order."""
    firsts: dict[int, Any] = {}
    for item in filter(is_candidate, items):
        item._skipped = [] if firsts.setdefault(id(item.sentence), item) is item else None  # noqa: SLF001
    carrier: Any = next(iter(firsts.values()), None)
    for sentence in sentences if firsts else ():
        if id(sentence) in firsts:
            carrier = firsts[id(sentence)]
        else:
            carrier._skipped.append(sentence)  # noqa: SLF001


def skipped_beside(item: Any) -> list[Any] | None:
    """The skipped sentences attached to this candidate, or None if that is not known."""
    found: list[Any] | None = item._skipped  # noqa: SLF001
    return found
