"""The user's modules that a generated package imports, and which of them an instance must run for itself."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import os
import sys
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from lbj._packages.staleness import has_other_constants, has_other_functions

MANIFEST = "lbjc.json"
# In a wheel, the subpackage that holds the user's modules and the imported specs.
BUNDLED = "_bundled"

# Each module's file and text, by its name.
Sources: TypeAlias = dict[str, tuple[Path, bytes]]

# The text that each module was run from, with its spec, which `importlib.reload` replaces.
_texts: weakref.WeakKeyDictionary[ModuleType, tuple[object, bytes]] = weakref.WeakKeyDictionary()


def _text_of(module: ModuleType) -> bytes | None:
    spec, text = _texts.get(module, (None, None))
    return text if spec is module.__spec__ else None


def is_generated(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / "__init__.py").is_file()


def is_installed(path: str | Path) -> bool:
    whole = f"{path}{os.sep}"
    return f"{os.sep}site-packages{os.sep}" in whole or f"{os.sep}dist-packages{os.sep}" in whole


def sources_of(name: str, folder: Path, *, as_imported: bool = False) -> tuple[Sources, Sources]:
    """The modules that an instance of the package in `folder` cannot share, and the user's others.

    It cannot share the generated packages; the modules of which the process has or would import another version, unless
    it is to be `as_imported`; and all that import any of these, even inside a function.
    """
    sources: Sources = {}
    needs: dict[str, set[str]] = {}
    at_once: set[str] = set()
    pending = [name]
    while pending:
        if (each := pending.pop()) in needs:
            continue
        needs[each] = set()
        if (file := folder / "__init__.py" if each == name else _find(each, folder.parent)) is not None:
            sources[each] = file, file.read_bytes() if file.is_file() else b""
            for needed, is_lazy in _imports(each, *sources[each]):
                needs[each].add(needed)
                at_once.update([] if is_lazy else _with_parents(needed))
            pending += [parent for needed in needs[each] for parent in _with_parents(needed)]
    own = {each for each, (file, _) in sources.items() if is_generated(file.parent) or _is_bundled(each)}
    own |= {
        each
        for each in sources.keys() - own
        if not ((as_imported and each in sys.modules) or is_usual(each, *sources[each]))
    }
    # A module that only a function imports could be edited before that is called.
    own |= sources.keys() - at_once - sys.modules.keys()
    while True:
        own = {parent for each in own for parent in _with_parents(each) if parent in sources}
        if not (more := {each for each in sources.keys() - own if needs[each] & own}):
            return {each: sources[each] for each in own}, {each: sources[each] for each in sources.keys() - own}
        own |= more


def _may_be_the_users(name: str) -> bool:
    return (top := name.partition(".")[0]) not in sys.stdlib_module_names and top not in ("lbj", "lbjc")


def _is_bundled(name: str) -> bool:
    return name.split(".")[1:2] == [BUNDLED]


def _with_parents(name: str) -> list[str]:
    return [name.rsplit(".", cuts)[0] for cuts in range(name.count(".") + 1)]


def _find(name: str, beside: Path) -> Path | None:
    """The file of a module that is not a library's. For a folder with no `__init__.py`, where that would be."""
    top, *rest = name.split(".")
    if not _may_be_the_users(name):
        return None
    usual = _usual_file(top)
    if is_generated(beside.joinpath(top, *rest)):
        return beside.joinpath(top, *rest, "__init__.py")
    if name == top and usual is not None and is_generated(usual.parent):
        return usual
    may_be_beside = not is_installed(beside) or (_is_bundled(name) and is_generated(beside / top))
    # Python takes a bare folder only if it finds nothing else of that name.
    if may_be_beside and (_file_at(beside / top) or ((beside / top).is_dir() and usual is None)):
        base = beside.joinpath(top, *rest)
        return _file_at(base) or (base / "__init__.py" if base.is_dir() else None)
    if usual is None or usual.suffix != ".py" or is_installed(usual):
        return None
    return _file_at(usual.parent.joinpath(*rest)) if usual.name == "__init__.py" else None if rest else usual


def _file_at(base: Path) -> Path | None:
    return next((each for each in (base / "__init__.py", base.with_name(f"{base.name}.py")) if each.is_file()), None)


def _usual_file(top: str) -> Path | None:
    with contextlib.suppress(ValueError):
        spec = importlib.util.find_spec(top)
        return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    return None


def is_usual(name: str, file: Path, text: bytes) -> bool:
    """Whether `import` gives this text."""
    if name in sys.modules:
        return _is_as_imported(sys.modules[name], file, text)
    top, *rest = name.split(".")
    spec, base = importlib.util.find_spec(top), file.parent if file.name == "__init__.py" else file.with_suffix("")
    if spec is None or (file.read_bytes() if file.is_file() else b"") != text:
        return False
    places = spec.submodule_search_locations or [os.path.splitext(spec.origin or "")[0]]  # noqa: PTH122 (it may be empty)
    return Path(next(iter(places)), *rest).resolve() == base.resolve()


def note_modules(names: Iterable[str]) -> None:
    """Keep the text of modules that have just been imported. `lbj.load` must not use them once they are edited."""
    for name in names:
        module = sys.modules.get(name)
        if type(module) is ModuleType and _may_be_the_users(name):
            file = vars(module).get("__file__")
            if isinstance(file, str) and file.endswith(".py") and not is_installed(file) and _text_of(module) is None:
                with contextlib.suppress(OSError):
                    _texts[module] = module.__spec__, Path(file).read_bytes()


def imported_source(name: str) -> tuple[Path, bytes] | None:
    """The file and the text of the module that `import` gives, if it has any. The text is empty if it is lost."""
    with contextlib.suppress(ImportError, OSError, ValueError):
        spec, module = importlib.util.find_spec(name), sys.modules.get(name)
        if spec and spec.origin and spec.origin.endswith(".py") and (read := getattr(spec.loader, "get_data", None)):
            if module is not None and (text := _text_of(module)) is not None:
                return Path(spec.origin), text
            text = read(spec.origin)
            return Path(spec.origin), b"" if module is not None and has_other_functions(module, text) else text
    return None


def imported_since(name: str) -> list[str]:
    """The modules that a running module has imported for the first time."""
    names = list(sys.modules)
    return names[names.index(name) + 1 :] if name in names else []


def _is_as_imported(module: ModuleType, file: Path, text: bytes) -> bool:
    if (own := getattr(module, "__file__", None)) is None:
        return [Path(each).resolve() for each in getattr(module, "__path__", ())][:1] == [file.parent.resolve()]
    if Path(own).resolve() != file.resolve():
        return False
    if _text_of(module) is None and file.is_file():
        present = file.read_bytes()
        if not (has_other_functions(module, present) or has_other_constants(module, present)):
            _texts[module] = module.__spec__, present
    return _text_of(module) == text


def imported_by(nodes: Iterable[ast.AST], package: str = "") -> Iterator[str]:
    """The modules that these statements may load, each after its parents. `package` is the one that they stand in."""
    for node in nodes:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")[: len(package.split(".")) - node.level + 1] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
        elif package and isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__":
            # `from package import *` loads these.
            names = [f"{package}.{each.value!s}" for each in ast.walk(node.value) if isinstance(each, ast.Constant)]
        else:
            continue
        yield from (each for name in names if name[:1].isidentifier() for each in reversed(_with_parents(name)))


def _imports(name: str, file: Path, source: bytes) -> Iterator[tuple[str, bool]]:
    """Each module that it may import, and whether that is inside a function."""
    package = name if file.name == "__init__.py" else name.rpartition(".")[0]
    pending: list[tuple[ast.AST, bool]] = []
    # If it is faulty, running it will say so.
    with contextlib.suppress(SyntaxError, ValueError):
        pending.append((ast.parse(source), False))
    for node, is_lazy in pending:
        yield from ((each, is_lazy or isinstance(node, ast.Assign)) for each in imported_by([node], package))
        is_inside = is_lazy or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        pending += ((child, is_inside) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
