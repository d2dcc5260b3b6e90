"""A generated package's link to its files and to the spec that it came from."""

from __future__ import annotations

import importlib
import os
import traceback
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from types import FrameType, TracebackType
from typing import Any, TypeVar, cast

from lbj._errors import LbjError, ModelError, brief
from lbj._files import hold
from lbj._statements import Statement

FORMAT = 2
# The folder of a package that holds a folder for each version of each resource.
RESOURCES = "resources"

_Default = TypeVar("_Default")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_packages: weakref.WeakValueDictionary[str, Package] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Culprit:
    """The object that a classifier failed on, and its position among those it was given."""

    classifier: str
    shown: str
    position: int | None

    def __str__(self) -> str:
        which = "" if self.position is None else f"example {self.position + 1:,}, "
        return f"{self.classifier} was given {which}{self.shown}"


class Package:
    def __init__(
        self, module: str, file: str, *, format: int, spec: str, spec_folder: str, models: Mapping[str, str]
    ) -> None:
        """`spec_folder` and the files in `models` are relative to the package's folder."""
        if format > FORMAT:
            raise LbjError(f"{module} has package format {format}, and this lbjc reads up to {FORMAT}. Upgrade it.")
        self.module, self.spec, self.models = module, spec, models
        self.folder = Path(file).absolute().parent
        self.declarations: dict[str, object] = {}
        # The warnings that have been given, each as a classifier's name and a line.
        self.warned: set[tuple[str, int]] = set()
        # A digest of each name's definition; and for each model, those of the other packages' names that it relies on.
        self.versions: Mapping[str, str] = {}
        self.borrowed: dict[str, Mapping[str, str]] = {}
        # Across a symbolic link the two differ. Format 1 meant the first, and later formats mean the second.
        self._spec_folder = Path((os.path.normpath if format == 1 else os.path.realpath)(self.folder / spec_folder))
        self._runs: Iterable[tuple[int, int, int]] = ()
        _packages[file] = self

    def map_lines(self, *runs: tuple[int, int, int]) -> None:
        """Each run is a first generated line, its line in the spec, and a number of lines."""
        self._runs = runs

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
        if file.startswith(f"{RESOURCES}/"):
            hold(self.folder.joinpath(*file.split("/")[:2]), self)
        return self.folder / file

    def read_model(self, name: str) -> tuple[bytes, str]:
        """The bytes of a classifier's model, and where they were."""
        self._check_borrowed(name)
        # A file's name comes from its content, so this code can only find the model it was built with.
        path = self.folder / self.models[name]
        try:
            return path.read_bytes(), str(path)
        except OSError as error:
            raise ModelError(
                f"The model of {name}, {path}, cannot be read: {error.strerror}. If {self.module} was "
                f"rebuilt after this process imported it, restart the process. Otherwise: {self.how_to_build}"
            ) from None

    def _check_borrowed(self, name: str) -> None:
        for borrowed, version in self.borrowed.get(name, {}).items():
            module, _, own = borrowed.rpartition(".")
            other = _packages.get(str(importlib.import_module(module).__file__))
            if other is None or other.versions.get(own) != version:
                what = f"the top-level Python of {module}" if own == "*" else borrowed
                raise ModelError(f"{name} was trained with another version of {what}. {self.how_to_build}")

    @property
    def how_to_build(self) -> str:
        import shlex

        return f"Run `lbjc build {shlex.quote(self.spec)}`."


def package_at(file: str) -> Package:
    return _packages[file]


def imported_packages() -> list[Package]:
    return list(_packages.values())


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


def blame(error: BaseException, classifier: str, item: object, position: int | None = None) -> None:
    """Add notes that give the spec line and the object at fault. Inner calls come first, and win."""
    culprit = Culprit(classifier, brief(item), position)
    earlier = culprit_of(error)
    if earlier is None:
        place = _innermost_place(error.__traceback__)
        if place is not None:
            error.add_note(place)
    elif position is None or earlier.position is not None:
        return
    error.add_note(str(culprit))
    vars(error)["_lbj_culprit"] = culprit


def culprit_of(error: BaseException) -> Culprit | None:
    return vars(error).get("_lbj_culprit")


def line_in_spec(frame: FrameType, generated: int) -> tuple[Package, int] | None:
    package = _packages.get(frame.f_code.co_filename)
    line = package and package.spec_lines().get(generated)
    return (package, line) if package and line else None


def _innermost_place(trace: TracebackType | None) -> str | None:
    places = (line_in_spec(*each) for each in reversed(list(traceback.walk_tb(trace))))
    return next((f"{each[0].spec}:{each[1]}: raised from this line of the spec" for each in places if each), None)
