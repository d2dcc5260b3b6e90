"""Constraint bodies: Python, among whose statements stand formulas that end with `;`."""

from __future__ import annotations

import ast
import bisect
import warnings
from collections.abc import Iterator, Sequence

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax.formula_parser import FormulaParser
from lbjc.syntax.formula_tokens import ARITHMETIC, FormulaTokens
from lbjc.syntax.formulas import RuleBody, Statement
from lbjc.syntax.keywords import COMPARISONS, CONNECTIVES, COUNTERS, QUANTIFIERS
from lbjc.syntax.python import Code, mask, parse_block
from lbjc.syntax.reader import Reader
from lbjc.syntax.scanner import Kind, Token, is_header, scan, statement_end

_CONTINUING = (*COMPARISONS, *CONNECTIVES, ";", ".", "has")


def parse_rules(reader: Reader, span: Span, parameters: Sequence[str]) -> RuleBody:
    listed = _joining_quantifiers(list(scan(span.source.text, span.start, span.end)))
    tokens = FormulaTokens(listed, span.end)
    extents = reader.attempt(lambda: list(_extents(span, listed, tokens)), None)
    if extents is None:
        return RuleBody(Code(span))
    masks = [
        mask(tokens[start].start, tokens[stop].start if tokens[stop].text == ";" else tokens[stop - 1].end)
        for start, stop in extents
    ]
    code = reader.attempt(lambda: parse_block(span, parameters, masks=masks), Code(span))
    if not code.is_valid:
        return RuleBody(code)
    for node in (each for each in code.walk() if isinstance(each, ast.ClassDef)):
        # The code for a formula needs the scope of a function.
        place = code.span_of(node)
        first = bisect.bisect(masks, place.start, key=lambda each: each.start)
        if first < len(masks) and masks[first].start < place.end:
            advice = "move it out of the class"
            reader.report(Problem.FORMULA_IN_PYTHON.at(span.source.span(masks[first].start), hint=advice))
    statements = []
    for start, stop in extents:
        last = max(index for index in range(start, stop) if tokens[index].kind is not Kind.NEWLINE)
        place = span.source.span(tokens[start].start, tokens[last].end)
        if tokens[stop].text != ";":
            hint = "a quantifier takes one formula, with no braces" if place.text.rstrip("} \n").endswith(";") else None
            reader.report(Problem.MISSING_SEMICOLON.at(span.source.span(tokens[last].start, place.end), hint=hint))
            continue
        parser = FormulaParser(tokens, start, code.variables, reader)
        if formula := reader.attempt(parser.statement, None):
            statements.append(Statement(formula, place, tokens[stop].end))
    return RuleBody(code, tuple(statements))


def _joining_quantifiers(tokens: list[Token]) -> list[Token]:
    """Without the line breaks inside the head of a quantifier."""
    words = [token for token in tokens if token.kind is not Kind.NEWLINE]
    joined = {
        first.end
        for first, second, third in zip(words, words[1:], words[2:], strict=False)
        if (first.text in (*QUANTIFIERS, "of") and second.text == "(") or (second.text, third.text) == ("of", "(")
    }
    kept: list[Token] = []
    for token in tokens:
        if token.kind is not Kind.NEWLINE or not kept or kept[-1].end not in joined:
            kept.append(token)
    return kept


def _extents(span: Span, listed: Sequence[Token], tokens: FormulaTokens) -> Iterator[tuple[int, int]]:
    """The first token of each constraint statement, and the one after its last, which should be its `;`."""
    start = 0
    while start < len(listed):
        stop = statement_end(listed, start)
        if stop > start and is_header(listed[start:stop], tokens[stop]):
            for at in tokens.level(start + 1, stop):
                if tokens.is_operator(at) or tokens.holds_formulas(at):
                    raise Failure(Problem.FORMULA_IN_PYTHON.at(span.source.span(tokens[at].start, tokens[at].end)))
        elif stop > start and _is_formula(span, tokens, start, stop):
            stop = _formula_end(span, tokens, start)
            yield start, stop
        start = stop + 1


def _is_formula(span: Span, tokens: FormulaTokens, start: int, stop: int) -> bool:
    following = tokens[tokens.following(stop)].text
    if tokens[start].text == "@" and following in ("def", "class", "async"):
        return False
    if sums := [at for at in range(start, stop) if tokens.is_sum(at)]:
        if any(tokens[at].text in ("=", "+=", "-=") for at in tokens.level(start, stop)):
            place, hint = span.source.span(tokens[sums[0]].start), "a term cannot be kept; write it in each rule"
            raise Failure(Problem.FORMULA_IN_PYTHON.at(place, hint=hint))
        return True
    if tokens.has_formula_syntax(start, stop) or following in (*COMPARISONS, *CONNECTIVES):
        return True
    if _is_arithmetic(span, tokens, start, tokens.following(stop)) and tokens[stop].text == "\n":
        return tokens[_formula_end(span, tokens, start)].text == ";"
    if tokens[start].text in (*COUNTERS, *QUANTIFIERS, "penalty") and tokens[start + 1].kind is Kind.WORD:
        return True
    return following == ";" and _is_expression(span.source.text[tokens[start].start : tokens[stop - 1].end])


def _is_expression(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return isinstance(ast.parse(text).body[0], ast.Expr)
    except (SyntaxError, RecursionError, MemoryError):
        return False


def _is_arithmetic(span: Span, tokens: FormulaTokens, start: int, index: int) -> bool:
    """Whether a line that starts with this token goes on with a term. Python's own may start with a sign too."""
    first, later = (span.source.span(tokens[at].start) for at in (start, min(index, len(tokens) - 1)))
    return tokens[index].text in ARITHMETIC and (
        tokens[index].text not in ("+", "-", "*")
        or later.column > first.column
        or tokens[index + 1].start > tokens[index].end
    )


def _formula_end(span: Span, tokens: FormulaTokens, start: int) -> int:
    """The index of its `;`, or of the line break after which it is whole and nothing continues it."""
    # Whether the last thing was the head of a quantifier, whose bracket looks like the end of an operand.
    index, body_start = start, None
    while tokens[index].text not in ("", ";"):
        if (binder := tokens.binder_of(index)) is not None:
            index = body_start = tokens.after(binder)
        elif tokens.is_objective(index):
            index = body_start = index + 1
        elif tokens[index].text != "\n":
            index = tokens.after(index)
        else:
            following = tokens.following(index)
            is_whole = index != body_start and tokens.ends_operand(index - 1) and not tokens.is_has(index - 1)
            goes_on = tokens[following].text in _CONTINUING or _is_arithmetic(span, tokens, start, following)
            if not tokens[following].text or (is_whole and not goes_on):
                break
            index = following
    return index
