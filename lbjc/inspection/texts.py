"""Raw text, as `lbjc predict` gives it to a tagger, or to a classifier of spans or of their pairs."""

from __future__ import annotations

import contextlib
from typing import Any

from lbj import LbjError
from lbj._tools import ClassifierCore, ConstrainedCore, Declaration, InferenceCore, meaning_of, object_type, splitter_of
from lbj.data import Pair, Sentence, Span, Token


def takes_text(declared: Declaration) -> bool:
    """Whether a string stands for its tokens or its candidates, or for the sentence that is its head."""
    if isinstance(declared, ClassifierCore):
        return declared.returns == "discrete" and (object_type(declared) is Token or takes_candidates(declared))
    return isinstance(declared, InferenceCore) and object_type(declared) is Sentence


def takes_candidates(declared: Declaration) -> bool:
    """Whether it classifies spans or pairs. Pairs count only under an inference, which is what lists them."""
    kinds = (Span, Pair) if isinstance(declared, ConstrainedCore) else (Span,)
    return isinstance(declared, ClassifierCore) and object_type(declared) in kinds


def spans_json(declared: ClassifierCore, text: Any) -> list[dict[str, Any]]:
    """A text's spans or relations; or each token with its label, if the labels are not tags that mark spans."""
    if takes_candidates(declared):
        find = declared.public.spans if object_type(declared) is Span else declared.public.relations
        return [*map(found_json, find(text))]
    sentence = splitter_of(declared).split(text)
    labels = declared.answer_all(sentence.tokens)
    known = labels
    with contextlib.suppress(LbjError):
        known = [*declared.labels()]
    if all(meaning_of(each) for each in known if each is not None):
        return [*map(found_json, declared.public.spans(sentence))]
    return [_placed(label, token.form, token) for label, token in zip(labels, sentence, strict=True)]


def found_json(item: Span | Pair) -> dict[str, Any]:
    if isinstance(item, Span):
        return {**_placed(item.label, item.text, item), "confidence": item.confidence}
    ends = {"first": found_json(item.first), "second": found_json(item.second)}
    return {"label": item.label, **ends, "confidence": item.confidence}


def candidate_json(item: Span | Pair) -> dict[str, Any]:
    """A candidate's text and offsets. Its label is left out, since that is the annotation and not a prediction."""
    if isinstance(item, Span):
        return {"text": item.text, "start": item.start, "end": item.end}
    return {"first": candidate_json(item.first), "second": candidate_json(item.second)}


def _placed(label: object, text: str, place: Span | Token) -> dict[str, Any]:
    return {"label": label, "text": text, "start": place.start, "end": place.end}
