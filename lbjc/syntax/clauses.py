"""The clauses of `learn`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.keywords import LEARN_CLAUSES, OBSOLETE_CLAUSES
from lbjc.syntax.python import Code
from lbjc.syntax.reader import Reader, is_usable, name_at
from lbjc.syntax.scanner import scan, statements
from lbjc.syntax.sets import parse_tunable


def read_clauses(reader: Reader, clauses: Iterable[Any], parameter: str) -> nodes.LearnClauses:
    clauses = list(clauses)
    found = reader.by_keyword(each for each in clauses if each.keyword != "expect")
    listed: dict[str, list[Code]] = {}
    for keyword, clause in found.items():
        place = reader.keyword_span(clause)
        if keyword in OBSOLETE_CLAUSES:
            reader.report(Problem.LBJ_CLAUSE.at(place, clause=keyword, advice=OBSOLETE_CLAUSES[keyword].advice))
        elif arguments := LEARN_CLAUSES[keyword].arguments:
            fewest, most, example = arguments
            read = read_tunable if keyword == "prune" else read_value
            # Outside `learn`, the grammar reads just one.
            given = clause.arguments if isinstance(clause.arguments, list) else [clause.arguments]
            if fewest <= len(given) <= most:
                listed[keyword] = [read(reader, reader.span(each)) for each in given]
            else:
                reader.report(Problem.CLAUSE_ARGUMENTS.at(reader.span(clause), clause=keyword, example=example))
                listed[keyword] = [Code(place)] * fewest

    def value(keyword: str, *parameters: str) -> Code | None:
        return read_value(reader, reader.span(found[keyword].value), *parameters) if keyword in found else None

    def argument(keyword: str, index: int = 0) -> Code | None:
        return next(iter(listed.get(keyword, [])[index:]), None)

    def part(keyword: str, name: str) -> Code | None:
        given = getattr(found.get(keyword), name, None)
        return read_value(reader, reader.span(given)) if given else None

    abstain = found.get("abstain")
    learner, rounds = found.get("with"), getattr(found.get("from"), "rounds", None)
    return nodes.LearnClauses(
        train_on=value("from"),
        rounds=read_tunable(reader, reader.span(rounds)) if rounds else None,
        learner=learner and read_tunable(reader, reader.span(learner.value)),
        settings=read_settings(reader, learner and learner.settings, read_tunable),
        depends=value("depends"),
        normalizer=read_tunable(reader, reader.span(found["normalizedby"].value)) if "normalizedby" in found else None,
        test_on=value("testFrom"),
        allowed=value("allowed", parameter),
        weight=value("weightedby", parameter),
        prune=tuple(listed.get("prune", ())),
        folds=argument("cval"),
        split=argument("cval", 1),
        alpha=argument("alpha"),
        tune_on=argument("tuneOn"),
        metric=argument("testingMetric"),
        unlabelled=value("unlabelled"),
        guide=part("unlabelled", "guide"),
        cycles=part("unlabelled", "cycles"),
        above=part("unlabelled", "above"),
        defer_to=value("deferto"),
        within=part("deferto", "within"),
        descriptions=value("describedby"),
        expectations=tuple(read_value(reader, reader.span(each.value)) for each in clauses if each.keyword == "expect"),
        calibrate_on=value("calibrateOn"),
        tokenizer=value("tokenizedby"),
        abstain=tuple(
            read_value(reader, reader.span(each)) for each in ((abstain.value, abstain.precision) if abstain else ())
        ),
    )


def with_outer(
    clauses: nodes.LearnClauses, more: nodes.LearnClauses | None, report: Callable[[Diagnostic], None]
) -> nodes.LearnClauses:
    """With those that stand outside the `learn`."""
    if more is None:
        return clauses
    for keyword, own, other in (
        ("calibrateOn", clauses.calibrate_on, more.calibrate_on),
        ("abstain", clauses.abstain, next(iter(more.abstain), None)),
        ("testingMetric", clauses.metric, more.metric),
        ("tokenizedby", clauses.tokenizer, more.tokenizer),
        ("deferto", clauses.defer_to, more.defer_to),
    ):
        if own and other:
            report(Problem.REPEATED_CLAUSE.at(other.span, clause=keyword))
    return replace(
        clauses,
        calibrate_on=clauses.calibrate_on or more.calibrate_on,
        abstain=clauses.abstain or more.abstain,
        metric=clauses.metric or more.metric,
        tokenizer=clauses.tokenizer or more.tokenizer,
        defer_to=clauses.defer_to or more.defer_to,
        within=clauses.within or more.within,
        expectations=clauses.expectations + more.expectations,
    )


def read_tunable(reader: Reader, span: Span, *parameters: str) -> Code:
    return reader.attempt(lambda: parse_tunable(span, parameters), Code(span))


def read_value(reader: Reader, span: Span, *parameters: str) -> Code:
    code = read_tunable(reader, span, *parameters)
    if code.sets:
        reader.report(Problem.MISPLACED_SET.at(code.sets[0].span))
        return Code(span)
    return code


def read_settings(
    reader: Reader, block: Any, read: Callable[[Reader, Span], Code] = read_value
) -> tuple[tuple[str, Code], ...]:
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
            settings[name.text] = read(reader, span.source.span(statement[2].start, statement[-1].end))
    return tuple(settings.items())
