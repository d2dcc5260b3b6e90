"""The syntax tree of constraint statements."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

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
class Penalty:
    weight: Code | Literal["auto", "learn"]
    body: Formula
    span: Span

    @property
    def is_tuned(self) -> bool:
        return isinstance(self.weight, Code) and bool(self.weight.sets)


@dataclass(frozen=True, eq=False)
class Out:
    call: Code
    span: Span


Formula: TypeAlias = Truth | Equal | Has | Invoke | Connective | Quantified | Penalty | Out

NOT, AND, OR, IMPLIES, IFF = "!", "/\\", "\\/", "=>", "<=>"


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


def parts_of(formula: Formula) -> tuple[Formula, ...]:
    if isinstance(formula, Connective):
        return formula.parts
    return (formula.body,) if isinstance(formula, Quantified | Penalty) else ()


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
    return (formula.operand,) if isinstance(formula, Truth) else ()


def own_codes(formula: Formula) -> list[Code]:
    others: tuple[Code | None, ...] = ()
    if isinstance(formula, Quantified):
        others = formula.count, formula.items
    elif isinstance(formula, Penalty):
        others = (formula.weight,) if isinstance(formula.weight, Code) else ()
    elif isinstance(formula, Invoke):
        others = (formula.call,)
    return [*operands_of(formula), *filter(None, others)]
