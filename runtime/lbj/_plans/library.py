"""The classifiers of `lbj.text`: what each takes, and the node that computes it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lbj._errors import FeatureError, brief
from lbj._features.sink import Sink
from lbj._parameters import is_count
from lbj._plans import spelling
from lbj._plans.nodes import Call, Column, Mapped, Node, Within
from lbj._plans.phrases import Phrases
from lbj._plans.raw_text import Gaps, Places, matcher_for
from lbj.data._positions import distance_of, length_of, order_of

# It fits a C integer, with room to add 1.
_LONGER_THAN_ANY_TEXT = sys.maxsize // 2
_OF_POSITIONS = {"Length": length_of, "Distance": distance_of, "Order": order_of}


class Reading(NamedTuple):
    """How a classifier reads a part. What `column` makes of the part is all that its features depend on."""

    node: Callable[[Column, bytes], Node]
    column: Callable[[Column], Column] | None = None


def reading_of(name: str, arguments: Sequence[Any]) -> Reading:
    if name == "Lookup":
        mapping = checked_mapping(*arguments)
        return Reading(spelling.Verbatim, lambda column: Mapped(spelling.KeyIn(column, mapping), mapping.get))
    if name in _OF_POSITIONS:
        return Reading(spelling.Verbatim, lambda column: Mapped(column, _OF_POSITIONS[name]))
    if name == "Gap":
        return Reading(spelling.Verbatim, Gaps)
    if name == "Matches":
        matcher = matcher_for(name, *arguments)
        return Reading(_place_in_match, lambda column: Places(column, matcher))
    if name == "Listed":
        phrases = Phrases(*arguments)
        return Reading(_places, lambda column: Mapped(column, phrases.places))
    if arguments and not (all(is_count(each) for each in arguments) and arguments[0] <= arguments[1]):
        shown = " and ".join(map(brief, arguments))
        raise FeatureError(f"{name} takes the least and the greatest length, as whole numbers from 1, not {shown}.")
    lengths = [min(each, _LONGER_THAN_ANY_TEXT) for each in arguments]
    return Reading(lambda column, head: getattr(spelling, name)(column, head, *lengths))


def checked_mapping(given: object) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping):
        raise FeatureError(f"Lookup takes a mapping, such as a dict or a table, not {brief(given)}.")
    return given


def _place_in_match(column: Column, head: bytes) -> Node:
    return Within(column, Call(lambda place, sink: sink.all_discrete("Matches", [place])), head, owner=b"Matches")


def _places(column: Column, head: bytes) -> Node:
    def sense(places: str, sink: Sink) -> None:
        sink.all_discrete("Listed", places.split())

    return Within(column, Call(sense), head, owner=b"Listed")
