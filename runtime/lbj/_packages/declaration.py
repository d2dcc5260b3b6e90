"""What every declaration of a spec is at run time: one named object in its package."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any, Self

from lbj._packages.package import Package, imported_packages
from lbj._packages.store import Stored


class Declared:
    def __init__(self, package: Package, name: str, doc: str | None = None) -> None:
        self.name = self.__name__ = name
        self.__doc__ = doc
        self._package = package
        package.declarations[name] = self

    def _trains(self, classifier: Any) -> bool:
        """Whether it has weights of its own for this classifier, as an inference may."""
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker imports the package, so only models that differ from its files need to travel.
        # Any package's may matter, since features can reach another through any module.
        stored = (each for package in imported_packages() for each in package.declarations.values())
        changed = [
            (each._package.module, each.name, changes)
            for each in stored
            if isinstance(each, Stored)
            and (each._package is self._package or _is_importable(each))
            and (changes := each._changes())
        ]
        return _imported, (self._package.module, self.name, changed)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _is_importable(stored: Stored[Any]) -> bool:
    return getattr(sys.modules.get(stored._package.module), stored.name, None) is stored


def _imported(module: str, name: str, changed: Any) -> object:
    package = importlib.import_module(module)
    # Pickles that package format 1 wrote have only their own package's changes, by name.
    for owner, changed_name, changes in (
        [(module, *each) for each in changed.items()] if isinstance(changed, dict) else changed
    ):
        # One that this process cannot import cannot be called here either.
        if owner in sys.modules or importlib.util.find_spec(owner):
            getattr(importlib.import_module(owner), changed_name)._adopt(changes)
    return getattr(package, name)
