"""What a build reads from disk, named by keys and known by content. Times and sizes are never trusted.

A key is a kind and a path, as in `file:data/train.csv`. Paths reached from the spec's folder are relative,
so a project can move.
"""

from __future__ import annotations

import ast
import hashlib
import mmap
import os
from pathlib import Path

CACHE = ".lbjc"
# In the cache: large arrays that last only as long as a build.
SCRATCH_FOLDER = "scratch"
MANIFEST = "lbjc.json"
MISSING = "missing"

FILE, FOLDER = "file", "folder"
# A Python file, without its comments and layout.
MODULE = "module"
# The names of the specs and modules in a folder, which decide what an import finds.
SOURCES = "sources"
# Whether a path is a file, a folder or nothing.
ENTRY = "entry"
# A file's size and time, for code that asks for them.
STATUS = "status"
# The kinds that are not on disk: an environment variable; a file that an import wrote and then read, named by its
# content; and a way of reading that cannot be followed, such as a child process.
VARIABLE, SCRATCH, UNSEEN = "variable", "scratch", "unseen"
# A file that a step names, but that the build was seen to write, so that its content does not count.
WRITTEN = "written"
# A path that the user's code turned into a string, as it does to give it to compiled code.
NAMED = "named"

_DIGEST_LENGTH = 16


def digest(content: bytes | mmap.mmap | str) -> str:
    encoded = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    return hashlib.sha256(encoded).hexdigest()[:_DIGEST_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]


def kind_of(key: str) -> str:
    return key.partition(":")[0]


def is_on_disk(key: str) -> bool:
    return kind_of(key) not in (VARIABLE, SCRATCH, UNSEEN, WRITTEN, NAMED)


def is_generated(path: Path) -> bool:
    """Whether this is a folder that lbjc or Python made."""
    return path.name in (CACHE, "__pycache__") or os.path.isfile(path / MANIFEST)  # noqa: PTH113 (never raises)


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # The first digest of each key that was asked for. A module is listed as a file, so its comments count here.
        self.seen: dict[str, str] = {}
        # The keys of the inputs that the build itself may have changed since, such as a database.
        self.rewritable: list[str] = []
        # The keys of the files that it was seen to open for writing.
        self.written: set[str] = set()
        # The modules that this build writes. A library that inspects the stack opens the last build's.
        self.generated: set[str] = set()
        self._digests: dict[str, str] = {}

    def key(self, kind: str, path: str | Path) -> str:
        """The key of a path. Each `..` is kept, since its meaning depends on the links before it."""
        whole = Path(path).absolute()
        return f"{kind}:{(whole.relative_to(self.folder) if whole.is_relative_to(self.folder) else whole).as_posix()}"

    def path(self, key: str) -> Path:
        return self.folder / key.partition(":")[2]

    def digest(self, key: str) -> str:
        """The content when this build first looked."""
        if key not in self._digests:
            kind, _, name = key.partition(":")
            if kind == MODULE:
                self.digest(f"{FILE}:{name}")
            if is_on_disk(key):
                self._digests[key] = probe(kind, self.path(key))
            else:
                self._digests[key] = digest(repr(os.environ.get(name)) if kind == VARIABLE else name)
            if kind not in (MODULE, NAMED):
                self.seen[key] = self._digests[key]
        return self._digests[key]

    def tree(self, path: Path) -> dict[str, str]:
        """A file, or a folder and all that it holds."""
        key = self.key(FOLDER if path.is_dir() else FILE, path)
        found = {key: self.digest(key)}
        for child in children(path) if path.is_dir() else ():
            found |= {} if is_generated(child) else self.tree(child)
        return found


def children(folder: Path) -> list[Path]:
    """What it holds, in order, without the links that lead back to it or to a folder above it."""
    above = {each.resolve() for each in (folder, *folder.parents)}
    return [
        each
        for each in sorted(folder.iterdir())
        if not (each.is_symlink() and each.is_dir() and each.resolve() in above)
    ]


def probe(kind: str, path: Path) -> str:
    """The content as it is now."""
    try:
        if kind == ENTRY:
            return MISSING if is_generated(path) or not path.exists() else FOLDER if path.is_dir() else FILE
        if kind == STATUS:
            return digest(repr(((status := path.stat()).st_size, status.st_mtime_ns)))
        if kind in (FOLDER, SOURCES):
            entries = (entry for entry in path.iterdir() if kind == FOLDER or _is_source(entry))
            return digest(repr(sorted(entry.name for entry in entries if not is_generated(entry))))
        if path.is_fifo():
            # Reading a pipe would use it up, and what it holds next time is unknown.
            return os.urandom(_DIGEST_LENGTH // 2).hex()
        if not path.is_file():
            return MISSING
        return digest(ast.dump(ast.parse(path.read_bytes()))) if kind == MODULE else file_digest(path)
    except (SyntaxError, RecursionError):
        return file_digest(path)
    except (OSError, ValueError):
        return MISSING


def _is_source(path: Path) -> bool:
    return not path.name.startswith(".") and (path.suffix in (".py", ".lbj") or (path / "__init__.py").exists())
