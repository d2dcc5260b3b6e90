"""What stands in a wheel for the names and clauses that only the build uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from lbj._errors import LbjError
from lbj._packages.package import Package


class LeftOut(LbjError, ImportError):
    """It is no AttributeError, since `from package import name` would replace the message of one."""


def omit_names(package: Package, *names: str) -> None:
    """Makes the package's module explain why it lacks these names."""
    module, own = package.module, package.namespace.get("__getattr__")

    def missing(name: str) -> Any:
        if name in names:
            raise LeftOut(
                f"{name} was left out of the wheel of {module}, since only the build uses it. "
                f"To ship it, run `lbjc package` with `--keep {name}`."
            )
        if own is None:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return own(name)

    package.namespace["__getattr__"] = missing


def omitted(clause: str) -> Callable[[], NoReturn]:
    """The runtime still needs to know that there was such a clause."""

    def evaluate() -> NoReturn:
        raise LeftOut(f"{clause} was left out of this wheel, since only the build uses it.")

    return evaluate
