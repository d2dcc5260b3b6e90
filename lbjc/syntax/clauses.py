"""The clauses of `learn`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.syntax.reader import Reader, is_usable, name_at
from lbjc.syntax.scanner import scan, statements

_INSTEAD_OF_LBJ = {
    "evaluate": "write `allowed EXPR`, with the labels that an object may get",
    "preExtract": "remove it: examples are always extracted once, before the first round",
    "progressOutput": "remove it: progress is shown whenever the build runs in a terminal",
    "encoding": "remove it: features are always Unicode, and readers take `encoding=`",
}
_AVAILABLE = ("from", "with", "testFrom", "allowed", "normalizedby", "depends")


def read_clauses(reader: Reader, clauses: Iterable[Any], parameter: str) -> nodes.Clauses:
    found = reader.by_keyword(clauses)
    for keyword, clause in found.items():
        place = reader.keyword_span(clause)
        if keyword in _INSTEAD_OF_LBJ:
            reader.report(Problem.LBJ_CLAUSE.at(place, clause=keyword, advice=_INSTEAD_OF_LBJ[keyword]))
        elif keyword not in _AVAILABLE:
            reader.report(Problem.UNAVAILABLE.at(place, what=f"`{keyword}`"))

    def value(keyword: str, part: str = "value", *parameters: str) -> Code | None:
        node = getattr(found.get(keyword), part, None)
        return read_value(reader, reader.span(node), *parameters) if node else None

    return nodes.Clauses(
        train_on=value("from"),
        rounds=value("from", "rounds"),
        learner=value("with"),
        settings=read_settings(reader, getattr(found.get("with"), "settings", None)),
        depends=value("depends"),
        normalizer=value("normalizedby"),
        test_on=value("testFrom"),
        allowed=value("allowed", "value", parameter),
    )


def read_value(reader: Reader, span: Span, *parameters: str) -> Code:
    tokens = scan(span.source.text, span.start, span.end)
    if any(span.source.text.startswith("{{", token.start) for token in tokens):
        reader.report(Problem.UNAVAILABLE.at(span, what="tuning with `{{ }}`"))
        return Code(span)
    return reader.expression(span, *parameters)


def read_settings(reader: Reader, block: Any) -> tuple[tuple[str, Code], ...]:
    if not block:
        return ()
    span = reader.span(block).inside
    settings: dict[str, Code] = {}
    for statement in statements(list(scan(span.source.text, span.start, span.end))):
        name = name_at(span.source.span(statement[0].start, statement[0].end))
        if len(statement) < 3 or statement[1].text != "=" or not is_usable(name.text):
            reader.report(Problem.BAD_SETTING.at(span.source.span(statement[0].start, statement[-1].end)))
        elif name.text in settings:
            reader.report(Problem.REPEATED_CLAUSE.at(name.span, clause=name.text))
        else:
            settings[name.text] = read_value(reader, span.source.span(statement[2].start, statement[-1].end))
    return tuple(settings.items())
