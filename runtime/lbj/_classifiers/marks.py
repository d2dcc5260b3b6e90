"""The spans that some tags mark, each with its probability under any distribution."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from lbj._metrics.tags import OUTSIDE, Meaning, meaning_of, spans_in

# Takes a test of the label at some places, and says how likely all are to pass, unless that is too hard to sum.
Chance: TypeAlias = Callable[[Mapping[int, Callable[[Any], bool]]], float | None]
# A span: its first place, the place after its last, its label and its probability.
Marked: TypeAlias = tuple[int, int, str, float | None]


def marked_by(name: str, tags: list[Any], chance: Callable[[], Chance]) -> list[Marked]:
    """The spans that these tags mark. Only if there are any is `chance` asked for."""
    found = list(spans_in(tags, f"{name}.spans"))
    own = chance() if found else None
    return [(*span, own and _confidence(own, *span, len(tags))) for span in found]


def _confidence(chance: Chance, first: int, stop: int, kind: str, count: int) -> float | None:
    """A span's probability: the sum over the ways to tag it. An edge is marked by its tag or by the neighbour's."""

    def own(tag: Meaning, place: int, marked: tuple[bool, bool]) -> bool:
        return tag == (kind, marked[0] and place == first, marked[1] and place == stop - 1)

    def test_of(passes: Callable[..., bool], *more: Any) -> Callable[[Any], bool]:
        return lambda label: passes(meaning_of(label) or OUTSIDE, *more)

    total = 0.0
    for marked in itertools.product((True, False), repeat=2):
        tests = {place: test_of(own, place, marked) for place in range(first, stop)}
        if not marked[0] and first > 0:
            tests[first - 1] = test_of(lambda tag: tag.kind != kind or tag.ends)
        if not marked[1] and stop < count:
            tests[stop] = test_of(lambda tag: tag.kind != kind or tag.begins)
        if (part := chance(tests)) is None:
            return None
        total += part
    return min(total, 1.0)
