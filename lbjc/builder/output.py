"""Writing a package, so that at every moment it is the whole old one or the whole new one.

Models and resources have names that come from their content, so new ones can stand beside the old.
Replacing `__init__.py`, which names them, is the one step that switches over. The manifest lists
what lbjc wrote, and nothing else is ever removed.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from lbj._files import write_atomically
from lbjc.builder.inputs import MANIFEST
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.packages import package_of

_MODULE = "__init__.py"


@dataclass(frozen=True)
class History:
    """What a package was built from: the digest of each input, by its key; and each declaration's ranking."""

    inputs: Mapping[str, str]
    tuning: Mapping[str, Any]


@dataclass(frozen=True)
class Contents:
    module: str
    history: History
    # By their paths in the package: bytes, a file to copy, or None for a folder.
    files: Mapping[str, bytes | Path | None]


def belongs_to_another(folder: Path, spec: Path) -> Path | None:
    """The spec that built this package, if that is not `spec` and still generates it."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        owner = Path(os.path.normpath(folder / json.loads((folder / MANIFEST).read_bytes())["spec"]))
        if not owner.samefile(spec) and package_of(owner) == folder.name:
            return owner
    return None


def history_of(folder: Path) -> History | None:
    """None unless a whole package is there."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (folder / _MODULE).is_file():
            return History(dict(manifest["inputs"]), dict(manifest["tuning"]))
    return None


def _listed(folder: Path) -> list[str]:
    try:
        return [name for name in json.loads((folder / MANIFEST).read_bytes())["files"] if isinstance(name, str)]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def check_ours(folder: Path, place: Span) -> None:
    """Refuse to write over, or to hide, what the user put there."""
    if owner := belongs_to_another(folder, place.source.path):
        raise Failure(Problem.ANOTHERS_OUTPUT.at(place, path=folder, spec=owner))
    module = folder.with_name(f"{folder.name}.py")
    if module.exists():
        raise Failure(Problem.FOREIGN_OUTPUT.at(place, path=module))
    is_unclaimed = os.path.lexists(folder) and not (folder / MANIFEST).is_file()
    if is_unclaimed and not (folder.is_dir() and all(_is_leftover(entry.name) for entry in folder.iterdir())):
        raise Failure(Problem.FOREIGN_OUTPUT.at(place, path=folder))


def _is_leftover(name: str) -> bool:
    return name == "__pycache__" or (name.startswith(".") and name.endswith(".partial"))


def publish(folder: Path, contents: Contents, place: Span) -> list[Path]:
    """Returns the package's files."""
    check_ours(folder, place)
    try:
        _publish(folder, contents, Path(os.path.relpath(place.source.path, folder)).as_posix())
        return [folder / name for name in (_MODULE, MANIFEST, *_listed(folder))]
    except OSError as error:
        raise Failure(Problem.UNWRITABLE_OUTPUT.at(place, path=folder, reason=error.strerror or error)) from None


def _publish(folder: Path, contents: Contents, spec: str) -> None:
    files = {**contents.files, "py.typed": b""}
    old = _listed(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if not files.keys() <= set(old):
        # Listed first, so that the next build can tidy up if this one is killed.
        _write_if_changed(folder / MANIFEST, _manifest(spec, [*old, *files], history_of(folder) or History({}, {})))
    for name, content in files.items():
        (folder / name if content is None else (folder / name).parent).mkdir(parents=True, exist_ok=True)
        if content is not None:
            _write_if_changed(folder / name, content if isinstance(content, bytes) else content.read_bytes())
    _write_if_changed(folder / _MODULE, contents.module.encode())
    _remove(folder, {*old, *_partials(folder)} - files.keys())
    _write_if_changed(folder / MANIFEST, _manifest(spec, files, contents.history))


def remove(folder: Path) -> bool:
    """Remove what lbjc wrote in a package, and Python's bytecode for it. Returns whether it was one."""
    if not (folder / MANIFEST).is_file():
        return False
    bytecode = [f"__pycache__/{path.name}" for path in folder.glob("__pycache__/__init__.*.pyc")]
    for names in ([_MODULE], [*_listed(folder), *bytecode, *_partials(folder)], [MANIFEST]):
        _remove(folder, names)
    with contextlib.suppress(OSError):
        folder.rmdir()
    return True


def _partials(folder: Path) -> list[str]:
    """What a killed build was in the middle of writing."""
    return [path.relative_to(folder).as_posix() for path in folder.rglob(f".*.{'[0-9a-f]' * 12}.partial")]


def _manifest(spec: str, files: Iterable[str], history: History) -> bytes:
    manifest = {"spec": spec, "files": sorted({*files}), **vars(history)}
    return json.dumps(manifest, indent=2, sort_keys=True).encode() + b"\n"


def _write_if_changed(path: Path, content: bytes) -> None:
    modified = None
    if path.exists():
        if path.read_bytes() == content:
            return
        if path.suffix == ".py":
            # Python trusts a .pyc whose source has the same size, and the same time to the second.
            modified = max(time.time(), int(path.stat().st_mtime) + 1)
    write_atomically(path, content, modified=modified)


def _remove(folder: Path, names: Iterable[str]) -> None:
    """Remove these files, and the folders that this leaves empty."""
    for name in sorted(names, reverse=True):
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts:
            continue
        with contextlib.suppress(OSError):
            (folder / name).unlink()
        for emptied in (relative, *relative.parents[:-1]):
            with contextlib.suppress(OSError):
                (folder / emptied).rmdir()
