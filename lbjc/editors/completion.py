"""What may be typed at the cursor."""

from __future__ import annotations

import builtins
import itertools
import json
import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass

from lbjc.diagnostics.source import Span
from lbjc.editors.cursor import Cursor
from lbjc.editors.layout import Context, Role, may_shift
from lbjc.editors.navigation import keyword_symbol
from lbjc.editors.symbols import Category, Symbol
from lbjc.syntax import keywords
from lbjc.syntax.nodes import Value, value_text
from lbjc.syntax.scanner import CLOSERS, QUOTED, WORD, scan

_LABEL_PLACE = re.compile(
    rf"""
    (?P<closer>\)) \s* (?: {"|".join(keywords.COMPARISONS)} | has\b ) \s*
    (?: [{{\[(] \s* (?: (?: {QUOTED} | -?{WORD} ) \s*,\s* )* )?
    (?P<typed> "[^"\n]* | '[^'\n]* | (?:{WORD})? ) \Z
    """,
    re.VERBOSE,
)
_PYTHON_WORDS = [
    *(Symbol(word, Category.KEYWORD) for word in keyword.kwlist),
    *(Symbol(name, Category.FUNCTION) for name in dir(builtins) if name[0].islower()),
]
# The parts of the library that suit a clause.
_SUITED = {"testingMetric": Category.METRIC, "normalizedby": Category.NORMALIZER}
_AFTER_WITH = {Context.JOINT_LEARN: Category.JOINT_LEARNER, Context.INFERENCE: Category.SOLVER}
_PYTHON_CATEGORIES = (Category.CONSTANT, Category.VARIABLE, Category.FUNCTION, Category.CLASS, Category.MODULE)
_INVOCABLE = (Category.CONSTRAINT, Category.FACTOR, Category.INFERENCE)


@dataclass(frozen=True)
class Completion:
    """`text` replaces `span`."""

    text: str
    span: Span
    symbol: Symbol


def completions(cursor: Cursor) -> list[Completion]:
    """The most likely first. The editor filters them by what has been typed."""
    found = _labels(cursor)
    if not cursor.is_in_text and not cursor.word.text[:1].isdigit():
        typed = cursor.source.span(cursor.word.start, cursor.offset)
        found += [Completion(text, typed, symbol) for text, symbol in _words(cursor).items()]
    return found


def _labels(cursor: Cursor) -> list[Completion]:
    if cursor.python is None or cursor.python.role is not Role.RULES:
        return []
    text, start = cursor.source.text, cursor.python.span.start
    place = _LABEL_PLACE.search(text, start, cursor.offset)
    tokens = list(scan(text, start, place.end("closer"))) if place else []
    if place is None or not tokens or tokens[-1].start != place.start("closer"):
        return []
    opener = next((each for each in reversed(tokens) if each.text == "(" and each.depth == tokens[-1].depth), None)
    classifier = cursor.symbol_ending_at(opener.start) if opener else None
    if classifier is None:
        return []
    quote = place["typed"][:1] if place["typed"].startswith(("'", '"')) else ""
    # Editors close a quote as it is opened.
    rest = re.compile(rf"(?:{WORD}|-)*+{quote}").match(text, cursor.offset) if quote else None
    span = cursor.source.span(place.start("typed"), rest.end() if rest else cursor.offset)
    labels = cursor.resolver.with_labels(classifier).labels
    literals = [_literal(label, quote) for label in labels if isinstance(label, str) or not quote]
    return [Completion(each, span, Symbol(each, Category.LABEL, classifier.signature)) for each in literals]


def _literal(label: Value, quote: str) -> str:
    if not isinstance(label, str):
        return value_text(label)
    return repr(label) if quote == "'" else json.dumps(label, ensure_ascii=False)


def _words(cursor: Cursor) -> dict[str, Symbol]:
    if statement := cursor.import_statement():
        return _importable(cursor, statement["module"])
    if cursor.is_attribute:
        owner = cursor.symbol_ending_at(cursor.word.start - 1)
        return _public(cursor, cursor.resolver.attributes(owner)) if owner else {}
    if cursor.python is None:
        return _operands(cursor) if cursor.state.wants_operand else _clauses(cursor) | _shifts(cursor)
    # A lone `from` is not yet an import.
    if cursor.python.role is Role.IMPORT:
        return _keywords(keywords.DECLARATIONS if cursor.python.span.start == cursor.word.start else {})
    return _in_python(cursor, cursor.python.role)


def _importable(cursor: Cursor, module_name: str | None) -> dict[str, Symbol]:
    if module_name is not None:
        module = cursor.resolver.module(module_name, cursor.source)
        return _public(cursor, cursor.resolver.attributes(module)) if module else {}
    typed = re.split(r"\s", cursor.source.text[cursor.before[0].start : cursor.word.start])[-1]
    names = (name for name in cursor.resolver.module_names() if name.startswith(typed))
    return {name.removeprefix(typed): Symbol(name, Category.MODULE) for name in names}


def _public(cursor: Cursor, symbols: dict[str, Symbol]) -> dict[str, Symbol]:
    return {name: cursor.resolver.followed(each) for name, each in symbols.items() if not name.startswith("_")}


def _names(cursor: Cursor, categories: Iterable[Category] = Category) -> dict[str, Symbol]:
    """Those in scope, the innermost first."""
    wanted = set(categories)
    names = {name: cursor.resolver.followed(symbol) for name, symbol in reversed(cursor.scope.items())}
    return {name: symbol for name, symbol in names.items() if symbol.category in wanted}


def _keywords(*tables: keywords.Keywords) -> dict[str, Symbol]:
    return {word: keyword_symbol(word, table) for table in tables for word in table}


def _in_python(cursor: Cursor, role: Role) -> dict[str, Symbol]:
    previous = cursor.before[-1].text if cursor.before else "\n"
    callee = cursor.callee()
    if role is Role.SETTINGS and callee and previous in ("\n", ";"):
        return {f"{argument.name} = ": argument for argument in callee.arguments}
    if role is Role.RULES and previous == "@":
        return _names(cursor, _INVOCABLE)
    if role is Role.RULES and (suited := _in_penalty_features(cursor)):
        return suited
    if role is Role.PARAMETERS:
        return _names(cursor, (Category.CLASS, Category.VARIABLE, Category.MODULE)) if previous in "(,[" else {}
    words = {f"{argument.name}=": argument for argument in callee.arguments} if callee else {}
    if role is Role.RULES:
        words |= _keywords(keywords.WEIGHTS if previous == "penalty" else keywords.FORMULAS)
    elif role is Role.BODY and previous in ("\n", ";", ":") and cursor.item.keyword != "inference":
        words |= _keywords(keywords.SENSES)
    words |= _names(cursor)
    return words | {symbol.name: symbol for symbol in _PYTHON_WORDS if symbol.name not in words}


def _in_penalty_features(cursor: Cursor) -> dict[str, Symbol]:
    """What may follow `penalty learn`, up to its `of`. Anywhere else, and inside brackets, it is empty."""
    if not cursor.before or cursor.before[-1].text in CLOSERS or cursor.before[-1].depth:
        return {}
    outer = (token.text for token in reversed(cursor.before) if not token.depth)
    words = list(itertools.takewhile(lambda text: text not in ("penalty", ":", ";", "\n"), outer))[::-1]
    if words == ["learn"]:
        return _keywords(keywords.USING, keywords.PER_UNIT)
    if words[:2] != ["learn", "using"] or "of" in words or words[-1] == "at":
        return {}
    if words[-1] in ("using", ",", "&", "&&"):
        return _names(cursor, (Category.CLASSIFIER, Category.MODULE))
    return _keywords({"of": keywords.FORMULAS["of"]}, keywords.AT)


def _operands(cursor: Cursor) -> dict[str, Symbol]:
    state = cursor.state
    if state.clause in keywords.DECLARATIONS and state.context is Context.HEADER:
        return {}
    if state.wants_features or state.clause == "labeledby":
        words = _names(cursor, (Category.CLASSIFIER, Category.MODULE))
        if state.clause == "learn":
            return words | _keywords(keywords.USING)
        if state.clause == "<-" and cursor.item.keyword != "factor":
            return words | _names(cursor, [Category.INFERENCE]) | _keywords(keywords.EXPRESSIONS)
        return words
    suited = _AFTER_WITH.get(state.context, Category.LEARNER) if state.clause == "with" else _SUITED.get(state.clause)
    if suited:
        return _names(cursor, [suited]) | _names(cursor, _PYTHON_CATEGORIES)
    return _names(cursor, _PYTHON_CATEGORIES)


def _shifts(cursor: Cursor) -> dict[str, Symbol]:
    """A `learn` or a `scores` is a whole expression, so `at` cannot follow it."""
    earlier = (piece for piece in cursor.item.code if piece.span.start < cursor.word.start)
    is_whole = any(piece.role is Role.KEYWORD and piece.span.text in ("end", "scores") for piece in earlier)
    return _keywords(keywords.AT) if may_shift(cursor.item, cursor.state) and not is_whole else {}


def _clauses(cursor: Cursor) -> dict[str, Symbol]:
    state, declared = cursor.state, cursor.item.keyword
    match state.context:
        case Context.HEADER if declared == "inference":
            return {} if state.clause else _keywords(keywords.HEAD)
        case Context.HEADER:
            if declared == "vector":
                return _keywords({"cached": keywords.MODIFIERS["cached"], **keywords.STORED})
            return _keywords(keywords.MODIFIERS) if declared in keywords.KINDS else {}
        case Context.EXPRESSION:
            return _keywords(keywords.DECLARATIONS, keywords.USING if declared == "factor" else keywords.TEST_FROM)
        case Context.LEARN if state.clause == "learn":
            return _keywords(keywords.USING)
        case Context.LEARN | Context.JOINT_LEARN:
            words = _keywords(keywords.LEARN_CLAUSES if state.context is Context.LEARN else keywords.JOINT_CLAUSES)
            more = {"from": "rounds", "unlabelled": "guidedby", "guidedby": "cycles above", "deferto": "within"}
            known = keywords.ROUNDS | keywords.GUIDANCE | keywords.DEFERRAL
            return words | {word: keyword_symbol(word, known) for word in more.get(state.clause, "").split()}
        case Context.INFERENCE:
            return _keywords(keywords.INFERENCE_CLAUSES) | _names(cursor, (Category.CLASSIFIER, Category.CLASS))
    return _keywords(keywords.DECLARATIONS)
