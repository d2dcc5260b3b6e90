"""A folder for each label, with a file for each document."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lbj._errors import DataError, brief
from lbj.data._text import PathLike, opened, unreadable

# What Windows and macOS leave in folders, besides names that start with a dot.
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx"})


@dataclass(eq=False, repr=False)
class Document:
    """A file's text. The `label` is its folder, or None if it has none."""

    text: str
    label: str | None = None
    path: Path | None = None

    def __repr__(self) -> str:
        return f"Document({brief(self.text)}, label={self.label!r})"


def read_folders(path: PathLike, *, encoding: str = "utf-8-sig", errors: str = "strict") -> Iterator[Document]:
    """A document for each file under `path`, in order of name. Hidden files and folders are left out.

    The label is the file's folder, relative to `path`: "spam", or "sport/golf" if folders nest.
    """
    root = Path(path)
    try:
        if root.is_file():
            raise DataError(f"{path} is a file, and read_folders takes a folder. If it is an archive, unpack it.")
        for label, file_path in _files(root, None, frozenset()):
            with opened(file_path, encoding, errors) as file:
                text = file.read()
            yield Document(text, label, file_path)
    except OSError as error:
        raise unreadable(error.filename or path, error) from None


def _files(folder: Path, label: str | None, above: frozenset[str]) -> Iterator[tuple[str | None, Path]]:
    real = os.path.realpath(folder)
    if real in above:
        raise DataError(f"{folder} is a link to a folder that contains it. Remove the link.")
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.startswith(".") or path.name.lower() in _LITTER:
            continue
        if path.is_dir():
            yield from _files(path, path.name if label is None else f"{label}/{path.name}", above | {real})
        # Opening a pipe would wait for ever. A broken link should fail, and does so when it is opened.
        elif path.is_file() or not path.exists():
            yield label, path
