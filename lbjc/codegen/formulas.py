"""A formula as a Python expression that calls the grounder, and gives a literal."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence

from lbjc.analysis.program import Rules
from lbjc.codegen.names import Names
from lbjc.codegen.pieces import needs_brackets
from lbjc.codegen.text import INDENT, origin
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas
from lbjc.syntax.formulas import AND, IFF, IMPLIES, NOT, OR, Connective, Formula, Quantified
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name


class FormulaWriter:
    """Writes one statement's formulas, in the order of the text that it returns."""

    def __init__(self, names: Names, rules: Rules, start: Span) -> None:
        self._names, self._rules, self._g = names, rules, names.grounder
        self._line = start.line
        self._margin = " " * (start.column - 1) + INDENT
        self._temporaries = (names.private("f", str(number)) for number in itertools.count(1))

    def python(self, code: Code, node: ast.expr | None = None) -> str:
        """The user's expression. It gets a line of its own if it had one, so that errors point at it."""
        span = code.span if node is None else code.span_of(node)
        # A tuple that is an argument has its brackets already.
        is_bare = needs_brackets(node or code.expression) and not isinstance(node, ast.Tuple)
        text = f"({span.text})" if is_bare else span.text
        if span.line == self._line:
            return text
        self._line = span.line
        return f"\n{self._margin}{origin(span)}{text}"

    def iterable(self, code: Code) -> str:
        text = self.python(code)
        return f"({text})" if isinstance(code.expression, ast.IfExp | ast.Lambda) else text

    def call_parts(self, code: Code) -> str:
        """`f, x` for the call `f(x)`."""
        call = code.expression
        assert isinstance(call, ast.Call)
        return ", ".join(self.python(code, part) for part in (call.func, *call.args))

    def formula(self, formula: Formula, *, is_whole: bool = False) -> str:
        """`is_whole` if it is all of a statement, whose premise a test wants to know."""
        g = self._g
        match formula:
            case formulas.Truth(operand):
                return (
                    f"{g}.holds({self.call_parts(operand)})"
                    if self._is_call(operand)
                    else f"{g}.truth({self.python(operand)})"
                )
            case formulas.Equal(left, right) if self._is_call(left) and not self._is_call(right):
                return f"{g}.says({self.call_parts(left)}, {self.python(right)})"
            case formulas.Equal(left, right):
                return f"{g}.equal({self._term(left)}, {self._term(right)})"
            case formulas.Has(left, right):
                return f"{g}.has({self._term(left)}, {self._term(right)})"
            case formulas.Invoke(call):
                return f"{g}.nested({self.call_parts(call)})"
            case Quantified(keyword, count, target, _, items, body):
                counted = "" if count is None else f"{self.python(count)}, "
                return f"{g}.{keyword}({counted}{self._instances(target, items, body)})"
        assert isinstance(formula, Connective)
        return self._connective(formula, is_whole)

    def _instances(self, target: str, items: Code, body: Formula) -> str:
        """The list of a quantifier's formulas. The commonest kinds are made with no Python call for each item."""
        variable = body.left if isinstance(body, formulas.Equal) else getattr(body, "operand", None)
        call = variable.expression if variable in self._rules.variables else None
        if isinstance(call, ast.Call) and dotted_name(call.args[0]) == target and target.isidentifier():
            assert variable is not None
            if isinstance(body, formulas.Truth):
                return f"{self._g}.each_holds({self.python(variable, call.func)}, {self.python(items)})"
            if isinstance(body, formulas.Equal) and _is_steady(body.right, target):
                parts = self.python(variable, call.func), self.python(items), f"lambda: {self.python(body.right)}"
                return f"{self._g}.each_says({', '.join(parts)})"
        return f"[{self.formula(body)} for {target} in {self.iterable(items)}]"

    def _is_call(self, operand: Code) -> bool:
        return operand in self._rules.variables or operand in self._rules.maybe_variables

    def _term(self, operand: Code) -> str:
        return f"{self._g}.term({self.call_parts(operand)})" if self._is_call(operand) else self.python(operand)

    def _connective(self, formula: Connective, is_whole: bool) -> str:
        parts = formula.parts
        if formula.sign in (NOT, IFF):
            return f"{self._g}.{'not_' if formula.sign == NOT else 'iff'}({', '.join(map(self.formula, parts))})"
        if formula.sign == AND:
            return self._short_circuit("and_", parts, settles=False, result=False)
        if formula.sign == OR:
            return self._short_circuit("or_", parts, settles=True, result=True)
        assert formula.sign == IMPLIES
        premise, conclusion = parts
        premises = premise.parts if isinstance(premise, Connective) and premise.sign == AND else (premise,)
        return self._short_circuit(
            "rule" if is_whole else "implies", (*premises, conclusion), settles=False, result=True
        )

    def _short_circuit(self, method: str, parts: Sequence[Formula], *, settles: bool, result: bool) -> str:
        """A part that turns out to be the constant `settles` gives `result`, and the rest are not run."""
        first = parts[0]
        if len(parts) == 1:
            return self.formula(first, is_whole=method == "rule")
        if isinstance(first, formulas.Truth) and not self._is_call(first.operand):
            test = f"{'' if settles else 'not '}{self.formula(first)}"
            return f"({result} if {test} else {self._short_circuit(method, parts[1:], settles=settles, result=result)})"
        held = max((at + 1 for at, part in enumerate(parts[:-1]) if self.may_be_constant(part)), default=0)
        names = [next(self._temporaries) for _ in range(held)]
        tests = [f"({name} := {self.formula(part)}) is {settles}" for name, part in zip(names, parts, strict=False)]
        call = f"{self._g}.{method}({', '.join([*names, *map(self.formula, parts[held:])])})"
        return f"({result} if {' or '.join(tests)} else {call})" if tests else call

    def may_be_constant(self, formula: Formula) -> bool:
        if isinstance(formula, Connective):
            return any(map(self.may_be_constant, formula.parts))
        return not any(operand in self._rules.variables for operand in formulas.operands_of(formula))


def _is_steady(operand: Code, target: str) -> bool:
    """Whether it has one value for all of a quantifier's items."""
    has_effects = any(isinstance(node, ast.Call | ast.NamedExpr | ast.GeneratorExp) for node in operand.walk())
    return target not in operand.spelled and not has_effects
