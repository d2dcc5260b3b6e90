"""A generated package's link to its files, to its instance, and to the spec that it came from."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import weakref
import zipimport
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, TypeVar, cast

from lbj._blame import PACKAGE
from lbj._errors import LbjError, ModelError, NotTrained, brief
from lbj._files import hold
from lbj._packages.instances import IMPORTED, Instance
from lbj._packages.provenance import Provenance
from lbj._packages.sources import BUNDLED, MANIFEST, imported_since, imported_source, note_modules
from lbj._records import entity
from lbj._statements import Statement
from lbj._storage import migrations

FORMAT = 3
# The folder of a package that holds a folder for each version of each resource.
RESOURCES = "resources"

_Default = TypeVar("_Default")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Unbuilt(NotTrained):
    """Tells the builder what to train first."""

    name: str


@entity
class Origin:
    """What a package is made with. Whoever runs its module passes this as the `loader_state` of the module's spec."""

    instance: Instance
    # Gives another package of the same instance.
    import_module: Callable[[str], ModuleType] = importlib.import_module
    # Gives a model's bytes by its name, or None if there is no such model yet. By default they are read from its files.
    models: Callable[[Package, str], bytes | None] | None = None
    # Gives what keeps a declaration's vectors on disk; or an encoder's, given its version too. Only builds have one.
    vector_stores: Callable[[Package, str, str | None], Any] | None = None
    # Gives the file and the text of one of the user's modules, as this instance runs it.
    sources: Callable[[str], tuple[Path, bytes] | None] = imported_source
    # How many threads an encoder may use, whatever a call allows.
    threads: int = 1
    # The packages that have been made with this origin, by name.
    packages: weakref.WeakValueDictionary[str, Package] = field(default_factory=weakref.WeakValueDictionary)


BY_IMPORT = Origin(IMPORTED)


class Package:
    def __init__(
        self, module: str, file: str, *, format: int, spec: str, spec_folder: str, models: Mapping[str, str]
    ) -> None:
        """`spec_folder` and the files in `models` are relative to the package's folder."""
        # A module that `lbj.load` runs has a suffix, to keep it apart from the imported one.
        self.module, self.spec, self.models = module.partition("#")[0], spec, models
        # As it was built, whichever package it has since been put in.
        self.name = self.module.rpartition(".")[2]
        if format > FORMAT:
            raise LbjError(
                f"{self.module} has package format {format}, and this lbjc reads up to {FORMAT}. Upgrade it."
            )
        self.format, self.namespace = format, sys._getframe(1).f_globals
        self.word_rule = migrations.word_rule_of_package(format)
        self.namespace[PACKAGE] = self
        given = getattr(self.namespace.get("__spec__"), "loader_state", None)
        self.origin = given if isinstance(given, Origin) else BY_IMPORT
        self.origin.packages[self.module] = self
        self.folder = Path(file).absolute().parent
        self.declarations: dict[str, Any] = {}
        self.warned: set[tuple[str, int]] = set()
        # A digest of each name's definition; and for each model, those of the other packages' names that it relies on.
        self.versions: Mapping[str, str] = {}
        self.borrowed: dict[str, Mapping[str, str]] = {}
        self.provenance, self._built_name = Provenance(self, {}, {}), self.name
        # For each encoder, as the spec spells it: its name, and the version that the models were trained on.
        self.encoders: dict[str, tuple[str, str]] = {}
        # The same for those that it carries: the name, the form, the version and the file.
        self.exports: dict[str, tuple[str, str, str, str]] = {}
        # By the names of a declaration and of one of its `{{ }}` sets: the index and the spelling of the tuned value.
        self.points: dict[tuple[str, str], tuple[int, str]] = {}
        self._spec_folder = migrations.spec_folder(format, self.folder / spec_folder)
        self._runs: Iterable[tuple[int, int, int]] = ()
        loader = self.namespace.get("__loader__")
        self._zip = loader if isinstance(loader, zipimport.zipimporter) else None
        self._unzipped: Path | None = None

    def map_lines(self, *runs: tuple[int, int, int]) -> None:
        """Each run is a first generated line, its line in the spec, and a number of lines."""
        self._runs = runs
        # This is a module's last statement, so it has imported what it will.
        if self.origin is BY_IMPORT:
            note_modules(imported_since(self.module))

    def check_features(
        self, built_as: str, parts: Mapping[str, Sequence[str]], models: Mapping[str, Sequence[str]]
    ) -> None:
        """Compare what the models' features are made of with what they were at the build."""
        self._built_name = built_as
        self.provenance = Provenance(self, parts, models)
        self.provenance.look(self.models)

    def namespace_of(self, name: str) -> Mapping[str, Any]:
        """The names of a spec's package, which is this one or one that it imports, by what it was built as."""
        if name == self._built_name:
            return self.namespace
        return vars(self.origin.import_module(f"{self._wheel}.{BUNDLED}.{name}" if self._wheel else name))

    def source_of(self, name: str) -> tuple[Path, bytes] | None:
        """None in a wheel, whose modules were checked as they were put there, and are installed with the models."""
        if self._wheel:
            return None
        return (self.folder / "__init__.py", b"") if name == self._built_name else self.origin.sources(name)

    @property
    def _wheel(self) -> str | None:
        """The name of the wheel's package, if that holds the user's modules."""
        top, *rest = self.module.replace("/", ".").split(".")
        with contextlib.suppress(OSError):
            if BUNDLED not in rest:
                self._read(f"{BUNDLED}/__init__.py")
            return top
        return None

    def spec_lines(self) -> dict[int, int]:
        return {first + step: line + step for first, line, count in self._runs for step in range(count)}

    def param(self, name: str, default: _Default, override: str | None = None, path: str = "") -> _Default:
        """A param's value. `override` is what `-D` gave, and `path` is what it means as a path."""
        if isinstance(default, PurePath):
            return cast(_Default, self._spec_folder / (path or override or default))
        return default if override is None else cast(_Default, _converted(name, default, override))

    def statement(self, constraint: str, line: int, text: str, *names: str, **penalty: Any) -> Statement:
        return Statement(constraint, self.spec, line, text, names, **penalty)

    def resource(self, file: str) -> Path:
        if self._zip is not None:
            return self._unzipped_resources(Path(self._zip.archive).absolute()) / file
        if file.startswith(f"{RESOURCES}/"):
            hold(self.folder.joinpath(*file.split("/")[:2]), self)
        return self.folder / file

    def _unzipped_resources(self, archive: Path) -> Path:
        """A stand-in for its folder, since the user's code opens resources as files."""
        import tempfile
        import zipfile

        if self._unzipped is None:
            home, inside = Path(tempfile.mkdtemp(prefix="lbj-")), self.folder.relative_to(archive).as_posix()
            weakref.finalize(self, _remove_unless_forked, home, os.getpid())
            with zipfile.ZipFile(archive) as whole:
                whole.extractall(home, [each for each in whole.namelist() if each.startswith(f"{inside}/{RESOURCES}/")])
            self._unzipped = home / inside
        return self._unzipped

    def vector_store(self, name: str, version: str | None = None) -> Any:
        return self.origin.vector_stores and self.origin.vector_stores(self, name, version)

    def companions(self) -> list[Package]:
        """Itself, and the other packages of its instance."""
        return list(dict.fromkeys([self, *self.origin.packages.values()]))

    def read_model(self, name: str) -> tuple[bytes, str]:
        """The bytes of a declaration's model, and where they were."""
        if self.origin.models is not None and (content := self.origin.models(self, name)) is not None:
            return content, name
        if name not in self.models:
            raise self.unbuilt(name)
        self._check_borrowed(name)
        return self.read_file(self.models[name], f"The model of {name}")

    def read_file(self, file: str, subject: str) -> tuple[bytes, str]:
        """A file's name comes from its content, so this code can only find the one that it was built with."""
        path = self.folder / file
        try:
            return self._read(file), str(path)
        except OSError as error:
            reason = error.strerror or "the archive lacks it"
            raise ModelError(f"{subject}, {path}, cannot be read: {reason}. {self._remedy()}") from None

    def _read(self, file: str) -> bytes:
        if self._zip is None:
            return (self.folder / file).read_bytes()
        return self._zip.get_data(str(Path(self._zip.prefix, self.name, file)))

    def _remedy(self) -> str:
        """What to tell the user when a model's file is missing."""
        with contextlib.suppress(OSError):
            self._read(MANIFEST)
            return (
                f"If {self.module} was rebuilt or upgraded after this process imported it, restart the process. "
                f"Otherwise: {self.how_to_build}"
            )
        return (
            f"This copy of {self.module} has lost its data files, as it does in a wheel that setuptools makes. "
            f"Make the wheel with `lbjc package`, or list all that the package's folder holds as package data."
        )

    def unbuilt(self, name: str) -> Unbuilt:
        error = Unbuilt(f"{name} has no model yet. {self.how_to_build}")
        error.name = name
        return error

    def _check_borrowed(self, name: str) -> None:
        for borrowed, version in self.borrowed.get(name, {}).items():
            module, _, own = borrowed.rpartition(".")
            other = package_of(self.origin.import_module(module))
            if other is None or other.versions.get(own) != version:
                what = f"the top-level Python of {module}" if own == "*" else borrowed
                raise ModelError(f"{name} was trained with another version of {what}. {self.how_to_build}")

    @property
    def how_to_build(self) -> str:
        import shlex

        return f"Run `lbjc build {shlex.quote(self.spec)}`."


def package_of(module: ModuleType) -> Package | None:
    """A generated module's package. None for any other module."""
    return vars(module).get(PACKAGE)


def _remove_unless_forked(folder: Path, owner: int) -> None:
    import shutil

    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _converted(name: str, default: Any, text: str) -> object:
    import ast

    kind = type(default)
    try:
        if isinstance(default, bool):
            return _FLAGS[text.lower()]
        if default is None:
            return text
        if not isinstance(default, list | tuple | set | frozenset | dict):
            return kind(text)
        value = ast.literal_eval(text)
        if isinstance(value, dict if isinstance(default, dict) else list | tuple | set):
            return kind(value)
    except (KeyError, ValueError, TypeError, SyntaxError, ArithmeticError):
        pass
    raise LbjError(f"-D {name}={text} does not fit the default, {brief(default)}, whose type is {kind.__name__}.")
