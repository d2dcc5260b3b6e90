"""`{{a, b}}` and `{{start -> end : step}}`, the sets to tune over, inside a Python expression."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax.python import Code, Edit, TuningSet, parse_expression
from lbjc.syntax.scanner import Token, first_colon, scan


def parse_tunable(span: Span, parameters: Sequence[str] = (), *, is_plain: bool = False) -> Code:
    """To `ast`, a set is a set of a set, and a range is a set of a list."""
    sets = tuple(_sets(span, list(scan(span.source.text, span.start, span.end))))
    masks = [mask for each in sets if each.signs for mask in _range_masks(each)]
    return dataclasses.replace(parse_expression(span, parameters, masks=masks, is_plain=is_plain), sets=sets)


def _range_masks(tuned: TuningSet) -> Iterator[Edit]:
    start, end = tuned.span.start, tuned.span.end
    yield from (Edit(start + 1, start + 2, "["), Edit(end - 2, end - 1, "]"))
    yield from (Edit(sign.start, sign.end, ",".ljust(len(sign.text))) for sign in tuned.signs)


def _sets(span: Span, tokens: Sequence[Token]) -> Iterator[TuningSet]:
    """Outer ones come before those that they hold."""
    text, index = span.source.text, 0
    while index < len(tokens):
        outer, index = tokens[index], index + 1
        if not text.startswith("{{", outer.start):
            continue
        close = next((at for at in range(index + 1, len(tokens)) if tokens[at].depth <= outer.depth + 1), None)
        if close is not None and text.startswith("}}", tokens[close].start):
            yield _set(span.source.span(outer.start, tokens[close].end + 1), tokens[index + 1 : close])
            index += 1


def _set(span: Span, inside: Sequence[Token]) -> TuningSet:
    if not inside:
        raise Failure(Problem.BAD_SET.at(span, fault="has no values"))
    level = [index for index, token in enumerate(inside) if token.depth == inside[0].depth]
    arrows, commas = ([index for index in level if inside[index].text == sign] for sign in ("->", ","))
    colon = first_colon(inside)
    cuts = [*arrows, *([] if colon is None else [colon])] or commas
    parts = [inside[start + 1 : stop] for start, stop in zip([-1, *cuts], [*cuts, len(inside)], strict=True)]
    if cuts is not commas and (len(arrows) != 1 or commas or not all(parts)):
        raise Failure(Problem.BAD_SET.at(span, fault="is neither a list of values nor a range"))
    return TuningSet(
        span,
        tuple(span.source.span(part[0].start, part[-1].end) for part in parts if part),
        () if cuts is commas else tuple(span.source.span(inside[cut].start, inside[cut].end) for cut in cuts),
    )
