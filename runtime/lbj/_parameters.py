"""The parameters of learners, solvers and metrics: checking them, changing them and showing them."""

from __future__ import annotations

import dataclasses
import inspect
import math
import numbers
import re
from collections.abc import Collection, Iterable
from typing import Any, Self

from lbj._errors import TrainingError, brief, closest

_LONGEST = 300


class Parameters:
    """An object whose constructor suggests the right name for a misspelt parameter."""

    def __new__(cls, *_: Any, **named: Any) -> Self:
        if named:
            check_names(cls, named)
        return super().__new__(cls)

    def _parameters(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        fields = sorted(dataclasses.fields(self), key=lambda field: field.kw_only is True)  # type: ignore[arg-type]
        values = ((field, getattr(self, field.name)) for field in fields)
        return {
            field.name: value
            for field, value in values
            if field.init and (type(value) is not type(field.default) or value != field.default)
        }

    def _spelled(self) -> str:
        listed = ", ".join(f"{name}={spelled(each)}" for name, each in self._parameters().items())
        return f"{type(self).__name__}({listed})"

    def _with(self, settings: dict[str, Any]) -> Any:
        return dataclasses.replace(self, **settings)  # type: ignore[type-var]


def spelled(value: object) -> str:
    """A short way to write it."""
    if not isinstance(value, Parameters):
        return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))[:_LONGEST]
    return value._spelled()  # noqa: SLF001


def _names(kind: type[Any]) -> list[str]:
    return list(inspect.signature(kind.__init__).parameters)[1:]


def check_names(kind: type[Any], names: Iterable[str]) -> None:
    parameters = inspect.signature(kind.__init__).parameters.values()
    if kind.__init__ is object.__init__:
        _refuse_unknown(kind, names, [])
    elif not any(each.kind is each.VAR_KEYWORD for each in parameters):
        _refuse_unknown(kind, names, _names(kind))


def _refuse_unknown(kind: type, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            match = closest(name, known)
            advice = f"Did you mean `{match}`?" if match else f"It takes {', '.join(known) or 'none'}."
            raise TrainingError(f"{kind.__name__} has no parameter `{name}`. {advice}")


def configured(thing: Any, /, **settings: Any) -> Any:
    """What `with thing { name = value }` means, for a class or an instance."""
    return thing._with(settings) if isinstance(thing, Parameters) else thing(**settings)  # noqa: SLF001


def settings_of(thing: Parameters) -> dict[str, Any]:
    """All its parameters, defaults too."""
    if dataclasses.is_dataclass(thing):
        return {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing) if field.init}
    parameters = list(inspect.signature(type(thing).__init__).parameters.values())
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    return defaults | thing._parameters()  # noqa: SLF001


def check_number(owner: object, name: str, *, above: float = -math.inf, least: float = -math.inf) -> None:
    value = getattr(owner, name)
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not abs(float(value)) < 1e38:
        raise bad_parameter(owner, name, "a finite number")
    if value <= above:
        raise bad_parameter(owner, name, f"more than {above:g}")
    if value < least:
        raise bad_parameter(owner, name, f"{least:g} or more")


def is_count(value: object, least: int = 1) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) >= least


def check_count(owner: object, name: str) -> None:
    if not is_count(getattr(owner, name)):
        raise bad_parameter(owner, name, "a whole number, 1 or more")


def check_flag(owner: object, name: str) -> None:
    if not isinstance(getattr(owner, name), bool):
        raise bad_parameter(owner, name, "True or False")


def check_among(owner: object, name: str, options: Iterable[object]) -> None:
    if getattr(owner, name) not in (listed := list(options)):
        raise bad_parameter(owner, name, " or ".join(map(repr, listed)))


def bad_parameter(owner: object, name: str, wanted: str) -> TrainingError:
    return TrainingError(f"{type(owner).__name__}'s {name} must be {wanted}, not {brief(getattr(owner, name))}.")
