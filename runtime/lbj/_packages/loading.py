"""`lbj.load`: running a generated package again, apart from the one that `import` gives."""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import sys
import weakref
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from lbj._errors import ModelError
from lbj._packages.declaration import Declaration, Declared
from lbj._packages.instances import Instance
from lbj._packages.package import BY_IMPORT, Origin, Package, package_of

MANIFEST = "lbjc.json"

_ATTEMPTS = 3
# By their tokens, so that a declaration which is pickled and comes back finds its own instance.
_loaders: weakref.WeakValueDictionary[str, _Loader] = weakref.WeakValueDictionary()
# A worker is sent the same instance with each task, and nothing else there keeps it.
_received: deque[_Loader] = deque(maxlen=2)


def load(path: str | os.PathLike[str], /) -> Any:
    """A new instance of the generated package in this folder, with its own models, tables and caches."""
    folder = Path(path).absolute()
    if not _is_generated(folder):
        raise ModelError(
            f"{path} is not a package that lbjc built. Give a folder such as spec_lbj, which has {MANIFEST}."
        )
    for attempt in range(1, _ATTEMPTS + 1):
        loader = _Loader(folder, os.urandom(8).hex(), {})
        try:
            loader.read_models()
            if attempt == _ATTEMPTS or loader.is_current():
                break
        except ModelError:
            # A build may have replaced a package while it was being read.
            if attempt == _ATTEMPTS or loader.is_current():
                raise
    return loader.main


def _is_generated(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / "__init__.py").is_file()


class _Loader:
    """Runs one instance's modules. Their `import` statements come here first."""

    def __init__(self, folder: Path, token: str, files: dict[str, bytes]) -> None:
        """`files` has each source and model by its path. Those that it lacks are read, and added."""
        self.folder, self.token, self.files = folder, token, files
        self.origin = Origin(Instance(), self._module, self._model)
        self._modules: dict[str, ModuleType] = {}
        self._builtins = {**vars(builtins), "__import__": self._import}
        _loaders[token] = self

    @property
    def main(self) -> ModuleType:
        name = self.folder.name.replace(".", "_")
        return self._modules.get(name) or self._run(name, self.folder / "__init__.py")

    def read_models(self) -> None:
        _ = self.main
        for declaration in declarations_in(self.origin):
            if declaration.store is not None and declaration.name in declaration.package.models:
                declaration.store.load()

    def is_current(self) -> bool:
        return all(Path(name).read_bytes() == content for name, content in self.files.items() if name.endswith(".py"))

    def _model(self, package: Package, name: str) -> bytes | None:
        return self.files.get(str(package.folder / package.models.get(name, "")))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        whole = importlib.util.resolve_name("." * level + name, (globals or {}).get("__package__"))
        if not self._is_own(whole.partition(".")[0]):
            return builtins.__import__(name, globals, None, fromlist, level)
        module = self._module(whole)
        for part in fromlist or ():
            if not hasattr(module, part) and self._find(f"{whole}.{part}"):
                self._module(f"{whole}.{part}")
        return module if fromlist else self._module(whole.partition(".")[0])

    def _is_own(self, name: str) -> bool:
        """Whether it stands beside the package, and the process's module of that name will not do."""
        if name in self._modules or str(self.folder.parent / name / "__init__.py") in self.files:
            return True
        if (file := self._find(name)) is None or name in sys.stdlib_module_names or "site-packages" in file.parts:
            return file is not None and _is_generated(file.parent)
        usual = getattr(sys.modules.get(name), "__spec__", None) or importlib.util.find_spec(name)
        if _is_generated(file.parent) or usual is None or not usual.origin or not file.samefile(usual.origin):
            return True
        # Sharing it lets the application use its classes, but it must not lead to another instance's models.
        values = vars(importlib.import_module(name)).values()
        return any(isinstance(each, Declared) or (isinstance(each, ModuleType) and package_of(each)) for each in values)

    def _find(self, name: str) -> Path | None:
        base = self.folder.parent.joinpath(*name.split("."))
        candidates = (base / "__init__.py", base.with_suffix(".py"))
        return next((each for each in candidates if str(each) in self.files or each.is_file()), None)

    def _module(self, name: str) -> ModuleType:
        parent, _, own = name.rpartition(".")
        holder = self._module(parent) if parent else None
        if name not in self._modules:
            if (file := self._find(name)) is None:
                return importlib.import_module(name)
            self._run(name, file)
            if holder is not None:
                setattr(holder, own, self._modules[name])
        return self._modules[name]

    def _run(self, name: str, file: Path) -> ModuleType:
        source = self.files[str(file)] = self.files.get(str(file)) or file.read_bytes()
        # Dataclasses look for their module in sys.modules, where it must not take the imported one's place.
        unique = f"{name}#{self.token}"
        spec = importlib.machinery.ModuleSpec(name, None, origin=str(file), loader_state=self.origin)
        spec.submodule_search_locations = [str(file.parent)] if file.name == "__init__.py" else None
        module = self._modules[name] = sys.modules[unique] = importlib.util.module_from_spec(spec)
        vars(module).update(__name__=unique, __file__=str(file), __builtins__=self._builtins)
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del self._modules[name]
            raise
        finally:
            del sys.modules[unique]
        module.__name__ = name
        return module


def declarations_in(origin: Origin) -> list[Declaration]:
    return [each for package in list(origin.packages.values()) for each in package.declarations.values()]


def reduced(declaration: Declaration) -> tuple[Any, ...]:
    """How to pickle it. Any package's models may matter, since features can reach another through any module."""
    package, declarations = declaration.package, declarations_in(declaration.package.origin)
    loader = next((each for each in list(_loaders.values()) if each.origin is package.origin), None)
    if loader is None:
        # A worker imports the packages, so only the models that differ from their files need to travel.
        importable = {package_of(sys.modules[name]) for name in BY_IMPORT.packages if name in sys.modules}
        own = [
            *package.declarations.values(),
            *(each for each in declarations if each.package in importable - {package}),
        ]
        return imported, (package.module, declaration.name, _changes(own))
    # The folder may have been built again since, so all of it travels.
    files = dict(loader.files)
    for each in declarations:
        if each.store and each.store.revision is None and each.name in each.package.models:
            files[str(each.package.folder / each.package.models[each.name])] = each.store.load().to_bytes()
    return _loaded, (loader.folder, loader.token, files, package.module, declaration.name, _changes(declarations))


def _changes(declarations: list[Declaration]) -> list[tuple[str, str, Any]]:
    stored = (each for each in declarations if each.store is not None)
    return [
        (each.package.module, each.name, change) for each in stored if each.store and (change := each.store.change())
    ]


def imported(module: str, name: str, changes: list[tuple[str, str, Any]]) -> object:
    found = importlib.import_module(module)
    for owner, changed, change in changes:
        # One that this process cannot import cannot be called here either.
        if (owner in sys.modules or importlib.util.find_spec(owner)) and (
            package := package_of(importlib.import_module(owner))
        ):
            package.declarations[changed].adopt(change)
    return getattr(found, name)


def _loaded(folder: Path, token: str, files: dict[str, bytes], module: str, name: str, changes: Any) -> object:
    if (loader := _loaders.get(token)) is None:
        _received.append(loader := _Loader(folder, token, files))
        _ = loader.main
    for owner, changed, change in changes:
        loader.origin.packages[owner].declarations[changed].adopt(change)
    return loader.origin.packages[module].declarations[name].public
