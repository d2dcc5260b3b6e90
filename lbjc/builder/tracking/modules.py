"""Python modules: which are the user's own, what they import, and the versions of the rest."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.machinery
import os
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import CodeType
from typing import Any

from lbj._tools import imported_by, is_installed
from lbjc.analysis.effects import has_effects
from lbjc.analysis.graphs import reachable
from lbjc.analysis.library import LINKAGE
from lbjc.builder.tracking.inputs import MANIFEST, MODULE, Inputs
from lbjc.syntax.packages import OWN_PACKAGES, own_folders
from lbjc.syntax.scopes import dotted_name

# The audit event for an import that finds nothing, with the module's name and the folders of its parent.
MISSING_MODULE = "lbjc.missing_module"

_LIBRARY_FOLDERS = tuple(
    folder + os.sep for folder in (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), *own_folders())
)


def is_library(path: str) -> bool:
    """Whether a file belongs to Python, to an installed package or to lbjc."""
    return is_installed(path) or path.startswith("<") or (path + os.sep).startswith(_LIBRARY_FOLDERS)


class _SourceLoader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Python would trust a .pyc after an edit that keeps the size, within the same second.
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class FreshFinder:
    """Imports the user's modules from their source, and can forget them."""

    def __init__(self) -> None:
        self.imported: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        spec = _find(name, path)
        if spec is None:
            sys.audit(MISSING_MODULE, name, path)
        if spec is None or is_library(spec.origin or next(iter(spec.submodule_search_locations or ()), "<")):
            return spec
        if isinstance(spec.loader, importlib.machinery.SourceFileLoader) and spec.origin:
            spec.loader = _SourceLoader(name, spec.origin)
        # An extension module cannot be loaded twice.
        if not isinstance(spec.loader, importlib.machinery.ExtensionFileLoader):
            self.imported.add(name)
        return spec

    def forget(self) -> None:
        for name in self.imported:
            sys.modules.pop(name, None)
        self.imported.clear()


@contextlib.contextmanager
def importing_from(*folders: Path) -> Iterator[FreshFinder]:
    """Put these folders first on the import path. The user's modules are unloaded afterwards."""
    path, finder = sys.path.copy(), FreshFinder()
    sys.path[:0] = map(str, folders)
    sys.meta_path.insert(0, finder)
    importlib.invalidate_caches()
    try:
        yield finder
    finally:
        sys.path[:] = path
        sys.meta_path.remove(finder)
        finder.forget()


def _find(name: str, path: Sequence[str] | None) -> Any:
    finders = (finder for finder in sys.meta_path if not isinstance(finder, FreshFinder))
    return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)


def words_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that they use or import, with their dots."""
    return {node.name if isinstance(node, ast.alias) else dotted_name(node) for node in nodes}


class Modules:
    def __init__(
        self, inputs: Inputs, generated: Iterable[str], walk: Callable[[ast.AST], Iterable[ast.AST]] = ast.walk
    ) -> None:
        """`walk` gives the parts of a module whose imports count."""
        self._walk = walk
        self._inputs, self._skipped = inputs, {*generated, *OWN_PACKAGES}
        self._spec = functools.cache(self._locate)
        self.tree = functools.cache(self._parse)
        self.words = functools.cache(lambda name: words_in(ast.walk(self.tree(name))))
        self.has_effects = functools.cache(self._has_effects)
        self._versions = functools.cache(_versions)
        self._imports = functools.cache(self._read_imports)

    def ingredients(self, names: Iterable[str]) -> dict[str, str]:
        """The content of the user's modules that these lead to, and the versions of the installed ones."""
        found: dict[str, str] = {}
        for name in self.reached(names):
            origin = self.place_of(name)
            if name == LINKAGE:
                # The runtime's own imports are not followed, but this module's measures are RapidFuzz's.
                found |= self._versions("rapidfuzz")
            elif origin and not is_library(str(origin)):
                found |= {} if origin.is_dir() else self._own(origin)
            elif origin and "." not in name and name not in sys.stdlib_module_names:
                found |= self._versions(name)
        return found

    def place_of(self, name: str) -> Path | None:
        """A module's file, or its folder if it is a namespace package."""
        spec = self._spec(name)
        if spec is None or (spec.origin and not spec.has_location):
            return None
        place = spec.origin or next(iter(spec.submodule_search_locations or ()), None)
        return None if place is None else Path(place)

    def is_own(self, name: str) -> bool:
        """Whether it is a Python file of the user's."""
        place = self.place_of(name)
        if place is None or place.suffix != ".py" or is_library(str(place)):
            return False
        return not place.with_name(MANIFEST).exists()

    def may_be_compiled(self, name: str) -> bool:
        """Whether it is an installed package, or an extension module of the user's."""
        if name.partition(".")[0] in sys.stdlib_module_names or (place := self.place_of(name)) is None:
            return False
        return is_library(str(place)) or (place.suffix != ".py" and not place.is_dir())

    def reached(self, names: Iterable[str]) -> list[str]:
        return reachable(names, self._imports)

    def _own(self, path: Path) -> dict[str, str]:
        if (path.parent / MANIFEST).exists():
            # A package that another project built. It names its models by their content.
            return self._inputs.tree(path)
        key = self._inputs.key(MODULE if path.suffix == ".py" else "file", path)
        return {key: self._inputs.digest(key)}

    def _locate(self, name: str) -> Any:
        parent = name.rpartition(".")[0]
        if name in self._skipped:
            return None
        folders = getattr(self._spec(parent), "submodule_search_locations", None) if parent else None
        with contextlib.suppress(ImportError, KeyError, ValueError):
            return _find(name, folders and list(folders)) if folders or not parent else None
        return None

    def _parse(self, name: str) -> ast.Module:
        """A module's syntax tree, which is empty unless the module is the user's own."""
        spec = self._spec(name)
        if spec is not None and (spec.origin or "").endswith(".py") and not is_library(spec.origin):
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                return ast.parse(Path(spec.origin).read_bytes())
        return ast.Module([], [])

    def _has_effects(self, name: str) -> bool:
        try:
            return has_effects(self.tree(name))
        except (SyntaxError, RecursionError):
            return True

    def _read_imports(self, name: str) -> list[str]:
        return list(imported_by(self._walk(self.tree(name)), getattr(self._spec(name), "parent", "")))


def _versions(module: str) -> dict[str, str]:
    """The ingredients for an installed module: its version, and those of the packages that it requires in turn."""
    import importlib.metadata as metadata

    @functools.cache
    def described(name: str) -> Any:
        with contextlib.suppress(metadata.PackageNotFoundError):
            return metadata.metadata(name)
        return None

    def required(name: str) -> list[str]:
        texts = [each for each in described(name).get_all("Requires-Dist", ()) if not re.search(r"\bextra\b *==", each)]
        return [name for each in texts for name in re.findall(r"^[\w.-]+", each.lower()) if described(name)]

    # Asking which distribution holds a module reads all their file lists, so the usual name goes first.
    own = [module] if described(module) else sorted({*metadata.packages_distributions().get(module, ())})
    others = [each for each in reachable(own, required) if each not in own]
    return {
        f"package:{module}": " ".join(described(each)["Version"] for each in own),
        **{f"package:{each}, which {module} requires,": described(each)["Version"] for each in others},
    }
