"""What a wheel holds: the package, with the user's modules and the imported specs inside it."""

from __future__ import annotations

import ast
import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

from lbj._tools import BUNDLED, RESOURCES, Package, package_of, record
from lbjc.builder import output
from lbjc.builder.tracking.inputs import MANIFEST, Inputs
from lbjc.builder.tracking.modules import Modules, is_library
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.built import Built
from lbjc.shipping.rewriting import Edit, Text, detached, moved_imports

_IDLE = ("TYPE_CHECKING", "__name__ == '__main__'")
# A folder that no package has. Its name is what an error shows.
_NOWHERE = "not-in-the-wheel"


@record
class Contents:
    name: str
    # By their paths in the wheel. A path that ends in a slash is a folder.
    files: dict[str, bytes]
    # The top-level modules that were put inside the package, and the installed ones that any of it imports.
    bundled: list[str]
    libraries: list[str]
    packages: list[Package]


def gather(built: Built) -> Contents:
    main, inputs = built.module.__name__, Inputs(built.spec_folder)
    modules = Modules(inputs, (), _in_service)
    places = {name: place for name in modules.reached([main]) if (place := modules.place_of(name))}
    tops = {name: place for name, place in places.items() if "." not in name}
    libraries = sorted(name for name, place in tops.items() if is_library(str(place)))
    own = {name: place for name, place in places.items() if name.partition(".")[0] not in libraries}
    bundled, home = sorted(tops.keys() - {main, *libraries}), f"{main}.{BUNDLED}"
    files, packages = {f"{main}/{BUNDLED}/__init__.py": b""} if bundled else {}, []
    read = {each for key in built.history.inputs for each in (inputs.path(key), *inputs.path(key).parents)}
    for name, place in own.items():
        inside = (name if name.partition(".")[0] == main else f"{home}.{name}").replace(".", "/")
        if place.is_dir():
            files[f"{inside}/__init__.py"] = b""
            continue
        if place.suffix != ".py":
            reason = f"{place} is compiled, and the wheel is for every platform"
            raise refusal(built, reason, "install that module as a library of its own, and build again")
        text = _text(built, place)
        edits = list(moved_imports(text, bundled, home))
        if place.with_name(MANIFEST).is_file() and (package := package_of(importlib.import_module(name))):
            packages.append(package)
            edits += [*detached(text, bundled, home), *_left_out(package, text, read)]
            files |= {f"{inside}/{file}": content for file, content in _data_files(built, package, text)}
        files[f"{inside}/__init__.py" if place.name == "__init__.py" else f"{inside}.py"] = text.edited(edits)
    return Contents(main, files, bundled, [each for each in libraries if each not in sys.stdlib_module_names], packages)


def _in_service(tree: ast.AST) -> Iterator[ast.AST]:
    """Its parts, without the blocks that only a type checker reads or that only a script runs."""
    pending = [tree]
    for node in pending:
        yield node
        is_idle = isinstance(node, ast.If) and ast.unparse(node.test).removeprefix("typing.") in _IDLE
        pending += node.orelse if isinstance(node, ast.If) and is_idle else ast.iter_child_nodes(node)


def refusal(built: Built, reason: str, hint: str, *notes: str) -> Failure:
    return Failure(Problem.NOT_SHIPPABLE.at(built.source.whole_file, reason=reason, hint=hint, notes=notes))


def _text(built: Built, file: Path) -> Text:
    try:
        return Text(file.read_bytes())
    except (OSError, SyntaxError, ValueError) as error:
        raise refusal(built, f"{file} cannot be read as Python: {error}", "mend it, and build again") from None


def _calls(package: Package, text: Text, method: str) -> list[ast.Call]:
    """Those of a generated module's `NAME = _package.method(...)`."""
    wanted = {f"{name}.{method}" for name, value in package.namespace.items() if value is package}
    values = (each.value for each in text.tree.body if isinstance(each, ast.Assign))
    return [each for each in values if isinstance(each, ast.Call) and ast.unparse(each.func) in wanted]


def _left_out(package: Package, text: Text, read: set[Path]) -> Iterator[Edit]:
    """Params that name files of the build machine are made to name none."""

    def cleaned(value: str) -> str:
        path = Path(value)
        return f"{_NOWHERE}/{path.name}" if len(path.parts) > 1 and path in read else value

    for call in _calls(package, text, "param"):
        name, _, *defined = call.args
        value, holder = package.namespace.get(ast.literal_eval(name)), ast.unparse(call.func).partition(".")[0]
        if isinstance(value, PurePath):
            if defined or not (value.is_relative_to(package.folder) or is_library(str(value))):
                yield call, f"{holder}.resource({f'{_NOWHERE}/{value.name}'!r})"
        elif isinstance(value, str) and cleaned(value) != value:
            yield call, repr(cleaned(value))
        elif defined and isinstance(value, dict | list | tuple | set | frozenset):
            given = ast.parse(ast.literal_eval(defined[0]).strip(), mode="eval")
            for each in ast.walk(given):
                if isinstance(each, ast.Constant) and isinstance(each.value, str):
                    each.value = cleaned(each.value)
            yield defined[0], repr(ast.unparse(given))


def _data_files(built: Built, package: Package, text: Text) -> Iterator[tuple[str, bytes]]:
    """Its models, and the resources of this build. Those of earlier ones may still be in its folder."""
    for each in package.declarations.values():
        if each.store and not each.store.untrained and each.name not in package.models:
            raise refusal(built, f"{each.name} has no model yet", f"run `lbjc build {built.source.path}`")
    named = [ast.literal_eval(call.args[0]) for call in _calls(package, text, "resource")]
    homes = tuple(f"{RESOURCES}/{each.split('/')[1]}/" for each in named)
    listed = (each.relative_to(package.folder).as_posix() for each in output.files_of(package.folder))
    names = sorted([*package.models.values(), *(each for each in listed if each.startswith(homes)), "py.typed"])
    try:
        for name in names:
            path = package.folder / name
            yield (f"{name}/", b"") if path.is_dir() else (name, path.read_bytes())
    except OSError as error:
        reason = f"{error.filename} cannot be read: {error.strerror}"
        raise refusal(built, reason, f"run `lbjc build {built.source.path}`") from None
    yield MANIFEST, json.dumps({"files": names}, indent=2).encode() + b"\n"
