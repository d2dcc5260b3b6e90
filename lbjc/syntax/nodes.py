"""The syntax tree."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from lbjc.diagnostics.source import Source, Span
from lbjc.syntax.python import Code
from lbjc.syntax.senses import Body

Value: TypeAlias = str | int | bool


@dataclass(frozen=True)
class Name:
    """An identifier, or several with dots between them, normalised as Python does."""

    text: str
    span: Span


class Kind(StrEnum):
    DISCRETE = "discrete"
    REAL = "real"
    MIXED = "mixed"


class Shape(StrEnum):
    ONE = ""
    ARRAY = "[]"
    NAMED = "%"


@dataclass(frozen=True)
class ReturnType:
    kind: Kind
    shape: Shape = Shape.ONE
    values: tuple[Value, ...] | None = None

    def __str__(self) -> str:
        return self.kind + self.shape


@dataclass(frozen=True)
class Parameter:
    type: Code
    name: Name


@dataclass(frozen=True)
class Reference:
    name: Name

    @property
    def span(self) -> Span:
        return self.name.span


@dataclass(frozen=True)
class Inline:
    body: Body
    returns: ReturnType | None
    span: Span


@dataclass(frozen=True)
class Composite:
    parts: tuple[Expression, ...]
    span: Span


@dataclass(frozen=True)
class Conjunction:
    parts: tuple[Expression, ...]
    span: Span


@dataclass(frozen=True)
class Clauses:
    """The clauses of `learn`. Each is a Python expression."""

    train_on: Code | None = None
    rounds: Code | None = None
    learner: Code | None = None
    settings: tuple[tuple[str, Code], ...] = ()
    test_on: Code | None = None
    allowed: Code | None = None

    @property
    def codes(self) -> list[Code]:
        named = (self.train_on, self.rounds, self.learner, self.test_on, self.allowed)
        return [code for code in named if code is not None] + [code for _, code in self.settings]


@dataclass(frozen=True)
class Learn:
    labeler: Expression | None
    features: Expression
    clauses: Clauses
    span: Span


Expression: TypeAlias = Reference | Inline | Composite | Conjunction | Learn


@dataclass(frozen=True)
class Classifier:
    name: Name
    returns: ReturnType
    parameter: Parameter
    expression: Expression
    doc: str | None
    cached: bool
    cached_in: Name | None
    labeled_by: Name | None


@dataclass(frozen=True)
class Import:
    code: Code


@dataclass(frozen=True)
class Package:
    name: Name


@dataclass(frozen=True)
class Param:
    name: Name
    default: Code
    doc: str | None


@dataclass(frozen=True)
class Resource:
    name: Name
    path: str
    doc: str | None


@dataclass(frozen=True)
class PythonBlock:
    code: Code


Item: TypeAlias = Import | Package | Param | Resource | PythonBlock | Classifier


@dataclass(frozen=True)
class Spec:
    source: Source
    items: tuple[Item, ...]
