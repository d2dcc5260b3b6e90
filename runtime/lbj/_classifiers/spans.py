"""The spans that a classifier of tokens marks in a sentence."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.span_objects import only_sentences, spans_at
from lbj._classifiers.splitting import splitter_of
from lbj._errors import LbjError, brief
from lbj._kernels.threads import check_threads
from lbj._metrics.tags import sentence_starts
from lbj._packages.calls import this_call
from lbj.data._frames import as_objects
from lbj.data._sentences import Sentence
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
    with this_call():
        sentences = splitter_of(core).prepared(sentences)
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
