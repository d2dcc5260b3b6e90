"""A formula as a Python expression that calls the grounder, and gives a literal."""

import ast
import itertools
import re
from collections.abc import Sequence
from types import UnionType

from lbjc.analysis.program import Rules
from lbjc.codegen.layout import call, group, wrappable
from lbjc.codegen.names import Names
from lbjc.codegen.text import expression, literal, long_literal, origin
from lbjc.syntax import formulas
from lbjc.syntax.formulas import AND, IMPLIES, NOT, OR, Connective, Formula, Quantified
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name

_COUNTING = {"atleast": ">=", "atmost": "<=", "exactly": "=="}


def call_parts(code: Code) -> list[str]:
    """`f` and `x`, for the call `f(x)`."""
    assert isinstance(code.expression, ast.Call)
    return [expression(code, node=part) for part in (code.expression.func, *code.expression.args)]


def for_clause(quantified: Quantified | formulas.Loop, items: str) -> str:
    target = re.sub(r"^\(([^()]*)\)$", r"\1", quantified.target)
    return f"{origin(quantified.items.span)}for {target} in {items}"


def comprehension(element: str, quantified: Quantified) -> str:
    return origin(quantified.items.span) + group("[", [element, _looping(quantified)], "]", comma="")


def _looping(loop: Quantified | formulas.Loop) -> str:
    """As a clause of a comprehension."""
    return for_clause(loop, _tight(loop.items, ast.IfExp | ast.Lambda))


def _tight(code: Code, loose: UnionType | type) -> str:
    """In brackets, if it is one of those kinds of expression."""
    return f"({expression(code)})" if isinstance(code.expression, loose) else expression(code)


class FormulaWriter:
    def __init__(self, names: Names, rules: Rules) -> None:
        self._names, self._rules, self._g = names, rules, names.grounder

    def whole(self, formula: Formula, *, is_per_unit: bool = False) -> str:
        """For all of a statement, whose premise a test wants to know. That of an objective is a term."""
        self._temporaries = (self._names.private("part", str(number)) for number in itertools.count(1))
        if isinstance(formula, formulas.Objective):
            return self._number(formula.term)
        return self._misses(formula) if is_per_unit else self._formula(formula, is_whole=True)

    def _formula(self, formula: Formula, *, is_whole: bool = False) -> str:
        g = self._g
        match formula:
            case formulas.Truth() | formulas.Equal() | formulas.Has() if self._has_lookup(formula):
                operands = map(self._term, formulas.operands_of(formula))
                return call(f"{g}.lookups.{type(formula).__name__.lower()}", *operands)
            case Connective(formulas.NOT, (formulas.Equal(left, right) as equal,)) if self._has_lookup(equal):
                return call(f"{g}.lookups.unequal", self._term(left), self._term(right))
            case Quantified("distinct") if self._has_lookup(formula.body):
                return call(f"{g}.lookups.distinct", self._instances(formula))
            case formulas.Truth(operand) if self._is_call(operand):
                return call(f"{g}.holds", *call_parts(operand))
            case formulas.Truth(operand):
                return call(f"{g}.truth", expression(operand))
            case formulas.Equal(left, right) if self._is_call(left) and not self._is_call(right):
                return call(f"{g}.says", *call_parts(left), expression(right))
            case formulas.Equal(left, right) | formulas.Has(left, right):
                return call(f"{g}.{type(formula).__name__.lower()}", self._term(left), self._term(right))
            case formulas.Invoke(invoked):
                return call(f"{g}.nested", *call_parts(invoked))
            case Quantified(keyword, count):
                return call(f"{g}.{keyword}", *([expression(count)] if count else []), self._instances(formula))
            case formulas.Label(operand):
                return self._term(operand)
            case formulas.Compared():
                return call(f"{g}.comparison", *self._chain(formula))
            case Connective(formulas.NOT | formulas.IFF as sign, parts):
                return call(f"{g}.{'not_' if sign == NOT else 'iff'}", *map(self._formula, parts))
            case Connective(formulas.AND | formulas.OR as sign, parts):
                return self._short_circuit("or_" if sign == OR else "and_", parts)
        return self._short_circuit("rule" if is_whole else "implies", _implication(formula))

    def _misses(self, formula: Formula) -> str:
        if isinstance(formula, formulas.Compared):
            return call(f"{self._g}.misses", *self._chain(formula))
        assert isinstance(formula, Quantified)
        if formula.count is None:
            return call(f"{self._g}{'.lookups' * self._has_lookup(formula.body)}.repeats", self._instances(formula))
        sign = literal(_COUNTING[formula.keyword])
        return call(f"{self._g}.count_misses", self._instances(formula), sign, expression(formula.count))

    def _chain(self, compared: formulas.Compared) -> list[str]:
        first, *others = map(self._number, compared.parts)
        return [
            first,
            *(each for sign, term in zip(compared.signs, others, strict=True) for each in (literal(sign), term)),
        ]

    def _number(self, term: Formula, *, is_operand: bool = False) -> str:
        """A term. Python's own operators work on what the grounder gives."""
        match term:
            case formulas.Number(operand) if self._has_lookup(term):
                return call(f"{self._g}.lookups.number", self._term(operand))
            case formulas.Number(operand) if self._is_call(operand):
                return call(f"{self._g}.number", *call_parts(operand))
            case formulas.Number(operand):
                loose = ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare | ast.IfExp | ast.Lambda
                return _tight(operand, loose) if is_operand else expression(operand)
            case formulas.Indicator(body):
                return call(f"{self._g}.indicator", self._formula(body))
            case formulas.Operation(signs, parts):
                pieces = [self._number(part, is_operand=True) for part in parts]
                pieces = [
                    sign + " " * bool(at) + piece for at, (sign, piece) in enumerate(zip(signs, pieces, strict=True))
                ]
                return group("(", pieces, ")", comma="") if is_operand else wrappable(*pieces)
        assert isinstance(term, formulas.Total)
        return self._total(term)

    def _total(self, total: formulas.Total) -> str:
        first, term = total.clauses[0], total.term
        assert isinstance(first, formulas.Loop)
        if isinstance(term, formulas.Indicator) and not total.clauses[1:]:
            return call(
                f"{self._g}.count", self._instances(Quantified("sum", None, first.target, (), first.items, term.body))
            )
        clauses, conditions = [], []
        for clause in total.clauses:
            if isinstance(clause, formulas.Loop):
                clauses.append(_looping(clause))
            elif isinstance(clause, formulas.Truth) and self._is_constant(clause):
                clauses.append(f"if {_tight(clause.operand, ast.IfExp | ast.Lambda)}")
            elif clause is total.clauses[-1] and not self._may_be_constant(clause):
                conditions.append(self._formula(clause))
            else:
                conditions.append(name := next(self._temporaries))
                clauses.append(f"if ({name} := {self._formula(clause)}) is not False")
        addend = call("", self._number(term), *conditions) if conditions else f"({self._number(term)},)"
        return call(f"{self._g}.total", origin(first.items.span) + group("[", [addend, *clauses], "]", comma=""))

    def split_premise(self, formula: Formula) -> tuple[list[Formula], Formula]:
        """The Python constants that start an implication's premise, and what is left of it once they hold."""
        *premises, conclusion = _implication(formula)
        constants = list(itertools.takewhile(self._is_constant, premises))
        rest = tuple(premises[len(constants) :])
        return constants, Connective(IMPLIES, (Connective(AND, rest), conclusion)) if rest else conclusion

    def _instances(self, quantified: Quantified) -> str:
        """The list of a quantifier's formulas. The commonest kinds are made with no Python call for each item."""
        target, body = quantified.target, quantified.body
        variable = body.left if isinstance(body, formulas.Equal) else getattr(body, "operand", None)
        node = variable.expression if variable in self._rules.variables else None
        if variable and isinstance(node, ast.Call) and dotted_name(node.args[0]) == target and target.isidentifier():
            parts = call_parts(variable)[0], expression(quantified.items)
            if isinstance(body, formulas.Truth):
                return call(f"{self._g}.each_holds", *parts)
            if isinstance(body, formulas.Equal) and _is_steady(body.right, target):
                return call(f"{self._g}.each_says", *parts, f"lambda: {expression(body.right)}")
        return comprehension(self._formula(body), quantified)

    def _is_call(self, operand: Code) -> bool:
        return operand in self._rules.variables or operand in self._rules.maybe_variables

    def _is_constant(self, formula: Formula) -> bool:
        return isinstance(formula, formulas.Truth) and not (self._is_call(formula.operand) or self._has_lookup(formula))

    def _has_lookup(self, formula: Formula) -> bool:
        return any(operand in self._rules.lookups for operand in formulas.operands_of(formula))

    def _may_be_constant(self, formula: Formula) -> bool:
        if isinstance(formula, Connective):
            return any(map(self._may_be_constant, formula.parts))
        return not any(operand in self._rules.variables for operand in formulas.operands_of(formula))

    def _term(self, operand: Code) -> str:
        if operand in self._rules.lookups and operand.expression is not None:
            return self._lookup(operand, operand.expression)
        return call(f"{self._g}.term", *call_parts(operand)) if self._is_call(operand) else expression(operand)

    def _lookup(self, operand: Code, node: ast.expr) -> str:
        """The grounder takes each step that leads from the variable to the operand. The rest stays Python."""
        variable = self._rules.lookups[operand]
        if node is variable:
            return call(f"{self._g}.term", *(expression(operand, node=e) for e in (variable.func, *variable.args)))
        if variable not in ast.walk(node):
            return expression(operand, node=node)
        if isinstance(node, ast.Attribute):
            return call(f"{self._g}.lookups.attribute", self._lookup(operand, node.value), literal(node.attr))
        assert isinstance(node, ast.Subscript)
        span = operand.span_of(node)
        source = long_literal(f"{span.source.path.name}:{span.line}: {' '.join(span.text.split())}")
        parts = (self._lookup(operand, each) for each in (node.value, *formulas.keys_of(node)))
        return call(f"{self._g}.lookups.item", source, *parts)

    def _short_circuit(self, method: str, parts: Sequence[Formula]) -> str:
        """A part that turns out to be the constant `settles` gives `result`, and the rest are not run."""
        settles, result = method == "or_", method != "and_"
        if len(parts) == 1:
            return self._formula(parts[0], is_whole=method == "rule")
        if self._is_constant(parts[0]):
            tests, rest = (
                [("" if settles else "not ") + self._formula(parts[0])],
                self._short_circuit(method, parts[1:]),
            )
        else:
            held = max((at + 1 for at, part in enumerate(parts[:-1]) if self._may_be_constant(part)), default=0)
            names = [next(self._temporaries) for _ in range(held)]
            tests = [f"({name} := {self._formula(parts[at])}) is {settles}" for at, name in enumerate(names)]
            rest = call(f"{self._g}.{method}", *names, *map(self._formula, parts[held:]))
        tests = [f"{'or' if at else 'if'} {test}" for at, test in enumerate(tests)]
        return group("(", [str(result), *tests, f"else {rest}"], ")", comma="") if tests else rest


def _implication(formula: Formula) -> tuple[Formula, ...]:
    """Its premises, and then its conclusion. Any other formula is all conclusion."""
    if not isinstance(formula, Connective) or formula.sign != IMPLIES:
        return (formula,)
    premise, conclusion = formula.parts
    return (*premise.parts, conclusion) if isinstance(premise, Connective) and premise.sign == AND else formula.parts


def _is_steady(operand: Code, target: str) -> bool:
    """Whether it has one value for all of a quantifier's items."""
    has_effects = any(isinstance(node, ast.Call | ast.NamedExpr | ast.GeneratorExp) for node in operand.walk())
    return target not in operand.spelled and not has_effects
