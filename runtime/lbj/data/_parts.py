"""Data in parts, which a build can extract apart."""

from __future__ import annotations

import functools
import glob
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

from lbj._errors import DataError, brief
from lbj.data._frames import as_objects
from lbj.data._skipped import with_skipped

Item = TypeVar("Item")


class Parts(Generic[Item]):
    """As an iterable, it has the objects of all its parts, in order. It can be read any number of times."""

    def __init__(self, names: Callable[[], list[str]], read: Callable[[str], Any], *, are_files: bool) -> None:
        """If they `are_files`, a part's name is its path."""
        self.names, self._read, self.are_files = names, read, are_files

    def part(self, name: str) -> Iterable[Item]:
        given = with_skipped(lambda: as_objects(self._read(name)))
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise DataError(f"The reader gave {brief(given)} for {name}, but it must give an iterable of objects.")
        return given

    def __iter__(self) -> Iterator[Item]:
        return itertools.chain.from_iterable(map(self.part, self.names()))

    def through(self, change: Callable[[Iterable[Item]], Iterable[Any]]) -> Parts[Any]:
        return Parts(self.names, lambda name: change(self.part(name)), are_files=self.are_files)


def parts(
    reader: Callable[..., Iterable[Item]], pattern: str | os.PathLike[str], /, *more: Any, **options: Any
) -> Parts[Item]:
    """The objects that `reader` gives for each file that matches, in sorted order. `**` matches any folders.

    The reader is given each file's `Path`, and then the other arguments.
    """
    if not callable(reader) or not isinstance(pattern, str | os.PathLike):
        raise DataError(
            f'parts takes a reader and a pattern, as in parts(read_csv, "data/*.csv"), '
            f"not {brief(reader)} and {brief(pattern)}."
        )
    folder, text = Path.cwd(), os.fspath(pattern)
    # The brackets in a folder's own name are no pattern.
    text = os.fspath(Path(text).relative_to(folder)) if Path(text).is_relative_to(folder) else text

    def names() -> list[str]:
        found = [text] if (folder / text).is_file() else glob.glob(text, root_dir=folder, recursive=True)  # noqa: PTH207
        if not (files := sorted(Path(each).as_posix() for each in {*found} if not (folder / each).is_dir())):
            advice = f' For the files in a folder, write "{text}/*".' if (folder / text).is_dir() else ""
            raise DataError(f"No file matches {text!r}, in {folder}.{advice}")
        return files

    return Parts(
        names,
        lambda name: reader(Path(name) if Path.cwd() == folder else folder / name, *more, **options),
        are_files=True,
    )


def as_parts(given: Any) -> Any:
    """A Dask bag or data frame as its partitions. Anything else is left as it is."""
    if not hasattr(type(given), "__dask_graph__") or not hasattr(type(given), "map_partitions"):
        return given
    delayed = functools.cache(given.to_delayed)
    return Parts(
        lambda: [f"partition {number}" for number in range(len(delayed()))],
        # Here, in this thread, where the build can see what it reads.
        lambda name: delayed()[int(name.split()[1])].compute(scheduler="synchronous"),
        are_files=False,
    )
