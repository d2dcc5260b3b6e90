"""Tools count offsets in different units. Those that run in a browser often count an emoji as two."""

import itertools
from collections.abc import Iterable
from typing import Literal, TypeAlias

from lbj._errors import brief
from lbj.data._exports import Mark
from lbj.data._text import BadLine
from lbj.data._tokenizer import graphemes

Unit: TypeAlias = Literal["characters", "utf-16", "graphemes"]

_LAST_SINGLE_UNIT = "\uffff"


def in_characters(text: str, marks: list[Mark], stated: Unit | None) -> list[Mark]:
    """The marks, with offsets that index the text. If the unit is not stated, it must be provable or not matter."""
    units: list[Unit] = ["characters", "utf-16"] if stated is None else [stated]
    readings = {unit: _converted(text, marks, unit) for unit in units}
    possible = list(readings.values())
    if any(mark.quote for mark in marks):
        possible = [each for each in possible if all(_fits(text, mark) for mark in each)] or possible[:1]
    first, last = possible[0], possible[-1]
    for position, mark in enumerate(marks):
        if first[position] != last[position]:
            choices = [f'offsets="{unit}" gives {_shown(text, each[position])}' for unit, each in readings.items()]
            raise BadLine(
                f"the span from {mark.start} to {mark.end} depends on whether an emoji or a rare character counts as "
                f"one or two: {', and '.join(choices)}. Pass the one that is right."
            )
        if not _fits(text, first[position]):
            quoted = f", but the export says {brief(mark.quote)}" if mark.quote else ""
            raise BadLine(
                f"the span from {mark.start} to {mark.end} gives {_shown(text, first[position])}{quoted}. "
                f"The text is {brief(text)}. If it was edited after it was annotated, export it again. "
                "Otherwise check text_key= and offsets=."
            )
    return first


def _converted(text: str, marks: list[Mark], unit: Unit) -> list[Mark]:
    """An offset outside the text, or inside a character, becomes -1."""
    if not marks or unit == "characters" or (unit == "utf-16" and max(text, default="") <= _LAST_SINGLE_UNIT):
        return [_moved(mark, *(at if 0 <= at <= len(text) else -1 for at in mark[:2])) for mark in marks]
    if unit == "utf-16":
        places = {at: index for index, at in enumerate(_starts(1 + (each > _LAST_SINGLE_UNIT) for each in text))}
    else:
        places = dict(enumerate(_starts(map(len, graphemes(text)))))
    return [_moved(mark, places.get(mark.start, -1), places.get(mark.end, -1)) for mark in marks]


def _moved(mark: Mark, start: int, end: int) -> Mark:
    return Mark(start, end, mark.label, mark.quote)


def _starts(lengths: Iterable[int]) -> Iterable[int]:
    return itertools.accumulate(lengths, initial=0)


def _fits(text: str, mark: Mark) -> bool:
    if not 0 <= mark.start <= mark.end:
        return False
    return not mark.quote or _plain(text[mark.start : mark.end]) == _plain(mark.quote)


def _plain(text: str) -> str:
    """Tools trim their quotes and spell out their line ends, and word pieces may be in lower case."""
    return "".join(text.replace("\\n", "").replace("\\r", "").casefold().split())


def _shown(text: str, mark: Mark) -> str:
    return brief(text[mark.start : mark.end]) if 0 <= mark.start <= mark.end else "no part of the text"
