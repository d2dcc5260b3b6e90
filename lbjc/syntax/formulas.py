"""The syntax tree of constraint statements."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from lbj._tools import entity
from lbjc.diagnostics.source import Span
from lbjc.syntax.python import Code


@entity
class Truth:
    """A Python expression or a Boolean variable, standing alone."""

    operand: Code


@entity
class Equal:
    left: Code
    right: Code


@entity
class Has:
    left: Code
    right: Code


@entity
class Invoke:
    call: Code


@entity
class Connective:
    """`sign` is the operator as it is written: `!`, `/\\`, `\\/`, `=>` or `<=>`."""

    sign: str
    parts: tuple[Formula, ...]


@entity
class Quantified:
    keyword: str
    count: Code | None
    target: str
    names: tuple[str, ...]
    items: Code
    body: Formula


@entity
class Using:
    """`using FEATURES of item`. The features call the item `parameter`."""

    features: Any  # a `nodes.Expression`, whose module imports this one
    parameter: str
    item: Code


@entity
class Penalty:
    weight: Code | Literal["auto", "learn"]
    body: Formula
    span: Span
    is_per_unit: bool = False
    using: Using | None = None

    @property
    def is_tuned(self) -> bool:
        return isinstance(self.weight, Code) and bool(self.weight.sets)


@dataclass(frozen=True, eq=False)
class Out:
    call: Code
    span: Span


@entity
class Label:
    """The body of `distinct`."""

    operand: Code


@entity
class Objective:
    keyword: str
    term: Formula
    span: Span


@entity
class Arithmetic:
    """Python in which formulas stand as terms, each masked by an empty tuple.

    Only analysis knows which calls are variables. It turns this, and any comparison of variables, into the nodes below.
    """

    code: Code
    spans: tuple[Span, ...]
    parts: tuple[Formula, ...]


@entity
class Number:
    """A Python expression or a variable, as a term."""

    operand: Code


@entity
class Indicator:
    """A formula, as 1 or 0."""

    body: Formula


@entity
class Operation:
    """Each sign stands before its part. That of the first may be empty."""

    signs: tuple[str, ...]
    parts: tuple[Formula, ...]


@entity
class Loop:
    target: str
    items: Code


@entity
class Total:
    """`sum(term for ... if ...)`. A clause is a Loop, or the formula of an `if`."""

    term: Formula
    clauses: tuple[Formula, ...]


@entity
class Compared:
    """A sign stands between each two parts."""

    signs: tuple[str, ...]
    parts: tuple[Formula, ...]


# Any part of a statement.
Formula: TypeAlias = (Truth | Equal | Has | Invoke | Connective | Quantified | Label | Penalty | Out | Objective) | (
    Arithmetic | Number | Indicator | Operation | Loop | Total | Compared
)

NOT, AND, OR, IMPLIES, IFF = "!", "/\\", "\\/", "=>", "<=>"
# Each subscript or attribute of a variable's value is a bracket of the generated code, and Python limits those.
_MOST_STEPS = 8


@entity
class Statement:
    formula: Formula
    span: Span  # without its `;`
    end: int  # after its `;`


@entity
class RuleBody:
    """Python, in which each constraint statement is masked by an empty expression."""

    code: Code
    statements: tuple[Statement, ...] = ()

    @property
    def codes(self) -> list[Code]:
        parts = (part for statement in self.statements for part in walk(statement.formula))
        return [self.code, *(code for part in parts for code in own_codes(part))]

    @property
    def local_names(self) -> set[str]:
        """The function's variables, and those of its quantifiers."""
        parts = (part for statement in self.statements for part in walk(statement.formula))
        return {*self.code.variables, *(name for part in parts if isinstance(part, Quantified) for name in part.names)}

    @property
    def usings(self) -> list[Using]:
        parts = (part for statement in self.statements for part in walk(statement.formula))
        return [part.using for part in parts if isinstance(part, Penalty) and part.using is not None]


def parts_of(formula: Formula) -> tuple[Formula, ...]:
    if isinstance(formula, Connective | Arithmetic | Operation | Compared):
        return formula.parts
    if isinstance(formula, Total | Objective):
        return (*getattr(formula, "clauses", ()), formula.term)
    return (formula.body,) if isinstance(formula, Quantified | Penalty | Indicator) else ()


def walk(formula: Formula) -> Iterator[Formula]:
    yield formula
    for part in parts_of(formula):
        yield from walk(part)


def operands_of(formula: Formula) -> tuple[Code, ...]:
    """The expressions that may be variables."""
    if isinstance(formula, Equal | Has):
        return formula.left, formula.right
    if isinstance(formula, Out):
        return (formula.call,)
    return (formula.operand,) if isinstance(formula, Truth | Number | Label) else ()


def indexing_calls(operand: Code) -> list[ast.Call]:
    """The calls that it looks up, such as `Agent(t)` in `COST[t.kind, Agent(t)]` or in `STAFF[Agent(t)].fee`."""
    found, pending = [], [(operand.expression, False, 0)]
    for node, is_index, steps in pending:
        if isinstance(node, ast.Call) and is_index:
            found.append(node)
        elif isinstance(node, ast.Attribute) and steps < _MOST_STEPS:
            pending.append((node.value, False, steps + 1))
        elif isinstance(node, ast.Subscript) and steps < _MOST_STEPS:
            keys = keys_of(node)
            if not any(isinstance(each, ast.Slice | ast.Starred) for each in keys):
                pending += [(node.value, False, steps + 1), *((each, True, steps + 1) for each in keys)]
    return found


def keys_of(subscript: ast.Subscript) -> list[ast.expr]:
    index = subscript.slice
    return index.elts if isinstance(index, ast.Tuple) and len(index.elts) > 1 else [index]


def own_codes(formula: Formula) -> list[Code]:
    others: tuple[Code | None, ...] = ()
    if isinstance(formula, Quantified):
        others = formula.count, formula.items
    elif isinstance(formula, Penalty):
        item = formula.using.item if formula.using else None
        others = (formula.weight if isinstance(formula.weight, Code) else item,)
    elif isinstance(formula, Invoke):
        others = (formula.call,)
    elif isinstance(formula, Loop | Arithmetic):
        others = (formula.items if isinstance(formula, Loop) else formula.code,)
    return [*operands_of(formula), *filter(None, others)]
