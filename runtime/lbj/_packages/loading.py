"""`lbj.load`: running a generated package again, apart from the one that `import` gives."""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import sys
import weakref
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from lbj._errors import ModelError
from lbj._locks import ForkSafeLock
from lbj._packages.declaration import Declaration
from lbj._packages.instances import Instance
from lbj._packages.package import Origin, Package
from lbj._packages.sources import MANIFEST, Sources, imported_source, is_generated, note_modules, sources_of
from lbj._packages.stand_ins import register
from lbj._records import record

_ATTEMPTS = 3
# By their tokens, so that a declaration which is pickled and comes back finds its own instance.
LOADERS: weakref.WeakValueDictionary[str, Loader] = weakref.WeakValueDictionary()


def load(path: str | os.PathLike[str], /) -> Any:
    """A new instance of the generated package in this folder, with its own models, tables and caches."""
    folder = Path(path).resolve()
    if not is_generated(folder):
        raise ModelError(
            f"{path} is not a package that lbjc built. Give a folder such as spec_lbj, which has {MANIFEST}."
        )
    name = folder.name.replace(".", "_")
    for attempt in range(1, _ATTEMPTS + 1):
        loader = Loader(Contents(name, os.urandom(8).hex(), *sources_of(name, folder), {}))
        unimported = loader.contents.shared.keys() - sys.modules.keys()
        try:
            loader.read_models()
            note_modules(unimported)
            if attempt == _ATTEMPTS or loader.is_current():
                break
        except ModelError:
            # A build may have replaced a package while it was being read.
            if attempt == _ATTEMPTS or loader.is_current():
                raise
    return loader.main


def loader_of(package: Package) -> Loader | None:
    """The loader that ran a package, or None if `import` did."""
    return next((each for each in list(LOADERS.values()) if each.origin is package.origin), None)


def copy_of(declaration: Declaration) -> Any:
    """The same declaration in a new instance. All the other models there are as they are now in its own."""
    package, token = declaration.package, os.urandom(8).hex()
    others = [each for each in declarations_in(package.origin) if each is not declaration and each.store]
    if (old := loader_of(package)) is not None:
        contents = replace(old.contents, token=token, models=models_as_built(others))
    elif is_generated(package.folder):
        name, folder = _outermost(package)
        contents = Contents(name, token, *sources_of(name, folder, as_imported=True), {})
    else:
        raise ModelError(f"{package.module} cannot be run again, since {package.folder} is not a package's folder.")
    _ = (loader := Loader(contents)).main
    copies = {each.folder.resolve(): each for each in loader.origin.packages.values()}
    copy = copies.get(package.folder.resolve())
    if copy is None or copy.models != package.models or copy.versions != package.versions:
        raise ModelError(f"{package.module} was rebuilt after this process imported it. Restart it, or use lbj.load.")
    for each in others:
        if each.store and (change := each.store.change()) and (same := copies.get(each.package.folder.resolve())):
            same.declarations[each.name].adopt(change)
    return copy.declarations[declaration.name]


def _outermost(package: Package) -> tuple[str, Path]:
    """The name and the folder of the generated package that holds this one, as in a wheel; or else its own."""
    top, *rest = package.module.split(".")
    if rest and is_generated(folder := package.folder.parents[len(rest) - 1]):
        return top, folder
    return package.name, package.folder


def models_as_built(declarations: list[Declaration]) -> dict[tuple[str, str], bytes]:
    """The bytes of the models that have not changed since the build. Their files may be gone by now."""
    return {
        (each.package.module, each.name): each.store.load().to_bytes()
        for each in declarations
        if each.store and each.store.revision is None and each.name in each.package.models
    }


@record
class Contents:
    """All that an instance is made from."""

    name: str
    token: str
    # The modules that it runs for itself, and those of the user's that it shares with the process.
    sources: Sources
    shared: Sources
    # By package and declaration. Those that are not here are read from their files.
    models: dict[tuple[str, str], bytes]


class Loader:
    """Runs one instance's modules. Their `import` statements come here first."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self._sources = contents, contents.sources
        self.origin = Origin(Instance(), self._module, self._model, sources=self._source)
        self._modules: dict[str, ModuleType] = {}
        self._builtins = {**vars(builtins), "__import__": self._import}
        self._lock = ForkSafeLock()
        LOADERS[contents.token] = self

    @property
    def main(self) -> ModuleType:
        return self._module(self.contents.name)

    def read_models(self) -> None:
        _ = self.main
        for declaration in declarations_in(self.origin):
            if declaration.store is not None and declaration.name in declaration.package.models:
                declaration.store.load()

    def is_current(self) -> bool:
        return all(not source or file.read_bytes() == source for file, source in self._sources.values())

    def _model(self, package: Package, name: str) -> bytes | None:
        return self.contents.models.get((package.module, name))

    def _source(self, name: str) -> tuple[Path, bytes] | None:
        return self._sources.get(name) or imported_source(name)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        whole = importlib.util.resolve_name("." * level + name, (globals or {}).get("__package__")) if level else name
        if whole.partition(".")[0] not in self._sources:
            return builtins.__import__(name, globals, None, fromlist, level)
        module = self._module(whole)
        for part in getattr(module, "__all__", ()) if "*" in (fromlist or ()) else fromlist or ():
            if not hasattr(module, part) and (f"{whole}.{part}" in self._sources or _has_submodule(module, part)):
                setattr(module, part, self._module(f"{whole}.{part}"))
        return module if fromlist else self._module(whole.partition(".")[0])

    def _module(self, name: str) -> ModuleType:
        parent, _, own = name.rpartition(".")
        with self._lock:
            holder = self._module(parent) if parent in self._sources else None
            if name not in self._modules:
                self._modules[name] = self._run(name) if name in self._sources else importlib.import_module(name)
                if holder is not None:
                    setattr(holder, own, self._modules[name])
            return self._modules[name]

    def _run(self, name: str) -> ModuleType:
        file, source = self._sources[name]
        spec = importlib.machinery.ModuleSpec(name, None, origin=str(file), loader_state=self.origin)
        spec.submodule_search_locations = [str(file.parent)] if file.name == "__init__.py" else None
        module = self._modules[name] = importlib.util.module_from_spec(spec)
        # Dataclasses and pickle look for a class's module in sys.modules, where it must not take the imported one's
        # place, nor be kept alive.
        unique = f"{name.replace('.', '/')}#{self.contents.token}"
        register(unique, module)
        vars(module).update(__name__=unique, __file__=str(file), __builtins__=self._builtins)
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del self._modules[name]
            raise
        module.__name__ = name
        return module


def _has_submodule(module: ModuleType, name: str) -> bool:
    return importlib.machinery.PathFinder.find_spec(name, getattr(module, "__path__", [])) is not None


def declarations_in(origin: Origin) -> list[Declaration]:
    return [each for package in list(origin.packages.values()) for each in package.declarations.values()]
