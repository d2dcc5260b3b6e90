"""The user's modules that a generated package imports, and which of them an instance must run for itself."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import os
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

MANIFEST = "lbjc.json"
# In a wheel, the subpackage that holds the user's modules and the imported specs.
BUNDLED = "_bundled"

_texts: weakref.WeakKeyDictionary[ModuleType, bytes] = weakref.WeakKeyDictionary()


def is_generated(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / "__init__.py").is_file()


def own_sources(name: str, folder: Path) -> dict[str, tuple[Path, bytes]]:
    """The file and the text of each module that an instance of the package in `folder` cannot share.

    Those are the generated packages; the modules beside it of which the process has or would import another version;
    and all that import any of these, even inside a function.
    """
    sources: dict[str, tuple[Path, bytes]] = {}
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
    own = {each for each, (file, _) in sources.items() if is_generated(file.parent) or not _is_usual(each, file)}
    own |= {each for each in sources if _is_bundled(each)}
    # One that waits for a call could be edited before then.
    own |= sources.keys() - at_once - sys.modules.keys()
    while True:
        own = {parent for each in own for parent in _with_parents(each) if parent in sources}
        if not (more := {each for each in sources.keys() - own if needs[each] & own}):
            return {each: sources[each] for each in own}
        own |= more


def _is_bundled(name: str) -> bool:
    return name.split(".")[1:2] == [BUNDLED]


def _with_parents(name: str) -> list[str]:
    return [name.rsplit(".", cuts)[0] for cuts in range(name.count(".") + 1)]


def _find(name: str, beside: Path) -> Path | None:
    """For a folder with no `__init__.py`, where that would be."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return None
    base, usual = beside.joinpath(*name.split(".")), _usual_file(top)
    if is_generated(base):
        return base / "__init__.py"
    if name == top and usual is not None and is_generated(usual.parent):
        return usual
    if "site-packages" in beside.parts and not (_is_bundled(name) and is_generated(beside / top)):
        return None
    found = next((each for each in (base / "__init__.py", base.with_suffix(".py")) if each.is_file()), None)
    # Python takes a bare folder only if it finds nothing else of that name.
    return base / "__init__.py" if found is None and base.is_dir() and (usual is None or name != top) else found


def _usual_file(top: str) -> Path | None:
    with contextlib.suppress(ValueError):
        spec = importlib.util.find_spec(top)
        return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    return None


def _is_usual(name: str, file: Path) -> bool:
    """Whether `import` gives what is now in this file."""
    if name in sys.modules:
        return _is_as_imported(sys.modules[name], file)
    top, *rest = name.split(".")
    spec, base = importlib.util.find_spec(top), file.parent if file.name == "__init__.py" else file.with_suffix("")
    if spec is None:
        return False
    places = spec.submodule_search_locations or [os.path.splitext(spec.origin or "")[0]]  # noqa: PTH122 (it may be empty)
    return Path(next(iter(places)), *rest).resolve() == base.resolve()


def note_modules(folder: Path) -> None:
    """Keep the text of the modules beside a package. `lbj.load` must not use them once they have been edited."""
    if "site-packages" not in folder.parts:
        start = f"{folder}{os.sep}"
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            is_beside = isinstance(file, str) and file.startswith(start + name.partition(".")[0])
            if file and is_beside and module not in _texts and not is_generated(Path(file).parent):
                with contextlib.suppress(OSError):
                    _texts[module] = Path(file).read_bytes()


def _is_as_imported(module: ModuleType, file: Path) -> bool:
    """Whether the module came from this file, as it now is."""
    if (own := getattr(module, "__file__", None)) is None:
        return [Path(each).resolve() for each in getattr(module, "__path__", ())][:1] == [file.parent.resolve()]
    text = file.read_bytes() if file.is_file() else None
    return text is not None and Path(own).resolve() == file.resolve() and _texts.setdefault(module, text) == text


def _imports(name: str, file: Path, source: bytes) -> Iterator[tuple[str, bool]]:
    """Each module that it may import, and whether that is inside a function."""
    package = name if file.name == "__init__.py" else name.rpartition(".")[0]
    pending: list[tuple[ast.AST, bool]] = []
    # If it is faulty, running it will say so.
    with contextlib.suppress(SyntaxError, ValueError):
        pending.append((ast.parse(source), False))
    for node, is_lazy in pending:
        if isinstance(node, ast.Import):
            yield from ((each, is_lazy) for alias in node.names for each in _with_parents(alias.name))
        elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + bool(package):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from ((each, is_lazy) for each in (base, *(f"{base}.{alias.name}" for alias in node.names)))
        elif not isinstance(node, ast.expr):
            is_inside = is_lazy or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            pending += ((child, is_inside) for child in ast.iter_child_nodes(node))
