"""The module-level names of a spec or a Python module, whatever faults it has."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import lbj
from lbj import _generated as runtime
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Source
from lbjc.editors.layout import Context, Item, Piece, Role, items_of
from lbjc.editors.python_names import abridged, defined_in
from lbjc.editors.symbols import Category, Symbol
from lbjc.syntax.expressions import literal_value
from lbjc.syntax.keywords import CONSTANTS
from lbjc.syntax.nodes import Value
from lbjc.syntax.parser import doc_in
from lbjc.syntax.python import parse_expression
from lbjc.syntax.reader import name_at
from lbjc.syntax.scanner import DOTTED_NAME

_CONSTRAINED = re.compile(rf"{DOTTED_NAME}\s*\(\s*({DOTTED_NAME})\s*\)")
_LABELER = re.compile(rf"learn\s+({DOTTED_NAME})\s+using\b")
_RULES = {
    "constraint": (Category.CONSTRAINT, runtime.Constraint),
    "factor": (Category.FACTOR, runtime.Factor),
    "inference": (Category.INFERENCE, runtime.Inference),
}


@functools.lru_cache(maxsize=32)
def outline(source: Source) -> list[Symbol]:
    """In the order of the text, imports included."""
    if source.path.suffix == ".py":
        return defined_in(source.span(0, len(source.text)))
    symbols: list[Symbol] = []
    for previous, item in itertools.pairwise(items_of(source)):
        if python := item.first(Role.IMPORT) or item.first(Role.MODULE):
            symbols += defined_in(python.span)
        elif item.keyword != "package" and (name := item.first(Role.DECLARED)):
            symbols.append(_declaration(item, name, _doc_after(previous)))
    return symbols


def _doc_after(item: Item) -> str:
    comments = list(itertools.takewhile(lambda piece: piece.role is Role.COMMENT, reversed(item.pieces)))
    return doc_in("\n".join(comment.span.text for comment in reversed(comments))) or ""


def _declaration(item: Item, name: Piece, doc: str) -> Symbol:
    code = item.code
    extent = name.span.source.span(code[0].span.start, code[-1].span.start + len(code[-1].span.text.rstrip()))
    symbol = Symbol(name_at(name.span).text, Category.CONSTANT, doc=doc, span=name.span, extent=extent)
    if item.keyword in CONSTANTS:
        return replace(symbol, signature=abridged(extent.text))
    header = list(itertools.takewhile(lambda piece: piece.after.context is Context.HEADER, code))
    signature = " ".join(extent.source.text[extent.start : header[-1].span.end].split()).removesuffix("{").rstrip()
    if item.keyword in _RULES:
        category, methods = _RULES[item.keyword]
        return replace(symbol, category=category, signature=signature, runtime=methods)
    symbol = replace(symbol, category=Category.CLASSIFIER, signature=signature, labels=tuple(_labels(header)))
    parameters = item.first(Role.PARAMETERS)
    return _defined_by(symbol, code[len(header) + 1 :], parameters.span.text.split()[-1:] if parameters else [])


def _defined_by(classifier: Symbol, expression: list[Piece], parameters: list[str]) -> Symbol:
    if not expression:
        return replace(classifier, runtime=lbj.Classifier)
    first = expression[0].span
    if first.text == "learn":
        labeler = _LABELER.match(first.source.text, first.start)
        return replace(classifier, runtime=runtime.Learned, labels_from=labeler[1] if labeler else None)
    constrained = _CONSTRAINED.match(first.source.text, first.start)
    # `Lower(t.form)` has the form of `Inference(Name)`.
    if constrained and constrained[1].partition(".")[0] not in parameters:
        return replace(classifier, runtime=runtime.Constrained, labels_from=constrained[1])
    return replace(classifier, runtime=runtime.Scored if first.text == "scores" else lbj.Classifier)


def _labels(header: list[Piece]) -> Iterator[Value]:
    for span in (piece.span for piece in header if piece.role is Role.LABELS):
        try:
            listed = parse_expression(span.source.span(span.start - 1, span.end + 1)).expression
        except (Failure, ValueError):
            return
        if isinstance(listed, ast.Set):
            yield from (value for value in map(literal_value, listed.elts) if value is not None)
