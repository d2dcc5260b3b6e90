"""Writing a package, so that at every moment it is the whole old one or the whole new one.

Models and resources have names that come from their content, so new ones can stand beside the old.
Replacing `__init__.py`, which names them, is the one step that switches over. No package switches
until all are written. The manifest lists what lbjc wrote, and nothing else is ever removed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from lbj._tools import RESOURCES, is_held, record, staged
from lbjc import paths
from lbjc.builder.tracking.inputs import MANIFEST
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Span
from lbjc.syntax.packages import package_of

_MODULE, _MARKER = "__init__.py", "py.typed"


@record
class History:
    """What a package was built from: the digest of each input, by its key; and each declaration's ranking."""

    inputs: Mapping[str, str]
    tuning: Mapping[str, Any]
    # What each voter did, by the name of the classifier that it votes for.
    voters: Mapping[str, Any] = dataclasses.field(default_factory=dict)


@record
class Contents:
    folder: Path
    # The whole of its spec.
    place: Span
    module: str
    history: History
    # By their paths in the package: bytes, a file to copy, or None for a folder.
    files: Mapping[str, bytes | Path | None]


def belongs_to_another(folder: Path, spec: Path) -> Path | None:
    """The spec that built this package, if that is not `spec` and still generates it."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        owner = paths.absolute(folder / json.loads((folder / MANIFEST).read_bytes())["spec"])
        if not owner.samefile(spec) and package_of(owner) == folder.name:
            return owner
    return None


def history_of(folder: Path) -> History | None:
    """None unless a whole package is there."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (folder / _MODULE).is_file():
            return History(dict(manifest["inputs"]), dict(manifest["tuning"]), dict(manifest.get("voters", {})))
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


def publish(packages: Sequence[Contents]) -> None:
    for each in packages:
        check_ours(each.folder, each.place)
    with contextlib.ExitStack() as staging:
        switches = []
        for each in packages:
            with _reported(each):
                _write_files(each)
                for name, content in {_MODULE: each.module.encode(), MANIFEST: _manifest(each, each.history)}.items():
                    switches.append((each, staging.enter_context(_staged(each.folder / name, content))))
        for each, switch in switches:
            with _reported(each):
                switch()
    for each in packages:
        # If this fails, the next build tries again.
        with contextlib.suppress(OSError):
            _tidy(each)


def files_of(folder: Path) -> list[Path]:
    return [folder / name for name in (_MODULE, MANIFEST, *_listed(folder))]


@contextlib.contextmanager
def _reported(contents: Contents) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise Failure(Problem.UNWRITABLE_OUTPUT.at(contents.place, path=contents.folder, reason=reason)) from None


def _write_files(contents: Contents) -> None:
    folder, files = contents.folder, {**contents.files, _MARKER: b""}
    folder.mkdir(parents=True, exist_ok=True)
    if not files.keys() <= set(_listed(folder)):
        # Listed first, so that the next build can tidy up if this one is killed.
        _write(folder / MANIFEST, _manifest(contents, history_of(folder) or History({}, {})))
    for name, content in files.items():
        (folder / name if content is None else (folder / name).parent).mkdir(parents=True, exist_ok=True)
        if content is not None:
            _write(folder / name, content if isinstance(content, bytes) else content.read_bytes())


def _tidy(contents: Contents) -> None:
    """Remove the files of earlier builds, but for the resources that a running application holds."""
    folder = contents.folder
    old = {*_listed(folder), *_partials(folder)} - {*contents.files, _MARKER}
    homes = {"/".join(name.split("/")[:2]) for name in old if name.startswith(f"{RESOURCES}/")}
    held = tuple(f"{home}/" for home in homes if is_held(folder / home))
    kept = {name for name in old if name.startswith(held)}
    _remove(folder, old - kept)
    _write(folder / MANIFEST, _manifest(contents, contents.history, kept))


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


def _manifest(contents: Contents, history: History, older: Iterable[str] | None = None) -> bytes:
    """`older` are the files of earlier builds that are still there: by default, all that are listed."""
    files = {*contents.files, _MARKER, *(_listed(contents.folder) if older is None else older)}
    spec = contents.place.source.path
    way = paths.relative(paths.spec_folder(spec) / spec.name, paths.real(contents.folder))
    return json.dumps({"spec": way, "files": sorted(files), **vars(history)}, indent=2, sort_keys=True).encode() + b"\n"


def _write(path: Path, content: bytes) -> None:
    with _staged(path, content) as switch:
        switch()


def _staged(path: Path, content: bytes) -> contextlib.AbstractContextManager[Callable[[], None]]:
    modified = None
    if path.exists():
        if path.read_bytes() == content:
            return contextlib.nullcontext(lambda: None)
        if path.suffix == ".py":
            # Python trusts a .pyc whose source has the same size, and the same time to the second.
            modified = max(time.time(), int(path.stat().st_mtime) + 1)
    return staged(path, content, modified=modified)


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
