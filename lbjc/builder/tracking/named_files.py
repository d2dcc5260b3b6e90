"""The files that a step may read where no audit event shows it: every one that its strings and paths name.

Compiled code has to be told which file to open. So this needs no list of the libraries that open files for themselves.
"""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePath

from lbjc.builder.tracking.inputs import FILE, FOLDER, NAMED, VARIABLE, WRITTEN, Inputs, is_generated, kind_of
from lbjc.builder.tracking.recording import is_input

# A file's name inside other text, such as a query or a row of data.
_FILE_NAME = re.compile(r"(?<![\w.*~/\\-])[\w.*~/\\-]*\.[A-Za-z]\w*")
# A whole field of a table or of JSON that is a file's name, which may have spaces.
_FIELD = re.compile(r"(?<![^\n\t,;\"'])[^\n\t,;\"']{1,255}\.[A-Za-z]\w*(?=[\r\n\t,;\"']|$)")
_ENDING = re.compile(r"\.[A-Za-z]\w*\Z")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(\(\w+\))?\d*[sd]")
_LONGEST_PATH = 1024
# A file that names no other in this many bytes is not a list of files.
_SAMPLE_SIZE = 1 << 14


class NamedFiles:
    def __init__(self, inputs: Inputs, texts: Collection[str], bases: Iterable[Path], read: Iterable[str]) -> None:
        """Paths may start at the spec's folder or at `bases`. `read` are the keys of what its import reads."""
        self._inputs, self._texts, self._read = inputs, texts, list(read)
        self._bases = list(dict.fromkeys([inputs.folder, *bases]))
        self._listing = functools.cache(_listing)

    def in_code(self) -> list[str]:
        """The keys of the files and whole folders that exist now, and that the code or its import names."""
        self._listing.cache_clear()
        texts = {each for each in self._texts if len(each) < _LONGEST_PATH and "\n" not in each}
        names = {name for each in self._texts if "." in each for name in _FILE_NAME.findall(each)}
        # The rest of a path may be computed, as in `"vectors/part" + n` or f"{language}.bin".
        starts = {_PLACEHOLDER.split(each)[0].rpartition("/")[0] for each in texts if "/" in each}
        unfinished = {each for each in starts if each} - {
            each.rpartition("/")[0] for each in texts if self._is_file(each)
        }
        patterns = {_PLACEHOLDER.sub("*", each) for each in texts | names if _ENDING.search(each)}
        found = {path for base in self._bases for path in self._existing(base, texts | names | unfinished)}
        found |= {path for base in self._bases for each in patterns for path in self._matching(base, each)}
        found |= self._named_by(self._read)
        return [key for path in sorted(found) for key in self._keys(path)]

    def as_it_ran(self, seen: Iterable[str]) -> list[str]:
        """The keys of the files that were named by a path that it made, a variable, or a file that it read."""
        return [key for path in sorted(self._named_by(seen)) for key in self._keys(path)]

    def _named_by(self, keys: Iterable[str]) -> set[Path]:
        found: set[Path] = set()
        for key in keys:
            kind, _, name = key.partition(":")
            if kind == NAMED:
                found.add(self._inputs.path(key))
            elif kind == VARIABLE and name in self._texts:
                found.update(self._existing(self._inputs.folder, [os.environ.get(name, "")]))
            elif kind == FILE:
                found.update(self._listed_in(self._inputs.path(key)))
        return found

    def _is_file(self, text: str) -> bool:
        return any(each.is_file() for base in self._bases for each in self._existing(base, [text]))

    def _existing(self, base: Path, texts: Iterable[str]) -> Iterator[Path]:
        listing = self._listing(base)
        for text in texts:
            first = text.replace("\\", "/").partition("/")[0].casefold()
            # Most strings are ruled out without asking the file system.
            if text and (first in listing or first in ("", ".", "..", "~") or first.endswith(":")):
                with contextlib.suppress(OSError, ValueError):
                    if (path := base / os.path.expanduser(text)).exists():  # noqa: PTH111 (never raises)
                        yield path

    def _matching(self, base: Path, pattern: str) -> Iterator[Path]:
        """The files that match a pattern. One with no stem, such as ".bin", matches as the end of a name."""
        folder, _, name = pattern.rpartition("/")
        for home in self._existing(base, [folder]) if folder else [base]:
            if name.casefold() not in (listing := self._listing(home)):
                wanted = name if name[:1].isalnum() else f"*{name}"
                yield from (home / listing[each] for each in fnmatch.filter(listing, wanted.casefold()))

    def _listed_in(self, file: Path) -> set[Path]:
        def named(content: bytes) -> set[Path]:
            text = content.decode(errors="replace")
            names = {*_FILE_NAME.findall(text), *_FIELD.findall(text)}
            paths = (path for base in {self._inputs.folder, file.parent} for path in self._existing(base, names))
            return {path for path in paths if path.is_file()}

        with contextlib.suppress(OSError):
            if file.is_file():
                with file.open("rb") as opened:
                    if named(sample := opened.read(_SAMPLE_SIZE)):
                        return named(sample + opened.read())
        return set()

    def _keys(self, path: Path) -> Iterator[str]:
        if not is_input(str(path)) or is_generated(path):
            return
        # Source files are tracked elsewhere: without their comments, and only if they are imported.
        if os.path.isfile(path) and path.suffix not in (".py", ".lbj"):  # noqa: PTH113 (never raises)
            yield self._inputs.key(FILE, path)
        elif os.path.isdir(path) and self._holds_data(path):  # noqa: PTH112 (never raises)
            yield self._inputs.key(FOLDER, path)
            for child in (path / name for name in sorted(self._listing(path).values()) if not name.startswith(".")):
                # A link to a folder could lead in a circle.
                yield from () if child.is_symlink() and child.is_dir() else self._keys(child)

    def _holds_data(self, folder: Path) -> bool:
        """Strings such as ".", "~" and "/tmp" name folders too, but not to read all that they hold."""
        real = folder.resolve()
        if any(each.resolve().is_relative_to(real) for each in (*self._bases, Path("~").expanduser())):
            return False
        return len(PurePath(os.path.normpath(folder)).parts) > 2 and "pyvenv.cfg" not in self._listing(folder)


def _listing(folder: Path) -> dict[str, str]:
    """The names in a folder, keyed by their lower case, since some file systems ignore case."""
    try:
        return {each.name.casefold(): each.name for each in folder.iterdir()}
    except OSError:
        return {}


def as_observed(inputs: Inputs, keys: Iterable[str]) -> dict[str, str]:
    """The digest of each key.

    A file that the build wrote, such as a log, is only noted, or its step would always run.
    """
    keys = (written_key(key) if key in inputs.written else key for key in keys)
    return {key: inputs.digest(key) for key in keys}


def written_key(key: str) -> str:
    return f"{WRITTEN}:{key.partition(':')[2]}"


def without_names(keys: Iterable[str]) -> list[str]:
    """Drop the keys of paths that the code only constructed. `NamedFiles` decides which of those count."""
    return [key for key in keys if kind_of(key) != NAMED]
