"""The Python inside a spec: parsed by `ast`, with its names and its way back to the spec's text."""

from __future__ import annotations

import ast
import itertools
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

from lbj._tools import entity, record
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax.habits import hint_inside_python
from lbjc.syntax.nesting import deepest_beyond_limit, python_too_deep
from lbjc.syntax.scanner import Kind, scan
from lbjc.syntax.scopes import Names, as_module, is_future, names_in

_JAVA = re.compile(
    r"""
    && | \|\| | \+\+\s*[;)] | ^[ \t]*// | ;\s*// | /\* | \bnew\s+[A-Z]\w*\s*[(<\[]
    | \b(?:if|for|while|switch)\s*\(.*\)\s*(?:\{|$|return\b|sense\b)
    | (?:^|[;{(])\s*(?:String|int|long|double|float|boolean|char|[A-Z]\w*(?:<.*>)?)(?:\[\])*\s+\w+\s*[=;:]
    | \?[^:\n]*+:.*;
    """,
    re.VERBOSE | re.MULTILINE,
)
# Only the text near an error is searched, since that takes quadratic time.
_JAVA_REACH = 1000
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@record
class Edit:
    """Replace the spec's text from `start` to `end`."""

    start: int
    end: int
    text: str


@record
class TuningSet:
    """`{{ }}`, with its values or a range's numbers. A range has signs between them."""

    span: Span
    parts: tuple[Span, ...]
    signs: tuple[Span, ...]


@record
class _Parsed:
    """The text that `ast` saw: a prefix, and then one character for each of the span's."""

    span: Span
    prefix: str
    text: str

    @cached_property
    def _lines(self) -> list[tuple[int, str]]:
        lines = (self.prefix + self.text).split("\n")
        starts = itertools.accumulate((len(line) + 1 for line in lines), initial=self.span.start - len(self.prefix))
        return list(zip(starts, lines, strict=False))

    def offset(self, line: int, column: int, *, in_bytes: bool = True) -> int:
        start, text = self._lines[min(max(line, 1), len(self._lines)) - 1]
        if in_bytes and not text.isascii():
            column = len(text.encode()[:column].decode(errors="ignore"))
        return min(max(start + column, self.span.start), self.span.end)


@entity
class Code:
    """Statements, or one expression as a statement."""

    span: Span
    statements: tuple[ast.stmt, ...] = field(default=(), repr=False)
    # Spellings to mend when the code is written out, such as a `new` before a call.
    edits: tuple[Edit, ...] = ()
    # The module-level names that it reads, each at its first use; those read as soon as it runs; those it binds.
    reads: Mapping[str, Span] = field(default_factory=dict)
    reads_at_once: frozenset[str] = frozenset()
    binds: frozenset[str] = frozenset()
    # Its parameters, and the variables of its functions.
    variables: frozenset[str] = frozenset()
    # None for code that did not parse.
    _parsed: _Parsed | None = field(default=None, repr=False)
    sets: tuple[TuningSet, ...] = ()

    @property
    def is_valid(self) -> bool:
        return self._parsed is not None

    @property
    def expression(self) -> ast.expr | None:
        first = self.statements[0] if self.statements else None
        return first.value if isinstance(first, ast.Expr) else None

    @cached_property
    def spelled(self) -> frozenset[str]:
        """Every variable that it names, in any scope."""
        return frozenset(node.id for node in self.walk() if isinstance(node, ast.Name))

    def span_of(self, node: Any) -> Span:
        assert self._parsed is not None
        return _span_of(self._parsed, node)

    def walk(self) -> Iterator[ast.AST]:
        return (node for statement in self.statements for node in ast.walk(statement))

    def own_nodes(self) -> Iterator[ast.AST]:
        """The nodes outside any nested function or class."""
        pending: list[ast.AST] = list(reversed(self.statements))
        while pending:
            node = pending.pop()
            yield node
            if not isinstance(node, _SCOPES):
                pending += reversed(list(ast.iter_child_nodes(node)))


def parse_block(
    span: Span, parameters: Sequence[str] | None = None, *, masks: Sequence[Edit] = (), is_body: bool = True
) -> Code:
    """Statements: a function's if it has `parameters`, else a module's.

    `masks` hide what is not Python behind Python of the same length.
    """
    text = _masked(span, masks)
    first = next((token for token in scan(text) if token.kind is not Kind.NEWLINE), None)
    if first is None:
        return Code(span, _parsed=_Parsed(span, "", text))
    starts_on_first_line = "\n" not in text[: first.start]
    padding = " " * first_margin(span) if starts_on_first_line else ""
    is_indented = bool(padding) or text[first.start - 1 : first.start] not in ("\n", "")
    parsed = _Parsed(span, ("if 1:\n" if is_indented else "") + padding, text)
    try:
        tree = _parse(parsed, "exec", may_be_java=is_body)
    except Failure as failure:
        if starts_on_first_line and isinstance(failure.__cause__, IndentationError) and "\n" in text.strip():
            raise Failure(Problem.BODY_LAYOUT.at(span.source.span(span.start + first.start))) from None
        raise
    assert isinstance(tree, ast.Module)
    statements = tree.body
    if is_indented:
        assert isinstance(statements[0], ast.If)
        if len(statements) > 1 or statements[0].orelse:
            stray = _span_of(parsed, [*statements[0].orelse, *statements[1:]][0])
            problem = Problem.BODY_LAYOUT if starts_on_first_line else Problem.PYTHON_SYNTAX
            raise Failure(problem.at(stray, reason="this line is indented less than the first"))
        statements = statements[0].body
    return _with_names(parsed, statements, parameters, ())


def first_margin(span: Span) -> int:
    """The indentation of code that starts in the middle of a line. It matters only if more lines follow."""
    return span.column - 1 if "\n" in span.text else min(span.column - 1, 1)


def parse_expression(
    span: Span, parameters: Sequence[str] = (), *, masks: Sequence[Edit] = (), is_plain: bool = False
) -> Code:
    """An expression, in which `new` before a call is ignored.

    A plain one, such as a type or a formula's operand, is copied as it stands to where it may run out of order or not
    at all. So it may hold neither `new` nor `:=`.
    """
    tokens = list(scan(span.source.text, span.start, span.end))
    news = [
        Edit(token.start, following.start, "")
        for token, following, third in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if not is_plain and token.text == "new" and following.kind is Kind.WORD and third.text in ("(", ".")
        if following.text not in ("if", "else", "in", "is", "and", "or", "not", "for")
    ]
    blanks = [Edit(edit.start, edit.start + 3, "   ") for edit in news]
    if not tokens:
        raise Failure(Problem.PYTHON_SYNTAX.at(span, reason="a value is missing"))
    parsed = _Parsed(span, "(", _masked(span, [*masks, *blanks]) + "\n)")
    tree = _parse(parsed, "eval", may_be_java=False)
    assert isinstance(tree, ast.Expression)
    code = _with_names(parsed, [ast.copy_location(ast.Expr(tree.body), tree.body)], parameters, tuple(news))
    for node in code.own_nodes() if "yield" in parsed.text or ":=" in parsed.text else ():
        if isinstance(node, ast.Yield | ast.YieldFrom):
            raise Failure(Problem.PYTHON_SYNTAX.at(code.span_of(node), reason="'yield' outside function"))
        if is_plain and isinstance(node, ast.NamedExpr):
            hint = "assign it in a statement of its own"
            raise Failure(Problem.PYTHON_SYNTAX.at(code.span_of(node), reason="`:=` cannot stand here", hint=hint))
    return code


def mask(start: int, end: int) -> Edit:
    """An empty expression, in place of what is not Python."""
    return Edit(start, end, "0" if end - start == 1 else f"({' ' * (end - start - 2)})")


def _masked(span: Span, masks: Sequence[Edit]) -> str:
    characters = list(span.text)
    for each in masks:
        characters[each.start - span.start : each.end - span.start] = each.text
    return "".join(characters)


def _span_of(parsed: _Parsed, node: Any) -> Span:
    start, end = parsed.offset(node.lineno, node.col_offset), parsed.offset(node.end_lineno, node.end_col_offset)
    return parsed.span.source.span(start, end)


def _parse(parsed: _Parsed, mode: str, *, may_be_java: bool) -> ast.AST:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(parsed.prefix + parsed.text, mode=mode)
    except (RecursionError, MemoryError):
        raise python_too_deep(parsed.span) from None
    except ValueError as error:
        raise Failure(Problem.PYTHON_SYNTAX.at(parsed.span, reason=error)) from None
    except SyntaxError as error:
        place = parsed.span.source.span(parsed.offset(error.lineno or 1, (error.offset or 1) - 1, in_bytes=False))
        near = place.start - parsed.span.start
        if may_be_java and _JAVA.search(_without_strings(parsed.span.text), near - _JAVA_REACH, near + _JAVA_REACH):
            raise Failure(Problem.JAVA_BODY.at(place)) from None
        raise Failure(Problem.PYTHON_SYNTAX.at(place, reason=_reason(error), hint=hint_inside_python(place))) from error


def _reason(error: SyntaxError) -> str:
    # Its line numbers count from the start of the body.
    return re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)


def _without_strings(text: str) -> str:
    characters = [char if char == "\n" else " " for char in text]
    for token in scan(text):
        shown = "0" if token.kind is Kind.STRING else token.text
        characters[token.start : token.start + len(shown)] = shown
    return "".join(characters)


def _with_names(
    parsed: _Parsed, statements: list[ast.stmt], parameters: Sequence[str] | None, edits: tuple[Edit, ...]
) -> Code:
    if node := deepest_beyond_limit(statements):
        raise python_too_deep(_span_of(parsed, node))
    if parameters is None:
        # The generated module has its own, which must come first.
        spans = [_span_of(parsed, each) for each in statements if is_future(each)]
        edits += tuple(Edit(span.start, span.end, "pass") for span in spans)
    found = _checked_names(parsed, statements, parameters)
    first_uses: dict[str, Span] = {}
    names = (node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name))
    for name in sorted(names, key=lambda node: (node.lineno, node.col_offset)):
        if name.id in found.reads and name.id not in first_uses:
            first_uses[name.id] = _span_of(parsed, name)
    return Code(
        parsed.span, tuple(statements), edits, first_uses, found.reads_at_once, found.binds, found.variables, parsed
    )


def _checked_names(parsed: _Parsed, statements: list[ast.stmt], parameters: Sequence[str] | None) -> Names:
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only compiling finds a `break` outside a loop, and the like.
            compile(as_module(statements, parameters), "<spec>", "exec", dont_inherit=True)
            return names_in(statements, parameters)
    except (RecursionError, MemoryError):
        raise python_too_deep(parsed.span) from None
    except ValueError as error:
        raise Failure(Problem.PYTHON_SYNTAX.at(parsed.span, reason=error)) from None
    except SyntaxError as error:
        place = parsed.span.source.span(parsed.offset(error.lineno or 1, (error.offset or 1) - 1))
        raise Failure(Problem.PYTHON_SYNTAX.at(place, reason=_reason(error))) from None
