"""Paths that keep their meaning. After a symbolic link, `..` cannot be collapsed as text."""

import os
from pathlib import Path


def spec_folder(spec: Path) -> Path:
    """With no links in it, which is how `os.getcwd` gives it while the spec's code runs."""
    return real(spec.parent)


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def absolute(path: str | Path) -> Path:
    """With no `..`. The links after the last one stay, since they may be made to point elsewhere."""
    parts = Path(path).absolute().parts
    after = len(parts) - parts[::-1].index("..") if ".." in parts else 1
    return real(Path(*parts[:after])).joinpath(*parts[after:])


def relative(path: Path, start: Path) -> str:
    """The way from one real folder to a path. On Windows there is none between two drives."""
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()
