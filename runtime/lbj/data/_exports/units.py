"""The units in which tools count offsets, and where each unit's offsets fall in a text."""

from __future__ import annotations

import functools
import itertools
import re
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    import regex

# A browser counts an emoji as two, and a page shows CR LF as one line end.
Unit: TypeAlias = Literal["characters", "utf-16", "characters-lf", "utf-16-lf", "graphemes"]

_LAST_SINGLE_UNIT = "\uffff"
_CHARACTER_OR_LINE_END = re.compile(r"\r\n|.", re.DOTALL)

# doccano finds graphemes by the rules of Unicode 10, whatever the browser knows, so `\X` would miscount. Those rules
# part a consonant from a virama before it, and know only the marks and the emoji of 2017.
_LATER_MARKS = (
    r"\u05c8\u05c9\u07fd\u0897-\u089f\u08ca-\u08d3\u09fe\u0b53-\u0b55\u0c04\u0c3c\u0cf3\u0d81\u0eba\u0ece\u1715\u180f"
    r"\u1abf-\u1aff\u1dfa\ua82c\ua8ff\p{Emoji_Modifier}"
)
_LATER_BASES = (
    r"\U0001f46a-\U0001f46d\U0001f46f\U0001f48f\U0001f491\U0001f90c\U0001f90f\U0001f91d\U0001f93c\U0001f977"
    r"\U0001f9b5-\U0001f9cf\U0001fa70-\U0001faff"
)
_AFTER_JOINER = (
    r"[\u2640\u2642\u2695\u2696\u2708\u2764\U0001f308\U0001f33e\U0001f373\U0001f393\U0001f3a4\U0001f3a8\U0001f3eb"
    r"\U0001f3ed\U0001f466-\U0001f469\U0001f48b\U0001f4bb\U0001f4bc\U0001f527\U0001f52c\U0001f5e8\U0001f680\U0001f692]"
)
_EXTEND = rf"[\p{{GCB=Extend}}--[{_LATER_MARKS}]]"
_MARK = rf"[[\p{{GCB=Extend}}\p{{GCB=SpacingMark}}\p{{GCB=ZWJ}}\u1cf2\u1cf3]--[{_LATER_MARKS}]]"
_PREPEND = r"[\p{GCB=Prepend}--[\u0890\u0891]]"
_SYLLABLE = r"\p{GCB=L}*+(?:\p{GCB=V}++|\p{GCB=LV}\p{GCB=V}*+|\p{GCB=LVT})\p{GCB=T}*+|\p{GCB=L}++|\p{GCB=T}++"
_SKIN_TONE = rf"(?=\p{{Emoji_Modifier}})(?<=[\p{{Emoji_Modifier_Base}}--[{_LATER_BASES}]]{_EXTEND}*)."
_GRAPHEME = (
    rf"\r\n|{_PREPEND}*(?:{_SYLLABLE}|\p{{Regional_Indicator}}{{2}}|[^\p{{GCB=Control}}\r\n])"
    rf"(?:{_MARK}|{_SKIN_TONE}|(?<=\u200d){_AFTER_JOINER})*+|(?s:.)"
)
# A text with none of these has no grapheme of several characters, but for CR LF.
_JOINING = rf"[{_MARK}{_PREPEND}\p{{GCB=L}}\p{{GCB=V}}\p{{GCB=T}}\p{{Regional_Indicator}}\p{{Emoji_Modifier}}]"


def units_for(text: str) -> list[Unit]:
    """The units that may count this text in a way of their own. The first is "characters"."""
    if text.isascii():
        return ["characters", "characters-lf", "graphemes"] if "\r\n" in text else ["characters"]
    letters = "".join(set(text))
    has_pairs = max(letters) > _LAST_SINGLE_UNIT
    units: list[Unit] = ["characters", "utf-16"] if has_pairs else ["characters"]
    if "\r\n" in text:
        units += ["characters-lf", "utf-16-lf"] if has_pairs else ["characters-lf"]
    return [*units, "graphemes"] if "\r\n" in text or _compiled(_JOINING).search(letters) else units


def places_in(text: str, unit: Unit) -> dict[int, int]:
    """For each offset in this unit that does not fall inside a character, the index in the text."""
    if unit == "graphemes":
        return dict(enumerate(itertools.accumulate(map(len, _compiled(_GRAPHEME).findall(text)), initial=0)))
    parts = _CHARACTER_OR_LINE_END.findall(text) if unit.endswith("-lf") else text
    counts_pairs = unit.startswith("utf-16")
    offsets = itertools.accumulate((1 + (counts_pairs and part[0] > _LAST_SINGLE_UNIT) for part in parts), initial=0)
    return dict(zip(offsets, itertools.accumulate(map(len, parts), initial=0), strict=True))


@functools.cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    # Imported late, since most programs that import `lbj.data` split no text.
    import regex

    return regex.compile(pattern, regex.VERSION1)
