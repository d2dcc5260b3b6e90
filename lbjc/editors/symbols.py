"""What a name stands for, wherever it is defined."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from lbjc.diagnostics.source import Span
from lbjc.syntax.nodes import Value


class Category(Enum):
    CLASSIFIER = auto()
    CONSTRAINT = auto()
    FACTOR = auto()
    INFERENCE = auto()
    CONSTANT = auto()
    VARIABLE = auto()
    FUNCTION = auto()
    CLASS = auto()
    MODULE = auto()
    LEARNER = auto()
    JOINT_LEARNER = auto()
    SOLVER = auto()
    METRIC = auto()
    NORMALIZER = auto()
    ARGUMENT = auto()
    KEYWORD = auto()
    LABEL = auto()


@dataclass(frozen=True)
class Origin:
    """What an import binds: a name in a module, or without one the module."""

    module: str
    name: str | None = None


@dataclass(frozen=True)
class Symbol:
    name: str
    category: Category
    signature: str = ""
    doc: str = ""
    # lbjc's own descriptions are Markdown. The user's are plain text.
    is_markdown: bool = False
    # Its name where it is defined, and the whole definition.
    span: Span | None = None
    extent: Span | None = None
    origin: Origin | None = None
    # Its attributes are the children, those of the runtime's object, or those of the type with this name.
    children: tuple[Symbol, ...] = ()
    runtime: object = None
    type_name: str | None = None
    # What a call of it takes by keyword.
    arguments: tuple[Symbol, ...] = ()
    # A classifier's declared values, and the classifier whose values it has if it declares none.
    labels: tuple[Value, ...] = ()
    labels_from: str | None = None
