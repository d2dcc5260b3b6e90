"""A feature expression, as generated code spells it. These constructors are part of the package format."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from lbj._features.sink import Sink


class Part(NamedTuple):
    """A part of an object. Its `text` names it. The function may only read a dotted `attribute`, or a `key`."""

    text: str
    function: Callable[[Any], object]
    attribute: str | None = None
    key: object = None


class Text(NamedTuple):
    """One of `lbj.text`. `label` is what stands between the brackets of its features' names."""

    name: str
    part: Part | None = None
    arguments: Sequence[Any] = ()
    label: str = ""


class Applied(NamedTuple):
    """Any other classifier."""

    name: str
    sense: Callable[[Any, Sink], None]
    part: Part | None = None
    cached: bool = False


class At(NamedTuple):
    """`of` is the object's class. That of a span or a pair has no neighbours, so the tokens that it holds are moved.

    It is `...` if the class is not declared. The object is then taken for one if a part names its ends.
    """

    operand: Expression
    offsets: Any
    of: object = None


class AllOf(NamedTuple):
    parts: Sequence[Expression]


class Pairings(NamedTuple):
    parts: Sequence[Expression]


Expression: TypeAlias = Text | Applied | At | AllOf | Pairings
