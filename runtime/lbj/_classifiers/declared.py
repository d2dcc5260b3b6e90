"""What every declaration of a spec is at run time: one named object in its package."""

from __future__ import annotations

import importlib
from typing import Any, Self

from lbj._classifiers.package import Package
from lbj._classifiers.stored import Stored


class Declared:
    def __init__(self, package: Package, name: str, doc: str | None = None) -> None:
        self.name = self.__name__ = name
        self.__doc__ = doc
        self._package = package
        package.declarations[name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker imports the package, so only models that differ from its files need to travel.
        stored = (each for each in self._package.declarations.values() if isinstance(each, Stored))
        changed = {each.name: changes for each in stored if (changes := each._changes())}
        return _imported, (self._package.module, self.name, changed)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _imported(module: str, name: str, changed: dict[str, object]) -> object:
    package = importlib.import_module(module)
    for changed_name, changes in changed.items():
        getattr(package, changed_name)._adopt(changes)
    return getattr(package, name)
