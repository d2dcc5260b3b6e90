"""Constraint statements, as the user wrote them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lbj._errors import LbjError, brief

AUTO, LEARNED, FACTOR, OBJECTIVE, STRUCTURE = "auto", "learn", "factor", "objective", "structure"
# A penalty whose weight is learned from an object's features.
USING = "using"


@dataclass(frozen=True, eq=False)
class Statement:
    constraint: str
    file: str
    line: int
    text: str
    # The variables whose values tell its instances apart.
    names: tuple[str, ...] = ()
    # For a penalty whose weight is in a model: its name there, how it is found, and if by tuning, among what.
    key: str | None = None
    kind: str = AUTO
    weight: Callable[[], object] | None = None
    # If it is learned from features, what senses them.
    inputs: Callable[[], Any] | None = None

    def __str__(self) -> str:
        return f"{place_of(self)}, in {self.constraint}: {self.text}" if self.file else self.text


@dataclass(frozen=True)
class GroundStatement:
    """A statement, for particular objects. A hard one's weight is infinite."""

    constraint: str
    file: str
    line: int
    text: str
    objects: Mapping[str, Any]
    weight: float

    def __str__(self) -> str:
        place = f"{place_of(self)}, in {self.constraint}: " if self.file else ""
        bound = ", ".join(f"{name} = {brief(value)}" for name, value in self.objects.items())
        return f"{place}{self.text}" + (f"  with {bound}" if bound else "")


def place_of(statement: Any) -> str:
    """The library's own statements have no line."""
    return f"{statement.file}:{statement.line}" if statement.line else str(statement.file)


class Infeasible(LbjError):
    """Nothing satisfies the hard statements. Those in `conflict` clash, and would not without any one of them."""

    __module__ = "lbj"

    def __init__(self, message: str, conflict: Sequence[GroundStatement] = ()) -> None:
        super().__init__(message)
        self.conflict = list(conflict)
