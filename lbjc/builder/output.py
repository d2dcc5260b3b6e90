"""Writing a package, so that at every moment it is the whole old one or the whole new one.

Models and resources have names that come from their content, so new ones can stand beside the old.
Replacing `__init__.py`, which names them, is the one step that switches over. The manifest lists
what lbjc wrote, and nothing else is ever removed.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from lbj._files import write_atomically
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span

MANIFEST = "lbjc.json"
_MODULE = "__init__.py"
_DIGEST_LENGTH = 16


@dataclass(frozen=True)
class Contents:
    module: str
    # By their paths in the package: bytes, a file to copy, or None for a folder.
    files: Mapping[str, bytes | Path | None]
    # Kept in the manifest, for later builds.
    facts: Mapping[str, Any]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def check_ours(folder: Path, place: Span) -> None:
    """Refuse to write over, or to hide, what the user put there."""
    module = folder.with_name(f"{folder.name}.py")
    if module.exists():
        raise Failure(Problem.FOREIGN_OUTPUT.at(place, path=module))
    is_unclaimed = os.path.lexists(folder) and not (folder / MANIFEST).is_file()
    if is_unclaimed and not (folder.is_dir() and all(_is_leftover(entry.name) for entry in folder.iterdir())):
        raise Failure(Problem.FOREIGN_OUTPUT.at(place, path=folder))


def _is_leftover(name: str) -> bool:
    return name == "__pycache__" or (name.startswith(".") and name.endswith(".partial"))


def publish(folder: Path, contents: Contents, place: Span) -> None:
    check_ours(folder, place)
    try:
        _publish(folder, contents)
    except OSError as error:
        raise Failure(Problem.UNWRITABLE_OUTPUT.at(place, path=folder, reason=error.strerror or error)) from None


def _publish(folder: Path, contents: Contents) -> None:
    files = {**contents.files, "py.typed": b""}
    before = read_manifest(folder)
    old = [name for name in before.get("files", []) if isinstance(name, str)]
    folder.mkdir(parents=True, exist_ok=True)
    if not files.keys() <= set(old):
        # Listed first, so that the next build can tidy up if this one is killed.
        _write_if_changed(folder / MANIFEST, _manifest(before, [*old, *files]))
    for name, content in files.items():
        (folder / name if content is None else (folder / name).parent).mkdir(parents=True, exist_ok=True)
        if content is not None:
            _write_if_changed(folder / name, content if isinstance(content, bytes) else content.read_bytes())
    _write_if_changed(folder / _MODULE, contents.module.encode())
    _remove(folder, set(old) - files.keys())
    _write_if_changed(folder / MANIFEST, _manifest(contents.facts, files))


def _manifest(facts: Mapping[str, Any], files: Iterable[str]) -> bytes:
    return json.dumps({**facts, "files": sorted({*files})}, indent=2, sort_keys=True).encode() + b"\n"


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
