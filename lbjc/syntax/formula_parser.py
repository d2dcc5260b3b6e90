"""Recursive descent over one constraint statement.

It is written by hand because its operands are Python: it must stop wherever a formula operator
stands, and say in the user's words what was meant.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import Literal, cast

from lbj._tools import DEEPEST_FORMULA, DEEPEST_QUANTIFIERS
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas
from lbjc.syntax.expressions import read_features
from lbjc.syntax.formula_depth import height_of
from lbjc.syntax.formula_tokens import ARITHMETIC, FormulaTokens
from lbjc.syntax.formulas import AND, IFF, IMPLIES, NOT, OR, Connective, Formula
from lbjc.syntax.keywords import COMPARISONS, CONNECTIVES, COUNTERS, QUANTIFIERS, WEIGHTS
from lbjc.syntax.nesting import formula_too_deep, too_deep
from lbjc.syntax.python import Code, mask, parse_expression
from lbjc.syntax.reader import Reader, is_usable, name_at
from lbjc.syntax.scanner import CLOSERS, WORD, Kind
from lbjc.syntax.sets import parse_tunable

_INSTEAD = {
    ast.And: "write `/\\`",
    ast.Or: "write `\\/`",
    ast.Not: "write `!`",
    ast.MatMult: "put `/\\` or `;` before the `@`",
}

# Spellings from other languages.
_FOREIGN = {
    "&&": "write `/\\` for and",
    "||": "write `\\/` for or",
    "->": "write `=>` for implies",
    "!": "put `!` before the whole formula",
    ":": "write `::` to compare; a quantifier takes no `:` before its formula",
    "{": "a quantifier takes one formula, with no braces; use a Python `for` round several",
    "assert": "state the formula alone",
    "return": "state the formula alone",
}


class FormulaParser:
    def __init__(
        self,
        tokens: FormulaTokens,
        start: int,
        variables: frozenset[str],
        reader: Reader,
    ) -> None:
        """`variables` are the local names of the body that the statement stands in."""
        self._reader, self._source, self._tokens, self._at = reader, reader.source, tokens, start
        self._variables = variables
        # Those of the quantifiers around the part that is being read.
        self._quantified_names: frozenset[str] = frozenset()
        self._quantifiers = 0
        # Inside a sum, where the formula that is being read stops.
        self._stop = len(tokens)
        self._bracketed: set[Formula] = set()

    def statement(self) -> Formula:
        start = self._at
        try:
            formula = self._formula()
        except RecursionError:
            raise formula_too_deep(self._span(start, self._at)) from None
        if self._next() != ";":
            raise self._unexpected("`;` or a connective")
        if height_of(formula) > DEEPEST_FORMULA:
            raise formula_too_deep(self._span(start, self._at))
        return formula

    def _next(self) -> str:
        """The next token's text, on this line or a later one."""
        self._at = self._tokens.following(self._at)
        return self._tokens[self._at].text

    def _take(self, text: str) -> bool:
        is_next = self._next() == text
        self._at += is_next
        return is_next

    def _span(self, start: int, stop: int) -> Span:
        return self._source.span(self._tokens[start].start, self._tokens[max(start, stop - 1)].end)

    def _unexpected(self, expected: str) -> Failure:
        place, found = self._span(self._at, self._at + 1), self._next()
        if found in ("and", "or"):
            advice = _INSTEAD[ast.And if found == "and" else ast.Or]
            return Failure(Problem.PYTHON_CONNECTIVE.at(place, word=f"`{found}`", advice=advice))
        if found in COMPARISONS:
            advice = "join them with `/\\` or `\\/`"
            return Failure(Problem.PYTHON_CONNECTIVE.at(place, word="a second comparison", advice=advice))
        shown = f"`{found}`" if found else "the body's end"
        return Failure(Problem.FORMULA_SYNTAX.at(place, expected=expected, found=shown))

    def _formula(self) -> Formula:
        formula = self._implication()
        while self._take(IFF):
            formula = Connective(IFF, (formula, self._implication()))
        return formula

    def _implication(self) -> Formula:
        formula = self._chain(OR, lambda: self._chain(AND, self._unary))
        if self._take(IMPLIES):
            formula = Connective(IMPLIES, (formula, self._chain(OR, lambda: self._chain(AND, self._unary))))
            if self._next() == IMPLIES:
                raise Failure(Problem.CHAINED_IMPLICATION.at(self._span(self._at, self._at + 1)))
        return formula

    def _chain(self, sign: str, part: Callable[[], Formula]) -> Formula:
        parts = [part()]
        while self._take(sign):
            parts.append(part())
        return parts[0] if len(parts) == 1 else Connective(sign, tuple(parts))

    def _unary(self) -> Formula:
        tokens = self._tokens
        if self._take(NOT):
            return Connective(NOT, (self._unary(),))
        if self._take("@"):
            return formulas.Invoke(self._call("a constraint's call"))
        start = self._at
        if (binder := tokens.binder_of(start)) is not None:
            return self._quantified(binder)
        if tokens.is_penalty(start):
            return self._penalty()
        if tokens.is_out(start):
            self._at += 1
            return formulas.Out(self._call("a classifier's call"), self._span(start, start + 1))
        if tokens.is_objective(start):
            self._at += 1
            return formulas.Objective(tokens[start].text, self._formula(), self._span(start, start + 1))
        if tokens.is_formula_group(start) and tokens[tokens.following(tokens.after(start))].text not in ARITHMETIC:
            self._at += 1
            formula = self._formula()
            if not self._take(")"):
                raise self._unexpected("`)` or a connective")
            self._bracketed.add(formula)
            return formula
        return self._comparison()

    def _comparison(self) -> Formula:
        stop = min(operand_end(self._tokens, self._at), self._stop)
        if self._tokens[stop].text not in (*COMPARISONS, "has") and (arithmetic := self._arithmetic(stop)):
            return arithmetic
        left = self._operand()
        sign = self._next()
        if sign not in (*COMPARISONS, "has"):
            return formulas.Truth(left)
        self._at += 1
        right = self._operand()
        for operand in (left, right):
            self._check_no_python_connective(operand)
        if sign == "has":
            return formulas.Has(left, right)
        return formulas.Equal(left, right) if sign == "::" else Connective(NOT, (formulas.Equal(left, right),))

    def _arithmetic(self, stop: int) -> Formula | None:
        """The operand that ends there, if it has formulas inside and is Python without them."""
        start, level = self._at, self._tokens.level(self._at, stop)
        if not any(map(self._tokens.holds_formulas, level)) or any(self._tokens[at].text in ("@", "!") for at in level):
            return None
        extents = list(self._tokens.terms(start, stop))
        spans = tuple(self._span(*each) for each in extents)
        masks, variables = [mask(each.start, each.end) for each in spans], self._variables_in(start, stop)
        try:
            code = parse_expression(self._span(start, stop), variables, masks=masks, is_plain=True)
        except Failure:
            return None
        parts, outer = [], (self._quantified_names, self._stop)
        for span, (self._at, self._stop) in zip(spans, extents, strict=True):
            self._quantified_names = outer[0] | loop_names_at(code, span)
            parts.append(self._formula())
            if self._at != self._stop:
                raise self._unexpected("a connective")
        self._at, (self._quantified_names, self._stop) = stop, outer
        return formulas.Arithmetic(code, spans, tuple(parts))

    def _check_no_python_connective(self, operand: Code) -> None:
        node = operand.expression
        operator = type(node.op) if isinstance(node, ast.BoolOp | ast.UnaryOp | ast.BinOp) else None
        joins_labels = isinstance(node, ast.BoolOp) and isinstance(node.values[0], ast.Constant)
        if operator in _INSTEAD and (joins_labels or operand.span_of(node) == operand.span):
            word = "`@`" if operator is ast.MatMult else f"`{operator.__name__.lower()}`"
            raise Failure(Problem.PYTHON_CONNECTIVE.at(operand.span, word=word, advice=_INSTEAD[operator]))

    def _call(self, what: str, *, may_index: bool = False) -> Code:
        code = self._operand()
        is_indexed = may_index and bool(formulas.indexing_calls(code))
        if not isinstance(code.expression, ast.Call) and not is_indexed:
            raise Failure(Problem.FORMULA_SYNTAX.at(code.span, expected=what, found=f"`{code.span.text}`"))
        return code

    def _operand(self) -> Code:
        self._next()
        start, self._at = self._at, min(operand_end(self._tokens, self._at), self._stop)
        if self._at <= start:
            raise self._unexpected("a formula")
        tokens = self._tokens
        try:
            return self._python(start, self._at)
        except Failure:
            if (first := tokens[start].text) in (*QUANTIFIERS, *COUNTERS, "penalty"):
                raise Failure(Problem.QUANTIFIER_SYNTAX.at(self._span(start, start + 1), keyword=first)) from None
            outer = tokens.level(start, self._at)
            if not any(map(tokens.holds_formulas, outer)) and any(map(tokens.is_sum, range(start, self._at))):
                raise Failure(Problem.NOT_A_TERM.at(self._span(start, self._at))) from None
            for at in outer:
                if advice := _FOREIGN.get(tokens[at].text + tokens[at + 1].text) or _FOREIGN.get(tokens[at].text):
                    place = self._span(at, at + 1)
                    fault = Problem.FORMULA_SYNTAX.at(place, expected="a formula", found=f"`{place.text}`", hint=advice)
                    raise Failure(fault) from None
            if any(map(tokens.is_formula_group, tokens.level(start, self._at))):
                place, advice = self._span(start, self._at), "write `/\\`, `\\/` and `!` between formulas"
                raise Failure(Problem.PYTHON_CONNECTIVE.at(place, word="Python", advice=advice)) from None
            raise

    def _python(self, start: int, stop: int) -> Code:
        return parse_expression(self._span(start, stop), self._variables_in(start, stop), is_plain=True)

    def _variables_in(self, start: int, stop: int) -> list[str]:
        """The local names that these tokens may spell, inside f-strings too."""
        words = set(re.findall(WORD, name_at(self._span(start, stop)).text))
        return sorted((words & self._variables) | (words & self._quantified_names))

    def _quantified(self, binder: int) -> Formula:
        tokens, start = self._tokens, self._at
        word, middle, stop = tokens[start].text, tokens.in_of(binder), tokens.after(binder)
        assert middle is not None
        count = None if word not in COUNTERS else self._python(start + 1, binder - (tokens[binder - 1].text == "of"))
        target, names = self._target(binder + 1, middle, word)
        if middle + 1 == stop - 1:
            raise Failure(Problem.QUANTIFIER_SYNTAX.at(self._span(binder, stop), keyword=word))
        words = [tokens[index].text for index in tokens.level(middle + 1, stop - 1)]
        if "if" in words and "else" not in words:
            hint = "filter with a list comprehension, or write `condition => F`"
            raise Failure(Problem.QUANTIFIER_SYNTAX.at(self._span(binder, stop), keyword=word, hint=hint))
        items, outer = self._python(middle + 1, stop - 1), self._quantified_names
        self._at, self._quantified_names = stop, outer.union(names)
        if self._quantifiers == DEEPEST_QUANTIFIERS:
            raise too_deep(self._span(start, start + 1), f"{DEEPEST_QUANTIFIERS} quantifiers")
        self._quantifiers += 1
        body = (
            formulas.Label(self._call("a classifier's call", may_index=True)) if word == "distinct" else self._formula()
        )
        self._quantifiers -= 1
        self._quantified_names = outer
        is_loose = isinstance(body, Connective) and body.sign in (IMPLIES, IFF) and body not in self._bracketed
        if word != "forall" and is_loose:
            self._reader.report(Problem.LOOSE_QUANTIFIER.at(self._span(start, start + 1), keyword=word))
        return formulas.Quantified(word, count, target, names, items, body)

    def _target(self, start: int, stop: int, word: str) -> tuple[str, tuple[str, ...]]:
        """A loop's target, from names or tuples of them, each with an optional type before it."""
        tokens, level = self._tokens, self._tokens.level(start, stop)
        parts: list[str] = []
        names: list[str] = []
        for last in (
            at for at in level if tokens[at].text != "," and (at == level[-1] or tokens[tokens.after(at)].text == ",")
        ):
            name = name_at(self._span(last, last + 1)).text
            if tokens[last].text == "(":
                name, inner = self._target(last + 1, tokens.after(last) - 1, word)
                name, names = f"({name})", [*names, *inner]
            elif is_usable(name) and tokens[last - 1].text not in (".", "*"):
                names.append(name)
            else:
                raise Failure(Problem.QUANTIFIER_SYNTAX.at(self._span(last, last + 1), keyword=word))
            parts.append(name)
        if not parts:
            raise Failure(Problem.QUANTIFIER_SYNTAX.at(self._span(start, stop), keyword=word))
        return ", ".join(parts) + ("," if tokens[stop - 1].text == "," else ""), tuple(names)

    def _penalty(self) -> Formula:
        start, colon = self._at, self._tokens.colon_of(self._at)
        assert colon is not None
        stop = self._tokens.weight_end(start, colon)
        if self._tokens[start + 2].text == "using" and self._tokens[start + 1].text in WEIGHTS:
            using, self._at = self._using(start, stop), colon + 1
            return formulas.Penalty("learn", self._formula(), self._span(start, start + 1), stop < colon, using)
        written, variables = self._span(start + 1, stop), self._variables_in(start + 1, stop)
        word = cast(Literal["auto", "learn"], written.text)
        weight = word if word in WEIGHTS else parse_tunable(written, variables, is_plain=True)
        if isinstance(weight, Code) and weight.sets and (local := weight.spelled & {*variables}):
            hint = f"a tuned weight is one number for the whole model, so it cannot use `{min(local)}`"
            raise Failure(Problem.MISPLACED_SET.at(written, hint=hint))
        self._at = colon + 1
        return formulas.Penalty(weight, self._formula(), self._span(start, start + 1), stop < colon)

    def _using(self, start: int, stop: int) -> formulas.Using:
        """The `using FEATURES of item` part of the penalty that begins at the token `start`."""
        tokens, hint = self._tokens, "write `penalty learn using FEATURES of x : F;`"
        middle = tokens.features_end(start, stop)
        if not tokens.has_features(start):
            raise Failure(
                Problem.FORMULA_SYNTAX.at(
                    self._span(start + 1, start + 2), expected="`learn`", found="`auto`", hint=hint
                )
            )
        if middle is None or middle + 1 == stop:
            expected, found = "features, `of` and an object", f"`{tokens[stop].text}`"
            raise Failure(
                Problem.FORMULA_SYNTAX.at(self._span(stop, stop + 1), expected=expected, found=found, hint=hint)
            )
        item = self._python(middle + 1, stop)
        parameter = item.expression.id if isinstance(item.expression, ast.Name) else "_"
        return formulas.Using(read_features(self._reader, self._span(start + 3, middle), parameter), parameter, item)


def loop_names_at(code: Code, place: Span) -> frozenset[str]:
    """The variables of the comprehensions around a place in the code."""
    names: set[str] = set()
    for node in code.walk():
        if isinstance(node, ast.GeneratorExp | ast.ListComp):
            whole, element = code.span_of(node), code.span_of(node.elt)
            for loop in node.generators if whole.start <= place.start < whole.end else ():
                # A loop's own items, and those of the loops before it, do not see its variables.
                if place.start < element.end or place.start >= code.span_of(loop.iter).end:
                    names.update(each.id for each in ast.walk(loop.target) if isinstance(each, ast.Name))
    return frozenset(names)


def operand_end(tokens: FormulaTokens, index: int) -> int:
    """The index after the Python expression that starts here."""
    start = index
    while tokens[index].text not in ("", ";", *COMPARISONS, *CONNECTIVES, *CLOSERS.values()):
        if index > start and tokens.is_has(index):
            break
        is_whole = tokens.ends_operand(index - 1) and tokens[tokens.following(index + 1)].text not in (".", *ARITHMETIC)
        if tokens[index].kind is Kind.NEWLINE and is_whole:
            break
        index = tokens.after(index)
    return index
