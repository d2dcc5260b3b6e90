"""The pieces that every kind of declaration is read from."""

from __future__ import annotations

import copy
import itertools
import keyword
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code, parse_expression
from lbjc.syntax.scanner import Token, scan
from lbjc.syntax.senses import Body, parse_body

_Result = TypeVar("_Result")


def rule_of(node: Any) -> str:
    """The grammar rule that a textX object came from."""
    return type(node).__name__


def children_of(node: Any) -> list[Any]:
    values = (getattr(node, name) for name in node._tx_attrs)  # noqa: SLF001
    parts = (part for value in values for part in (value if isinstance(value, list) else [value]))
    return [part for part in parts if hasattr(part, "_tx_attrs")]


class Reader:
    """Collects faults and goes on, so that one run reports them all."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.diagnostics: list[Diagnostic] = []
        self._shift = 0

    def shifted(self, shift: int) -> Reader:
        """For objects that were parsed from a part of the source. It reports to the same list."""
        reader = copy.copy(self)
        reader._shift = shift  # noqa: SLF001
        return reader

    def report(self, diagnostic: Diagnostic) -> None:
        self.diagnostics.append(diagnostic)

    def attempt(self, read: Callable[[], _Result], placeholder: _Result) -> _Result:
        try:
            return read()
        except Failure as failure:
            self.diagnostics += failure.diagnostics
            return placeholder

    def span(self, node: Any) -> Span:
        return self.source.span(node._tx_position + self._shift, node._tx_position_end + self._shift)  # noqa: SLF001

    def name(self, node: Any) -> nodes.Name:
        return name_at(self.span(node))

    def expression(self, span: Span, *parameters: str, is_plain: bool = False) -> Code:
        return self.attempt(lambda: parse_expression(span, parameters, is_plain=is_plain), Code(span))

    def body(self, braces: Any, parameter: str) -> Body:
        inside = self.span(braces).inside
        return self.attempt(lambda: parse_body(inside, parameter), Body(Code(inside)))

    def by_keyword(self, clauses: Iterable[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for clause in clauses:
            if found.setdefault(clause.keyword, clause) is not clause:
                self.report(Problem.REPEATED_CLAUSE.at(self.keyword_span(clause), clause=clause.keyword))
        return found

    def keyword_span(self, clause: Any) -> Span:
        start = self.span(clause).start
        return self.source.span(start, start + len(clause.keyword))

    def parameters(self, brackets: Span) -> list[nodes.Parameter]:
        """The parameters in `(Type name, ...)`."""
        return [*map(self.parameter, self._between_commas(brackets))]

    def arguments(self, brackets: Span) -> list[Span]:
        """An argument's name, as in `most=3`, is reported and left out."""
        groups = self._between_commas(brackets)
        for tokens in (each for each in groups if len(each) > 2 and each[1].text == "=" != each[2].text):
            self.report(Problem.NAMED_ARGUMENT.at(self.source.span(tokens[0].start, tokens[1].end)))
            del tokens[:2]
        return [self.source.span(tokens[0].start, tokens[-1].end) for tokens in groups]

    def _between_commas(self, brackets: Span) -> list[list[Token]]:
        tokens = list(scan(self.source.text, brackets.start, brackets.end))[1:-1]
        groups = itertools.groupby(tokens, lambda token: token.text == "," and token.depth == 1)
        return [list(group) for is_comma, group in groups if not is_comma]

    def parameter(self, tokens: Sequence[Token]) -> nodes.Parameter:
        whole = self.source.span(tokens[0].start, tokens[-1].end)
        name = name_at(self.source.span(tokens[-1].start, tokens[-1].end))
        if len(tokens) > 1 and tokens[1].text != ":" and tokens[-2].text != "." and is_usable(name.text):
            return nodes.Parameter(self.expression(self.source.span(whole.start, tokens[-2].end), is_plain=True), name)
        self.report(Problem.BAD_PARAMETER.at(whole))
        meant = name_at(self.source.span(tokens[0].start, tokens[0].end))
        return nodes.Parameter(Code(whole), meant if is_usable(meant.text) else nodes.Name("_", whole))


def name_at(span: Span) -> nodes.Name:
    return nodes.Name(unicodedata.normalize("NFKC", span.text), span)


def is_usable(name: str) -> bool:
    """Whether Python lets a program bind this name, and gives it no meaning of its own."""
    is_special = name.startswith("__") and name.endswith("__")
    return name.isidentifier() and not keyword.iskeyword(name) and not is_special
