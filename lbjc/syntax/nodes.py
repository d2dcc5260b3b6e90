"""The syntax tree."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TypeAlias

from lbj._tools import entity, record
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax.formulas import RuleBody
from lbjc.syntax.python import Code
from lbjc.syntax.senses import Body

Value: TypeAlias = str | int | bool


def value_text(value: Value) -> str:
    """The text by which discrete values are compared."""
    return str(value).lower() if isinstance(value, bool) else str(value)


@record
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


@record
class ReturnType:
    kind: Kind
    shape: Shape = Shape.ONE
    values: tuple[Value, ...] | None = None
    # In their place, braces such as `{*LABELS}`, whose values only running can tell.
    listing: Code | None = None

    def __str__(self) -> str:
        return self.kind + self.shape

    @property
    def has_values(self) -> bool:
        return self.values is not None or self.listing is not None

    @cached_property
    def by_text(self) -> dict[str, Value]:
        return {value_text(value): value for value in self.values or ()}


@record
class Parameter:
    type: Code
    name: Name

    @property
    def type_name(self) -> str:
        """What head finders are picked by: the type, without its module."""
        written = self.type.expression
        return written.attr if isinstance(written, ast.Attribute) else ast.unparse(written) if written else ""


@record
class Reference:
    name: Name

    @property
    def span(self) -> Span:
        return self.name.span


@record
class Applied:
    name: Name
    arguments: tuple[Code, ...]
    span: Span


@record
class Shifted:
    operand: Expression
    offsets: Code
    span: Span


@record
class Inline:
    body: Body
    returns: ReturnType | None
    span: Span


@record
class Composite:
    parts: tuple[Expression, ...]
    span: Span


@record
class Conjunction:
    parts: tuple[Expression, ...]
    span: Span


@record
class LearnClauses:
    """The clauses of `learn`. Each is a Python expression."""

    train_on: Code | None = None
    rounds: Code | None = None
    learner: Code | None = None
    settings: tuple[tuple[str, Code], ...] = ()
    test_on: Code | None = None
    allowed: Code | None = None
    weight: Code | None = None
    normalizer: Code | None = None
    depends: Code | None = None
    # The scope, the strategy and the threshold.
    prune: tuple[Code, ...] = ()
    folds: Code | None = None
    split: Code | None = None
    alpha: Code | None = None
    tune_on: Code | None = None
    metric: Code | None = None
    calibrate_on: Code | None = None
    # The label, and the precision.
    abstain: tuple[Code, ...] = ()
    unlabelled: Code | None = None
    guide: Code | None = None
    cycles: Code | None = None
    above: Code | None = None
    tokenizer: Code | None = None
    defer_to: Code | None = None
    within: Code | None = None
    descriptions: Code | None = None
    # Their names are those of a test's report, and so they are not among the `codes`.
    expectations: tuple[Code, ...] = ()

    @property
    def codes(self) -> list[Code]:
        single = [value for value in vars(self).values() if isinstance(value, Code)]
        return [*single, *self.prune, *self.abstain, *(code for _, code in self.settings)]

    @property
    def has_examples(self) -> bool:
        return bool(self.train_on or self.descriptions)

    @property
    def has_data(self) -> bool:
        """Whether the build trains it."""
        return self.has_examples or self.unlabelled is not None

    @property
    def is_validated(self) -> bool:
        return self.folds is not None or self.tune_on is not None


@record
class Learn:
    labeler: Expression | None
    features: Expression
    clauses: LearnClauses
    span: Span
    voters: Expression | None = None


@record
class Scores:
    body: Body
    batch_size: Code | None
    span: Span


@record
class Vector:
    body: Body
    batch_size: Code | None
    is_stored: bool
    span: Span


@record
class Constrained:
    """`Inference(Name)`, unless analysis finds that the first name is a classifier."""

    inference: Name
    classifier: Name
    as_applied: Applied
    span: Span


Expression: TypeAlias = (
    Reference | Applied | Shifted | Inline | Composite | Conjunction | Learn | Scores | Vector | Constrained
)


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
    test_on: Code | None = None
    # The clauses that follow its expression, outside any `learn`.
    outer_clauses: LearnClauses | None = None


@entity
class Constraint:
    name: Name
    parameters: tuple[Parameter, ...]
    body: RuleBody
    doc: str | None


@entity
class Factor:
    name: Name
    parameters: tuple[Parameter, ...]
    variables: tuple[Code, ...]
    features: Expression | None
    # An `out` for each variable, since the same things can go wrong with them.
    body: RuleBody
    doc: str | None


@entity
class Finder:
    parameter: Parameter
    body: Body


@entity
class Inference:
    name: Name
    head: Parameter
    body: RuleBody
    finders: tuple[Finder, ...]
    # Each is for one classifier, or without a name for all.
    normalizers: tuple[tuple[Name | None, Code], ...]
    solver: Code | None
    settings: tuple[tuple[str, Code], ...]
    learning: LearnClauses
    test_on: Code | None
    doc: str | None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (self.head,)

    @property
    def clause_codes(self) -> list[Code]:
        named = (self.solver, self.test_on, *(finder.body.code for finder in self.finders))
        return [*filter(None, named), *(code for _, code in (*self.normalizers, *self.settings))]


@record
class Import:
    code: Code


@record
class Package:
    name: Name


@record
class Param:
    name: Name
    code: Code
    doc: str | None


@record
class Table:
    name: Name
    code: Code
    doc: str | None


@record
class Resource:
    name: Name
    path: str
    doc: str | None


@record
class PythonBlock:
    code: Code


Invocable: TypeAlias = Constraint | Factor | Inference
Item: TypeAlias = Import | Package | Param | Table | Resource | PythonBlock | Classifier | Invocable


@record
class Spec:
    source: Source
    items: tuple[Item, ...]
