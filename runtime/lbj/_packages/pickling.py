"""Sending a declaration to another process, with the models that it would not find there."""

from __future__ import annotations

import importlib.util
import sys
from collections import deque
from dataclasses import replace
from typing import Any

from lbj._packages.declaration import Declaration
from lbj._packages.loading import LOADERS, Contents, Loader, declarations_in, loader_of, models_as_built
from lbj._packages.package import BY_IMPORT, package_of
from lbj._packages.sources import is_usual, note_modules

# A worker is sent the same instance with each task, and nothing else there keeps it.
_received: deque[Loader] = deque(maxlen=2)


def reduce_declaration(declaration: Declaration) -> tuple[Any, ...]:
    """How to pickle it. Any package's models may matter, since features can reach another through any module."""
    package, declarations = declaration.package, declarations_in(declaration.package.origin)
    if (loader := loader_of(package)) is None:
        # A worker imports the packages, so only the models that differ from their files need to travel.
        importable = {package_of(sys.modules[name]) for name in BY_IMPORT.packages if name in sys.modules}
        own = [
            *package.declarations.values(),
            *(each for each in declarations if each.package in importable - {package}),
        ]
        return restore_imported, (package.module, declaration.name, _changes(own))
    # The folder may have been built again since, so all of it travels.
    return _restore_loaded, (
        replace(loader.contents, models=models_as_built(declarations)),
        package.module,
        declaration.name,
        _changes(declarations),
    )


def _changes(declarations: list[Declaration]) -> list[tuple[str, str, Any]]:
    stored = (each for each in declarations if each.store is not None)
    return [
        (each.package.module, each.name, change) for each in stored if each.store and (change := each.store.change())
    ]


def restore_imported(module: str, name: str, changes: list[tuple[str, str, Any]]) -> object:
    found = importlib.import_module(module)
    for owner, changed, change in changes:
        # One that this process cannot import cannot be called here either.
        if (owner in sys.modules or importlib.util.find_spec(owner)) and (
            package := package_of(importlib.import_module(owner))
        ):
            package.declarations[changed].adopt(change)
    return getattr(found, name)


def _restore_loaded(contents: Contents, module: str, name: str, changes: Any) -> object:
    if (loader := LOADERS.get(contents.token)) is None:
        # The models suit only the modules that they were loaded with, which this process may not have.
        if not all(is_usual(name, *each) for name, each in contents.shared.items()):
            contents = replace(contents, sources=contents.sources | contents.shared, shared={})
        unimported = contents.shared.keys() - sys.modules.keys()
        _received.append(loader := Loader(contents))
        _ = loader.main
        note_modules(unimported)
    for owner, changed, change in changes:
        loader.origin.packages[owner].declarations[changed].adopt(change)
    return loader.origin.packages[module].declarations[name].public
