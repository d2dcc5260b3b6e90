"""How a tagger's labels spell a span."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from lbj._metrics.tags import OUTSIDE, Meaning, checked_meaning

Tags = frozenset[Any]
# It stands for what lies past either end of a sentence.
EDGE: Tags = frozenset([None])
_STEPS_KEPT = 4096


def continues(before: Meaning, after: Meaning) -> bool:
    """As the CoNLL scorer reads tags: whether two neighbours are in one span."""
    return after.kind is not None and before.kind == after.kind and not before.ends and not after.begins


class Scheme:
    def __init__(self, name: str, tags: tuple[Any, ...], is_iob1: bool) -> None:
        """`name` is the classifier's."""
        self.tags, self.is_iob1 = tags, is_iob1
        self.meanings = {None: OUTSIDE} | {tag: checked_meaning(tag, f"Patterns({name}, ...)") for tag in tags}
        self.kinds = {each.kind for each in self.meanings.values()}
        self._marks_ends = any(each.ends for each in self.meanings.values())
        self.after = functools.lru_cache(_STEPS_KEPT)(self._after)
        self.before = functools.lru_cache(_STEPS_KEPT)(self._before)
        self._meaning = functools.cache(self._with_meaning)

    def missing(self, kinds: Iterable[str]) -> list[str]:
        """The tags that spans of these kinds need, and that it lacks. They are spelled like its own."""
        marked = [tag for tag in self.tags if tag != "O"]
        letters, dash = {tag[0] for tag in marked}, next((tag[1] for tag in marked if tag[1:]), "-")
        spelled = {(True, False): "B", (False, False): "M" if "M" in letters else "I"}
        if self._marks_ends:
            last, single = "LU" if letters & {"L", "U"} else "ES"
            spelled |= {(False, True): last, (True, True): single}
        return [
            f"{letter}{dash}{kind}" if kind else letter
            for kind in kinds
            for edges, letter in spelled.items()
            if not self._meaning(kind, *edges)
        ]

    def _with_meaning(self, kind: str, begins: bool, ends: bool) -> Tags:
        return frozenset(tag for tag in self.tags if self.meanings[tag] == (kind, begins, ends))

    def spelling(self, kind: str, length: int) -> list[Tags]:
        """The tags that each token of such a span may have."""
        found = [self._meaning(kind, at == 0, self._marks_ends and at == length - 1) for at in range(length)]
        return [found[0] | self.going_on(kind), *found[1:]] if self.is_iob1 else found

    def going_on(self, kind: str) -> Tags:
        """The tags that would make such a span longer, if they came after it."""
        return frozenset() if self._marks_ends else self._meaning(kind, False, False)

    def of_kind(self, kind: str) -> Tags:
        return frozenset(tag for tag in self.tags if self.meanings[tag].kind == kind)

    def may_follow(self, one: Any, other: Any, is_cut: bool = False) -> bool:
        """As `@BIO` has it. At a cut, they must be in different spans."""
        before, after = self.meanings[one], self.meanings[other]
        if continues(before, after):
            return not is_cut
        if self.is_iob1:
            return not after.begins or before.kind == after.kind
        is_open = self._marks_ends and before.kind is not None and not before.ends
        return not is_open and (after.kind is None or after.begins)

    def _after(self, tags: Tags, among: Tags, is_cut: bool) -> Tags:
        """The tags in `among` that may follow any of these."""
        return frozenset(other for other in among if any(self.may_follow(one, other, is_cut) for one in tags))

    def _before(self, tags: Tags, among: Tags) -> Tags:
        return frozenset(one for one in among if any(self.may_follow(one, other) for other in tags))


@functools.lru_cache(maxsize=64)
def scheme_of(name: str, tags: tuple[Any, ...], is_iob1: bool) -> Scheme:
    return Scheme(name, tags, is_iob1)
