"""Bringing offsets to characters. A unit that is not stated must be shown by the export, or must not matter."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lbj._errors import DataError, brief
from lbj.data._exports.tasks import Mark, Task
from lbj.data._exports.units import Unit, places_in, units_for

_Readings = dict[Unit, list[Mark]]

# If offsets counted graphemes, reading this many spans as characters would almost surely split a letter from its mark.
_ENOUGH_SPANS = 8
_UNKNOWN_PIECE = re.compile(r"\[UNK\]|<unk>")


def in_characters(tasks: Iterable[Task], stated: Unit | None) -> Iterator[Task]:
    """The tasks, with offsets that index their texts, or else with a `fault`.

    From the first task that only the whole file can decide, all are held to the end.
    """
    doubts: dict[Unit, _Doubt] = {}
    held = []
    for task in tasks:
        if task.marks and task.is_done is not False:
            _convert(task, stated, doubts)
        if doubts:
            held.append(task)
        else:
            yield task
    for doubt in doubts.values():
        if not doubt.favours_characters():
            raise DataError(doubt.refusal)
    yield from held


def are_quoted_from(text: str, marks: list[Mark]) -> bool:
    """Whether the marks' quotes are at their offsets in this text, in any unit."""
    return any(all(_fits(text, mark) for mark in _converted(text, marks, unit)) for unit in units_for(text))


@dataclass
class _Flaws:
    """How many of the spans, as one unit reads them, nobody could have marked, and how many few people would."""

    impossible: int = 0
    unlikely: int = 0

    def add(self, text: str, mark: Mark) -> bool:
        """Returns whether the span has a flaw."""
        edges = (mark.start, mark.end)
        is_impossible = not _is_inside(mark) or any(_parts_a_letter(text, at) for at in edges)
        is_unlikely = is_impossible or _trimmed(text, mark) != edges or any(_parts_a_word(text, at) for at in edges)
        self.impossible += is_impossible
        self.unlikely += is_unlikely
        return is_unlikely


class _Doubt:
    """Evidence on a file's unit, from the spans with no quote that one other unit reads unlike "characters"."""

    def __init__(self) -> None:
        self.refusal = ""
        self._own, self._other, self._shows_flaw = _Flaws(), _Flaws(), False
        self._count, self._is_other_likely = 0, False

    def add(self, task: Task, readings: _Readings, unit: Unit) -> None:
        self._is_other_likely |= unit != "graphemes" or task.may_be_doccanos
        for position in _differences(task.text, readings["characters"], readings[unit]):
            self._count += 1
            is_flawed = self._own.add(task.text, readings["characters"][position])
            self._other.add(task.text, readings[unit][position])
            # A span that characters read badly is the best example.
            if not self.refusal or (is_flawed and not self._shows_flaw):
                self.refusal, self._shows_flaw = _refusal(task, readings, position), is_flawed

    def favours_characters(self) -> bool:
        """Whether characters read the spans no worse than the other unit, and either far better or with no rival.

        Without spaces, any reading cuts words.
        """
        counts = [(self._own.impossible, self._other.impossible), (self._own.unlikely, self._other.unlikely)]
        is_clean = not self._is_other_likely and self._count >= _ENOUGH_SPANS and not self._own.impossible
        is_better = is_clean or any(2 * own < other for own, other in counts)
        return is_better and all(own <= other for own, other in counts)


def _convert(task: Task, stated: Unit | None, doubts: dict[Unit, _Doubt]) -> None:
    text = task.text
    readings = {unit: _converted(text, task.marks, unit) for unit in (units_for(text) if stated is None else [stated])}
    fitting = _fitting(text, readings)
    if not fitting:
        task.fault = _fault(text, task.marks, next(iter(readings.values())))
        return
    if any(mark.quote or mark.pieces for mark in task.marks):
        readings = fitting
    (usual, marks), *others = readings.items()
    for unit, other in others:
        if differences := _differences(text, marks, other):
            # Tools that count an emoji as two are as common as those that do not.
            if usual != "characters" or usual not in fitting or unit == "utf-16":
                raise DataError(_refusal(task, readings, differences[0]))
            doubts.setdefault(unit, _Doubt()).add(task, readings, unit)
    task.marks = marks


def _converted(text: str, marks: list[Mark], unit: Unit) -> list[Mark]:
    """An offset outside the text, or inside a character, becomes -1."""
    if unit == "characters":
        size = len(text)
        return [mark if 0 <= mark.start <= mark.end <= size else mark._replace(start=-1, end=-1) for mark in marks]
    places = places_in(text, unit)
    return [mark._replace(start=places.get(mark.start, -1), end=places.get(mark.end, -1)) for mark in marks]


def _fitting(text: str, readings: _Readings) -> _Readings:
    """The readings in which each span covers the words that the export quotes. Exact matches beat loose ones."""
    exact = {unit: marks for unit, marks in readings.items() if all(_fits(text, mark) for mark in marks)}
    return exact or {unit: marks for unit, marks in readings.items() if all(_may_fit(text, mark) for mark in marks)}


def _fits(text: str, mark: Mark) -> bool:
    quote = mark.quote or mark.pieces
    return _is_inside(mark) and (not quote or _plain(text[mark.start : mark.end]) == _plain(quote))


def _may_fit(text: str, mark: Mark) -> bool:
    """In Prodigy, a span's quote may be that of a suggestion which was then mended. Its tokens are never stale."""
    if (fits := _fits(text, mark)) or not (mark.pieces and _is_inside(mark)):
        return fits
    covered = _bare(text[mark.start : mark.end])
    first, *rest = map(_bare, _UNKNOWN_PIECE.split(mark.pieces))
    if not rest:
        return covered == first
    has_known_pieces = bool(first or any(rest))
    is_alike = covered.startswith(first) and covered.endswith(rest[-1]) and all(each in covered for each in rest)
    return is_alike and (has_known_pieces or not mark.quote)


def _plain(text: str) -> str:
    """Tools trim their quotes and spell out their line ends, and word pieces may be in lower case."""
    return "".join(text.replace("\\n", "").replace("\\r", "").casefold().split())


def _bare(text: str) -> str:
    """Word pieces may also lack accents and invisible characters."""
    letters = unicodedata.normalize("NFKD", text)
    return _plain("".join(each for each in letters if unicodedata.category(each) not in ("Mn", "Cf", "Cc")))


def _is_inside(mark: Mark) -> bool:
    return 0 <= mark.start <= mark.end


def _trimmed(text: str, mark: Mark) -> tuple[int, int]:
    if not _is_inside(mark):
        return -1, -1
    covered = text[mark.start : mark.end]
    return mark.end - len(covered.lstrip()), mark.start + len(covered.rstrip())


def _differences(text: str, marks: list[Mark], others: list[Mark]) -> list[int]:
    """The positions of the spans that cover other words in the two readings."""
    pairs = enumerate(zip(marks, others, strict=True))
    return [position for position, (mark, other) in pairs if _trimmed(text, mark) != _trimmed(text, other)]


def _parts_a_letter(text: str, at: int) -> bool:
    return 0 < at < len(text) and unicodedata.category(text[at])[0] == "M"


def _parts_a_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and all(unicodedata.category(each)[0] in "LMN" for each in text[at - 1 : at + 1])


def _refusal(task: Task, readings: _Readings, position: int) -> str:
    mark = task.marks[position]
    choices = [f'offsets="{unit}" gives {_shown(task.text, marks[position])}' for unit, marks in readings.items()]
    return (
        f"{task.place}: the span from {mark.start} to {mark.end} depends on how the tool counted emoji, line ends and "
        f"letters with marks: {', and '.join(choices)}. Pass the one that is right."
    )


def _fault(text: str, given: list[Mark], read: list[Mark]) -> str:
    mark, moved = next(pair for pair in zip(given, read, strict=True) if not _may_fit(text, pair[1]))
    quoted = f", but the export says {brief(quote)}" if (quote := mark.quote or mark.pieces) else ""
    return (
        f"the span from {mark.start} to {mark.end} gives {_shown(text, moved)}{quoted}. The text is {brief(text)}. "
        "If it was edited after it was annotated, export it again. Otherwise check text_key= and offsets=."
    )


def _shown(text: str, mark: Mark) -> str:
    return brief(text[mark.start : mark.end]) if _is_inside(mark) else "no part of the text"
