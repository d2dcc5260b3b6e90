"""The spans that a classifier of tokens marks in a sentence, or that a classifier of candidates chooses."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.candidates import candidates
from lbj._classifiers.span_objects import only_sentences, spans_at
from lbj._classifiers.splitting import splitter_of
from lbj._errors import LbjError, brief
from lbj._kernels.threads import check_threads
from lbj._metrics.chosen import is_chosen
from lbj._metrics.tags import sentence_starts
from lbj._packages.calls import this_call
from lbj.data._frames import as_objects
from lbj.data._sentences import Sentence
from lbj.data._skipped import note_searched
from lbj.data._span import Span


def spans_of(core: ClassifierCore, sentence: Iterable[Any]) -> list[Span]:
    return _spans_of_each(core, [sentence], 1, "spans")[0]


def spans_of_each(core: ClassifierCore, sentences: Iterable[Any], threads: int) -> list[list[Span]]:
    check_threads(threads)
    if isinstance(sentences, str | Sentence) or not isinstance(sentences, Iterable):
        raise LbjError(f"{core.name}.spans_all takes a list of sentences or of strings, not {brief(sentences)}.")
    # An iterator may refill the sentence that it gave last.
    batches = [sentences] if isinstance(sentences, Sequence) else ([each] for each in sentences)
    return [spans for batch in batches for spans in _spans_of_each(core, batch, threads, "spans_all")]


def _spans_of_each(core: ClassifierCore, sentences: Sequence[Any], threads: int, method: str) -> list[list[Span]]:
    if core.returns != "discrete":
        raise LbjError(f"{core.name} returns {core.returns}, and spans need one tag for each token.")
    with this_call().on(threads):
        sentences = splitter_of(core).prepared(sentences)
        note_searched(sentences)
        if core.takes_spans:
            return [_chosen_spans(core, whole_sentence(core, each, method)) for each in sentences]
        found = core.spans_of_sentences(only_sentences(sentences), threads)
        pairs = zip(sentences, found, strict=True)
        return [_spans_by_tags(core, each, method) if spans is None else spans for each, spans in pairs]


def _spans_by_tags(core: ClassifierCore, sentence: Any, method: str) -> list[Span]:
    if not isinstance(sentence, Iterable):
        raise LbjError(f"{core.name}.{method} takes a string or a sentence, not {brief(sentence)}.")
    tokens = list(as_objects(sentence))
    # Tokens of several sentences have several texts, and no span goes from one to the next.
    if starts := sorted(sentence_starts(tokens)):
        bounds = itertools.pairwise([0, *starts, len(tokens)])
        return [span for first, stop in bounds for span in _spans_by_tags(core, tokens[first:stop], method)]
    return spans_at(sentence, tuple(tokens), core.marked_in(tokens))


def whole_sentence(core: ClassifierCore, given: object, method: str) -> Sentence:
    if not isinstance(given, Sentence):
        raise LbjError(f"{core.name}.{method} takes a string or a Sentence, not {brief(given)}.")
    return given


def _chosen_spans(core: ClassifierCore, sentence: Sentence) -> list[Span]:
    if (found := core.spans_by_inference(sentence)) is not None:
        return found
    if all(map(is_chosen, core.labels())):
        raise LbjError(
            f'{core.name} has no label "O", so it would choose every run of tokens. Train it on candidates(s, longest).'
        )
    conventions = core.conventions()
    assert conventions is not None
    runs, unsure = candidates(sentence, conventions.longest), core.abstention and core.abstention()[0]
    chosen = [
        each for each in zip(runs, core.answer_all(runs), strict=True) if is_chosen(each[1]) and each[1] != unsure
    ]
    chance = core.chance_among([span for span, _ in chosen])
    found = [
        relabelled(span, label, chance({place: functools.partial(operator.eq, label)}))
        for place, (span, label) in enumerate(chosen)
    ]
    return sorted(found, key=in_text_order)


def relabelled(span: Span, label: Any, confidence: float | None) -> Span:
    return Span(label, span.text, span.tokens, span.start, span.end, confidence)


def in_text_order(span: Span) -> tuple[int, int]:
    """A span comes before those inside it."""
    return span.start, -span.end
