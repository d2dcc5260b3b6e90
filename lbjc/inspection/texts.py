"""Raw text, as `lbjc predict` gives it to a tagger."""

from __future__ import annotations

import ast
import contextlib
import functools
from typing import Any

from lbj import LbjError
from lbj._tools import ClassifierCore, Declaration, InferenceCore, meaning_of, splitter_of
from lbj.data import Sentence, Span, Token
from lbjc.syntax.scopes import dotted_name


def takes_text(declared: Declaration) -> bool:
    """Whether a string stands for its tokens, or for the sentence that is its head."""
    if isinstance(declared, ClassifierCore):
        return declared.returns == "discrete" and _object_type(declared) is Token
    return isinstance(declared, InferenceCore) and _object_type(declared) is Sentence


def _object_type(declared: Declaration) -> object:
    """The generated module has it in the declaration's annotation, as in `Tag: Learned[Token, str]`."""
    names = declared.package.namespace
    annotation = ast.parse(names.get("__annotations__", {}).get(declared.name, "None"), mode="eval").body
    if not isinstance(annotation, ast.Subscript):
        return None
    first = annotation.slice.elts[0] if isinstance(annotation.slice, ast.Tuple) else annotation.slice
    root, *attributes = dotted_name(first).split(".")
    return functools.reduce(lambda found, name: getattr(found, name, None), attributes, names.get(root))


def spans_json(declared: ClassifierCore, text: str) -> list[dict[str, Any]]:
    """Its spans; or each token with its label, if the labels are not tags that mark spans."""
    sentence = splitter_of(declared).split(text)
    labels = declared.answer_all(sentence.tokens)
    known = labels
    with contextlib.suppress(LbjError):
        known = [*declared.labels()]
    if all(meaning_of(each) for each in known if each is not None):
        return [
            {**_placed(span.label, span.text, span), "confidence": span.confidence}
            for span in declared.public.spans(sentence)
        ]
    return [_placed(label, token.form, token) for label, token in zip(labels, sentence, strict=True)]


def _placed(label: object, text: str, place: Span | Token) -> dict[str, Any]:
    return {"label": label, "text": text, "start": place.start, "end": place.end}
