"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which made it a quarter of a small build. These compile
only `__init__`, and leave it to the type checker to refuse assignments. Public classes are real frozen dataclasses.
"""

import dataclasses
import operator
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
def entity(kind: _Class) -> _Class:
    """Its objects are equal only to themselves."""
    # Or `dataclass` would work out a signature, to serve as one.
    kind.__doc__ = kind.__doc__ or kind.__name__
    dataclasses.dataclass(kind, eq=False, repr=False)
    if "__repr__" not in vars(kind):
        setattr(kind, "__repr__", _repr)  # noqa: B010 (mypy refuses the assignment)
    return kind


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def record(kind: _Class) -> _Class:
    """Its objects are equal if their fields are."""
    made: Any = entity(kind)
    key = operator.attrgetter("__class__", *(each.name for each in dataclasses.fields(made) if each.compare))
    made.__eq__ = lambda self, other: key(self) == key(other) if type(other) is type(self) else NotImplemented
    made.__hash__ = lambda self: hash(key(self))
    return kind


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in dataclasses.fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
