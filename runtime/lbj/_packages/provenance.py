"""What each model's features were made of at the build, and whether they are the same in this process.

Each part has a label, such as "the param MARK", and a digest. The spec's own code cannot change without a build. But
params, files, environment variables and the user's modules can, so a part of those kinds also says where to look.
"""

from __future__ import annotations

import ast
import hashlib
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol

from lbj._errors import ModelError
from lbj._packages.definitions import Definitions, short_digest, syntax_digest
from lbj._packages.sources import imported_since, is_generated, note_modules

ABSENT = "absent"
_MOST_LABELS = 3


class Part(NamedTuple):
    digest: str
    # How it is looked at in an application, if it is: "param", "variable", "definition", "file" for one that is read
    # at import, or "later file".
    kind: str = ""
    # The spec's package or the module that it belongs to.
    owner: str = ""
    # The name of a param, a variable or a definition. For a file, the name that its path starts from, if any.
    name: str = ""
    # A file's path from there; or the digest of a module's whole text, which spares parsing it.
    detail: str = ""


class _PackageView(Protocol):
    module: str
    namespace: dict[str, Any]

    @property
    def how_to_build(self) -> str: ...

    def namespace_of(self, name: str) -> Mapping[str, object]: ...

    def source_of(self, name: str) -> tuple[Path, bytes] | None: ...


class Provenance:
    def __init__(
        self, package: _PackageView, parts: Mapping[str, Sequence[str]], models: Mapping[str, Sequence[str]]
    ) -> None:
        """`models` gives the labels of each model's parts."""
        self._package, self._models = package, models
        self._parts = {label: Part(*each) for label, each in parts.items()}
        self._present = {label: part.digest for label, part in self._parts.items() if not part.kind}

    def look(self, built: Iterable[str]) -> None:
        """Look at all that the import has used. Warn if any of these built models will be refused."""
        # The modules that this very import has run are known to be what their files hold.
        if getattr(sys.modules.get(self._package.module), "__dict__", None) is self._package.namespace:
            note_modules(imported_since(self._package.module))
        self._look_at(
            label
            for label, part in self._parts.items()
            if part.kind != "later file" and (part.kind != "definition" or part.owner in sys.modules)
        )
        for name in built:
            if changed := self._changed(name):
                warnings.warn(self._refusal(name, changed), RuntimeWarning, stacklevel=1)

    def present(self, name: str) -> dict[str, str]:
        """The digests of a model's parts, as this process has them."""
        labels = self._models.get(name, ())
        self._look_at(labels)
        return {label: self._present[label] for label in labels}

    def check_built(self, name: str) -> None:
        self._look_at(self._models.get(name, ()))
        if changed := self._changed(name):
            raise ModelError(self._refusal(name, changed))

    def check_saved(self, name: str, recorded: Mapping[str, str], origin: str) -> None:
        """Only the parts that both have are compared, since code that uses other parts is itself another part."""
        changed = [label for label, digest in self.present(name).items() if recorded.get(label, digest) != digest]
        if changed:
            raise ModelError(
                f"{origin} was trained with other features than {name} has now: {_listed(changed)} changed. "
                "Train it again, or load it in the package that it came from."
            )

    def _changed(self, name: str) -> list[str]:
        built = {label: self._parts[label].digest for label in self._models.get(name, ())}
        return [label for label, digest in built.items() if self._present.get(label, digest) != digest]

    def _refusal(self, name: str, changed: Sequence[str]) -> str:
        has_module = any(self._parts[label].kind == "definition" for label in changed)
        restart = " Restart this process if it imported the module before an edit." * has_module
        return (
            f"The model of {self._package.module}.{name} cannot be used, since its features are not those that it was "
            f"trained with: {_listed(changed)} changed since the build. Undo that, or build again. "
            f"{self._package.how_to_build}{restart}"
        )

    def _look_at(self, labels: Iterable[str]) -> None:
        modules: dict[str, Callable[[str], str] | None] = {}
        for label in labels:
            if label in self._present:
                continue
            part, found = self._parts[label], None
            if part.kind == "param":
                found = value_digest(self._package.namespace_of(part.owner).get(part.name)) or ABSENT
            elif part.kind == "variable":
                found = variable_digest(part.name)
            elif part.kind == "definition":
                if part.owner not in modules:
                    modules[part.owner] = self._definitions_if_edited(part)
                found = digest_of(part.name) if (digest_of := modules[part.owner]) else None
            elif (path := self._path(part)) is not None:
                found = path_digest(path)
                # Code that needs a missing file says so itself, and a prediction may never need it.
                found = None if found == ABSENT and part.kind == "later file" else found
            self._present[label] = found or part.digest

    def _definitions_if_edited(self, part: Part) -> Callable[[str], str] | None:
        source = self._package.source_of(part.owner)
        if source is None or short_digest(source[1]) == part.detail:
            return None
        try:
            definitions = Definitions(ast.parse(source[1]).body)
        except (SyntaxError, ValueError):
            return lambda name: ABSENT
        return lambda name: syntax_digest(definitions.of(name))

    def _path(self, part: Part) -> Path | None:
        if not part.name:
            return Path(part.detail)
        if part.name == "__file__":
            source = self._package.source_of(part.owner)
            return source and source[0].parent / part.detail
        start = self._package.namespace_of(part.owner).get(part.name)
        return Path(start, part.detail) if isinstance(start, str | PurePath) else None


def _listed(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _MOST_LABELS} more" if len(labels) > _MOST_LABELS else ""
    return ", ".join(labels[:_MOST_LABELS]) + more


def value_digest(value: object) -> str | None:
    """None unless the value is only data. A path counts by its last name, since a project may move."""

    def spelled(value: object) -> str:
        if isinstance(value, PurePath):
            return f"Path({value.name!a})"
        if value is None or type(value) in (str, bytes, int, float, bool, range):
            return ascii(value)
        if type(value) not in (list, tuple, set, frozenset, dict):
            raise TypeError
        assert isinstance(value, Iterable)
        parts = map(spelled, value.items() if isinstance(value, dict) else value)
        return f"{type(value).__name__}({','.join(sorted(parts) if isinstance(value, set | frozenset) else parts)})"

    try:
        return short_digest(spelled(value))
    except (TypeError, RecursionError):
        return None


def variable_digest(name: str) -> str:
    return short_digest(ascii(os.environ.get(name)))


def path_digest(path: Path) -> str:
    """The digest of a file's content, or of the names in a folder."""
    try:
        if path.is_dir():
            own = (each for each in path.iterdir() if not (each.name.startswith((".", "__")) or is_generated(each)))
            return short_digest(ascii(sorted(each.name for each in own)))
        if not path.is_file():
            return ABSENT
        with path.open("rb") as file:
            return short_digest(hashlib.file_digest(file, "sha256").digest())
    except (OSError, ValueError):
        return ABSENT
