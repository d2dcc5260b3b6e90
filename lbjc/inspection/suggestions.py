"""`lbjc suggest`: the objects that are most worth labelling next."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lbj._tools import (
    ConstrainedCore,
    InferenceCore,
    LearnedCore,
    Progress,
    Scorer,
    candidates,
    margins,
    meaning_of,
    most_informative,
    probabilities_in,
    probability_table,
    splitter_of,
    words_of,
)
from lbj.data import Sentence, Token
from lbjc.builder.events import Observer
from lbjc.inspection.answers import Asked, answers_json
from lbjc.inspection.built import Built
from lbjc.inspection.doccano import doccano_record, tokens_as_spans
from lbjc.inspection.joint import check_has_model
from lbjc.inspection.records import whole_json
from lbjc.inspection.texts import found_json, takes_candidates, takes_text
from lbjc.inspection.wording import in_context

_AT_A_TIME = 1024
_SAMPLE, _NARROWEST_VECTOR = 20, 16


def suggestions(built: Built, name: str, expression: str, count: int, observer: Observer) -> list[dict[str, Any]]:
    declared = built.find(name, "classifier with probabilities, or inference,", _has_probabilities)
    check_has_model(built, declared)
    items = list(built.objects(expression))
    with built.reported(), built.with_stored_vectors(), observer.working(f"{name}: suggest") as progress:
        positions, is_text = list(range(len(items))), takes_text(declared)
        if is_text and items and all(isinstance(each, Token) for each in items):
            # An annotator needs the whole sentence.
            firsts = {id(each.sentence): place for place, each in reversed(list(enumerate(items)))}
            positions = sorted(firsts.values())
            items = [items[place].sentence for place in positions]
        if is_text := is_text and all(isinstance(each, str | Sentence) for each in items):
            items = list(splitter_of(declared).prepared(items))
        found = _margins(declared, items, is_text, progress)
        own = getattr(declared, "unconstrained", declared)
        if isinstance(own, LearnedCore) and not is_text and not _is_dense(own, items):
            chosen = most_informative(
                found, lambda at: own.features(items[at]), lambda name: not own.has_met(name), count
            )
        else:
            chosen = most_informative(found, lambda at: _words(items[at]), lambda word: False, count)
        return [{"index": positions[each], **_described(declared, items[each], is_text)} for each in chosen]


def _has_probabilities(declared: Any) -> bool:
    return isinstance(declared, ConstrainedCore | InferenceCore) or (
        isinstance(declared, Scorer) and declared.has_variables
    )


def _is_dense(classifier: LearnedCore, items: Sequence[Any]) -> bool:
    """Whether its features are all vectors. Those make any two texts on a topic look like near duplicates."""
    names = [classifier.features(each).keys() for each in items[:_SAMPLE]]
    return len(names) > 1 and len(names[0]) >= _NARROWEST_VECTOR and all(each == names[0] for each in names)


def _margins(declared: Any, items: Sequence[Any], is_text: bool, progress: Progress) -> Any:
    """A sentence or a head is as doubtful as its least sure variable."""
    found: list[float] = []
    # A linker's pairs share one head, which each chunk would sum over again.
    size = max(len(items), 1) if isinstance(declared, ConstrainedCore) and not is_text else _AT_A_TIME
    for chunk in (items[start : start + size] for start in range(0, len(items), size)):
        if isinstance(declared, InferenceCore) or (
            is_text and takes_candidates(declared) and isinstance(declared, ConstrainedCore)
        ):
            for predicted in probabilities_in(
                declared if isinstance(declared, InferenceCore) else declared.inference, chunk
            ):
                own = (margins(np.array([[*row.values()]]), is_multi=each.is_multi)[0] for each, row in predicted)
                found.append(min(own, default=np.inf))
        else:
            parts = [_parts(declared, each) if is_text else [each] for each in chunk]
            table = probability_table(declared, [*itertools.chain.from_iterable(parts)])
            each_margin = iter(margins(table, is_multi=declared.returns != "discrete").tolist())
            found += (min(itertools.islice(each_margin, len(own)), default=np.inf) for own in parts)
        progress(len(found) / len(items))
    return np.array(found)


def _parts(declared: Any, sentence: Sentence) -> Sequence[Any]:
    return candidates(sentence, declared.conventions().longest) if takes_candidates(declared) else sentence.tokens


def _words(item: Any) -> Mapping[Any, float]:
    """Counts of words and bigrams, to spot near duplicates when no model has features for the whole object."""
    words = words_of(item) if isinstance(item, Sentence) else " ".join(in_context(item)).split()
    words = [each.casefold() for each in words]
    return Counter([*words, *itertools.pairwise(words)])


def _described(declared: Any, item: Any, is_text: bool) -> dict[str, Any]:
    if not is_text:
        return {
            "prediction": answers_json(declared, [item], range(1), Asked(0, False, False))[0]["prediction"],
            "object": whole_json(item),
        }
    tagger = _tagger_of(declared) if isinstance(declared, InferenceCore) else declared
    if tagger is None:
        return {**_described(declared, item, False), "object": " ".join(words_of(item))}
    if isinstance(tagger, ConstrainedCore) and tagger.takes_pairs:
        pairs = tagger.public.relations(item)
        ends = [end for each in pairs for end in (each.first, each.second)]
        spans = [
            span for each in _constrained_by(tagger.inference) if each.takes_spans for span in each.public.spans(item)
        ]
        return {"prediction": [*map(found_json, pairs)], **doccano_record(item, [*spans, *ends], pairs)}
    if takes_candidates(tagger) or all(map(meaning_of, tagger.labels())):
        spans = tagger.public.spans(item)
    else:
        spans = tokens_as_spans(item, tagger.answer_all(item.tokens))
    return {"prediction": [*map(found_json, spans)], **doccano_record(item, spans, None)}


def _tagger_of(inference: InferenceCore) -> ConstrainedCore | None:
    """One of relations is preferred, since its records have the spans too."""
    return max(_constrained_by(inference), key=lambda each: each.takes_pairs, default=None)


def _constrained_by(inference: InferenceCore) -> list[ConstrainedCore]:
    """The inference's constrained classifiers that take text."""
    return [
        each
        for each in inference.others()
        if isinstance(each, ConstrainedCore) and each.inference is inference and takes_text(each)
    ]
