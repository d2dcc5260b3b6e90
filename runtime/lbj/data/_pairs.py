"""Two objects that are classified together."""

from __future__ import annotations

import itertools
import numbers
import reprlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from lbj._errors import DataError, brief
from lbj._identity import key_for
from lbj.data._annotation import annotation_of, relation_labels
from lbj.data._ends import Ends
from lbj.data._positions import Derived, between_of, earlier_of, later_of, sentence_of, token_range
from lbj.data._skipped import note_searched
from lbj.data._span import Span


class Pair(Ends):
    """`Pair(first, second, **more)`, where `more` become attributes. Two pairs are one object if their ends are."""

    # Attributes can change, and equal pairs can differ in them. So a result is kept for just one pair, and one call.

    # For a pair of tokens or of spans.
    sentence = Derived(sentence_of)
    earlier, later, between = Derived(earlier_of), Derived(later_of), Derived(between_of)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        more = (f"{name}={brief(value)}" for name, value in vars(self).items())
        return f"{type(self).__name__}({', '.join([brief(self.first), brief(self.second), *more])})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self.first, self.second), vars(self) or None


def _restored(kind: type[Pair], first: object, second: object) -> Pair:
    """Pickled pairs name this function. It goes round `__init__`, to which a subclass may give other parameters."""
    pair = kind.__new__(kind)
    Ends.__init__(pair, first, second)
    return pair


def ends_of(owner: str, pair: Any) -> tuple[Any, Any]:
    try:
        return pair.first, pair.second
    except AttributeError:
        if isinstance(pair, tuple) and len(pair) == 2:
            return pair
    raise DataError(f"{owner} takes a Pair, a 2-tuple or anything with .first and .second, not {brief(pair)}.")


def pairs(items: Iterable[Any], within: int | None = None) -> list[Pair]:
    """Each ordered pair of different items. For tokens and spans, `within` is the most tokens between them.

    The `label` of a pair of spans is the relation that was annotated between their tokens, or "none".
    It is None if their sentence has no annotation.
    """
    listed = list(items)
    found = _pairs_of(listed, within)
    if listed and all(type(each) is Span for each in listed):
        _label(found, listed)
    return found


def _label(found: list[Pair], spans: list[Span]) -> None:
    sentences = {id(each.sentence): each.sentence for each in spans}
    note_searched(sentences.values())
    labels = {key: relation_labels(sentence) for key, sentence in sentences.items()}
    for pair in found:
        sentence = pair.first.sentence
        known = labels[id(sentence)] if sentence is pair.second.sentence else None
        other = None if annotation_of(sentence) is None else "none"
        pair.label = known.get((token_range(pair.first), token_range(pair.second)), other) if known else other


def _pairs_of(listed: list[Any], within: int | None) -> list[Pair]:
    counts = Counter(map(key_for, listed))
    if len(counts) < len(listed):
        repeated = next(each for each in listed if counts[key_for(each)] > 1)
        raise DataError(
            f"pairs was given {brief(repeated)} {counts[key_for(repeated)]} times, and equal items are one object. "
            "List it once. To keep equal words apart, use the tokens of Sentence.of(words)."
        )
    if within is None:
        return list(itertools.starmap(Pair, itertools.permutations(listed, 2)))
    if isinstance(within, bool) or not isinstance(within, numbers.Integral) or within < 0:
        raise DataError(f"pairs takes within= as a whole number of tokens from 0, not {brief(within)}.")
    neighbours = _neighbours(listed, within)
    return [Pair(item, listed[other]) for item, near in zip(listed, neighbours, strict=True) for other in sorted(near)]


def _neighbours(items: Sequence[Any], within: int) -> list[list[int]]:
    """For each item, the positions of those that are near enough to it."""
    by_sentence: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for position, item in enumerate(items):
        first, last = _edge_tokens(item)
        by_sentence[id(getattr(first, "sentence", None))].append((first.index, last.index + 1, position))
    found: list[list[int]] = [[] for _ in items]
    for extents in by_sentence.values():
        extents.sort()
        for rank, (_, stop, position) in enumerate(extents):
            for later in range(rank + 1, len(extents)):
                start, _, other = extents[later]
                if start - stop > within:
                    break
                found[position].append(other)
                found[other].append(position)
    return found


def _edge_tokens(item: Any) -> tuple[Any, Any]:
    if _has_index(item):
        return item, item
    tokens = getattr(item, "tokens", None)
    if isinstance(tokens, Sequence) and tokens and _has_index(tokens[0]) and _has_index(tokens[-1]):
        return tokens[0], tokens[-1]
    raise DataError(
        f"within= counts the tokens between two items, but {brief(item)} is neither a token of a sentence nor a span "
        "of such tokens. Leave out within=, or make a sentence with Sentence.of(words)."
    )


def _has_index(item: object) -> bool:
    return isinstance(getattr(item, "index", None), int)
