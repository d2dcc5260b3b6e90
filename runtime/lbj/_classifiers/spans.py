"""The spans that a classifier of tokens marks in a sentence."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from lbj._classifiers.base import Chance, ClassifierCore
from lbj._errors import LbjError, brief
from lbj._metrics.tags import OUTSIDE, Meaning, meaning_of, sentence_starts, spans_in
from lbj._packages.calls import this_call
from lbj.data._frames import as_objects
from lbj.data._sentences import Sentence, words_of


@dataclass(frozen=True)
class Span:
    """`start` and `end` count characters. `confidence` is the probability of exactly this span."""

    label: str
    text: str
    tokens: tuple[Any, ...] = field(repr=False)
    start: int
    end: int
    confidence: float | None


def spans_of(core: ClassifierCore, sentence: Iterable[Any]) -> list[Span]:
    if isinstance(sentence, str) or not isinstance(sentence, Iterable):
        raise LbjError(f"{core.name}.spans takes a sentence, such as Sentence.from_text(text), not {brief(sentence)}.")
    if core.returns != "discrete":
        raise LbjError(f"{core.name} returns {core.returns}, and spans need one tag for each token.")
    tokens = list(as_objects(sentence))
    # Tokens of several sentences have several texts, and no span goes from one to the next.
    if starts := sorted(sentence_starts(tokens)):
        bounds = itertools.pairwise([0, *starts, len(tokens)])
        return [span for first, stop in bounds for span in spans_of(core, tokens[first:stop])]
    with this_call():
        return _spans_in_one(core, sentence, tokens)


def _spans_in_one(core: ClassifierCore, sentence: Iterable[Any], tokens: list[Any]) -> list[Span]:
    tags = core.sure_tags(tokens, core.answer_all(tokens))
    if not (found := list(spans_in(tags, f"{core.name}.spans"))):
        return []
    (text, starts, ends), chance = _offsets(sentence, tokens), core.chance_among(tokens)
    return [
        Span(
            kind,
            text[starts[first] : ends[stop - 1]],
            tuple(tokens[first:stop]),
            starts[first],
            ends[stop - 1],
            _confidence(chance, first, stop, kind, len(tokens)),
        )
        for first, stop, kind in found
    ]


def _offsets(sentence: Any, tokens: list[Any]) -> tuple[str, list[int], list[int]]:
    """Tokens that do not know their places in a text are taken to have one space between them."""
    text = getattr(getattr(tokens[0], "sentence", sentence), "text", None)
    if isinstance(text, str) and all(type(getattr(t, edge, None)) is int for t in tokens for edge in ("start", "end")):
        return text, [t.start for t in tokens], [t.end for t in tokens]
    words = words_of(sentence) if isinstance(sentence, Sentence) else [str(getattr(t, "form", t)) for t in tokens]
    starts = [0, *itertools.accumulate(len(word) + 1 for word in words)]
    return " ".join(words), starts[:-1], [start - 1 for start in starts[1:]]


def _confidence(chance: Chance, first: int, stop: int, kind: str, count: int) -> float | None:
    """Several sequences of tags may mark the same span. Each edge is either marked, or else shown by the neighbour."""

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
