"""Candidate spans and pairs against the annotation. What never became a candidate was missed."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from lbj._errors import LbjError, brief
from lbj._features.values import text_of
from lbj._metrics.annotation import Placed, trimmed
from lbj._metrics.chosen import is_chosen
from lbj.data._annotation import annotated_spans, relations_of
from lbj.data._positions import token_range
from lbj.data._skipped import is_pair_of_spans, skipped_beside
from lbj.data._span import Span


class Related(NamedTuple):
    first: Placed
    second: Placed
    kind: str


_Finding = TypeVar("_Finding", Placed, Related)


class Comparison(NamedTuple, Generic[_Finding]):
    """What is true of one sentence, and what was predicted."""

    sentence: Any
    gold: set[_Finding]
    predicted: set[_Finding]


def are_spans(objects: Sequence[Any]) -> bool:
    return len(objects) > 0 and type(objects[0]) is Span


def compared_candidates(
    gold: Sequence[Any], predicted: Sequence[Any], spans: Sequence[Any]
) -> list[Comparison[Placed]]:
    _check("SpanF1", "span", gold, spans, lambda each: type(each) is Span)
    return _compared(gold, predicted, spans, _annotated, _extent, _placed)


def compared_relations(
    gold: Sequence[Any], predicted: Sequence[Any], pairs: Sequence[Any], types: Mapping[Span, Any]
) -> list[Comparison[Related]]:
    """`types` has those that the same answer gave to the spans. Any other span has its own label."""
    _check("RelationF1", "pair of spans", gold, pairs, is_pair_of_spans)

    def related(pair: Any, kind: str) -> Related:
        one, other = (_placed(end, str(types.get(end, end.label))) for end in (pair.first, pair.second))
        return Related(one, other, kind)

    found = _compared(gold, predicted, pairs, _relations, _extents, related, _as_labelled)
    if all(skipped_beside(pair) is None for pair in pairs) and _lack_ends(pairs):
        warnings.warn(
            "RelationF1 was given a list of pairs, which cannot show a sentence that has none. The relations of such "
            "sentences are not counted. To count them, give `test` a generator that makes the pairs.",
            stacklevel=1,
        )
    return found


def _check(name: str, wanted: str, gold: Sequence[Any], objects: Sequence[Any], fits: Callable[[Any], bool]) -> None:
    if len(objects) != len(gold):
        raise LbjError(f"{name} needs the {wanted} that each label is for, as its third argument.")
    for misfit in (each for each in objects if not fits(each)):
        raise LbjError(f"{name} needs each object to be a {wanted}, from lbj.data, and not {brief(misfit)}.")


def _compared(
    gold: Sequence[Any],
    predicted: Sequence[Any],
    objects: Sequence[Any],
    annotated: Callable[[Any], Iterator[tuple[Hashable, _Finding]]],
    place_of: Callable[[Any], Hashable],
    predicted_as: Callable[[Any, str], _Finding],
    true_as: Callable[[Any, str], _Finding] | None = None,
) -> list[Comparison[_Finding]]:
    """A labeler may rename labels, or drop some. What it does to the candidates' is done to the others' too."""
    by_sentence: dict[int, tuple[Any, list[int]]] = {}
    for number, item in enumerate(objects):
        by_sentence.setdefault(id(item.sentence), (item.sentence, []))[1].append(number)
    for item in objects:
        for sentence in skipped_beside(item) or ():
            by_sentence.setdefault(id(sentence), (sentence, []))
    found: list[Comparison[_Finding]] = []
    renamed: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    unreached: list[tuple[set[_Finding], _Finding]] = []
    for sentence, numbers in by_sentence.values():
        waiting: dict[Hashable, list[_Finding]] = {}
        for place, truth in annotated(sentence):
            waiting.setdefault(place, []).append(truth)
        own: Comparison[_Finding] = Comparison(sentence, set(), set())
        found.append(own)
        for number in numbers:
            item, kind = objects[number], _kind_of(gold[number])
            if (guess := _kind_of(predicted[number])) is not None:
                own.predicted.add(predicted_as(item, guess))
            if alike := waiting.get(place_of(item)):
                exact = (true_as or predicted_as)(item, label := str(getattr(item, "label", "")))
                alike.remove(truth := min(alike, key=lambda each: (each != exact, each.kind != label)))
                renamed[truth.kind][kind] += 1
                own.gold.update([] if kind is None else [truth._replace(kind=kind)])
            elif kind is not None:
                own.gold.add((true_as or predicted_as)(item, kind))
        unreached += [(own.gold, truth) for truths in waiting.values() for truth in truths]
    kinds = {label: counts.most_common(1)[0][0] for label, counts in renamed.items()}
    for truths, truth in unreached:
        if (kind := kinds.get(truth.kind, _kind_of(truth.kind))) is not None:
            truths.add(truth._replace(kind=kind))
    return found


def _kind_of(label: Any) -> str | None:
    if type(label) is str and label in ("O", "none"):
        return None
    return text_of(label) if is_chosen(label) else None


def _extent(span: Span) -> tuple[int, int]:
    return (0, 0) if span.first is None else token_range(span)


def _extents(pair: Any) -> Hashable:
    return _extent(pair.first), _extent(pair.second)


def _placed(span: Span, kind: str) -> Placed:
    start, end = trimmed(span.text, 0, len(span.text))
    return Placed(*_extent(span), kind, (span.start + start, span.start + end))


def _as_labelled(pair: Any, kind: str) -> Related:
    return Related(_placed(pair.first, str(pair.first.label)), _placed(pair.second, str(pair.second.label)), kind)


def _annotated(sentence: Any) -> Iterator[tuple[Hashable, Placed]]:
    for extent, start, end, label in annotated_spans(sentence):
        yield extent, Placed(*extent, label, trimmed(sentence.text, start, end))


def _relations(sentence: Any) -> Iterator[tuple[Hashable, Related]]:
    spans = [*_annotated(sentence)]
    for one, other, label in relations_of(sentence):
        yield (spans[one][0], spans[other][0]), Related(spans[one][1], spans[other][1], label)


def _lack_ends(pairs: Sequence[Any]) -> bool:
    """Whether some annotated span is in no pair, which shows that others may have been missed too."""
    met = {(id(pair.sentence), extent) for pair in pairs for extent in (_extent(pair.first), _extent(pair.second))}
    sentences = {id(pair.sentence): pair.sentence for pair in pairs}
    return any((key, each.extent) not in met for key, own in sentences.items() for each in annotated_spans(own))


def all_missed(sentences: Iterable[Any], *, of_pairs: bool) -> Counter[str]:
    """How many spans or relations of each kind were annotated, for a test that met no candidate."""
    annotated = _relations if of_pairs else _annotated
    return Counter(truth.kind for each in sentences for _, truth in {*annotated(each)} if is_chosen(truth.kind))
