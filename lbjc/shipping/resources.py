"""Which files of a resource go into a wheel."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from lbj._tools import RESOURCES, Package, record
from lbjc.analysis.loader import read_source
from lbjc.builder import output
from lbjc.builder.tracking.inputs import MANIFEST, digest
from lbjc.syntax import nodes
from lbjc.syntax.parser import parse

# pip makes no folder that holds no file.
PLACEHOLDER = ".keep"


class Changed(Exception):
    """Raised with the path of a resource's file that has changed since the build copied it."""


@record
class Resource:
    # Where it is in the package, and its files by their paths there.
    path: str
    files: dict[str, bytes]
    # The resource's path as the spec spells it. The paths in the three lists start with it.
    spelled: str
    hidden: list[str]
    links: list[str]
    empty_folders: list[str]
    # The paths given to `--keep` that are in this resource.
    asked: set[str]


def originals_of(package: Package) -> dict[str, tuple[str, Path]]:
    """Each resource's path, as the spec spells it and on this machine. Nothing if the spec is not here."""
    way = json.loads((package.folder / MANIFEST).read_bytes()).get("spec")
    if way is None or not (spec := package.folder / way).is_file():
        return {}
    items = (each for each in parse(read_source(spec))[0].items if isinstance(each, nodes.Resource))
    return {each.name.text: (each.path, spec.parent / each.path) for each in items}


def shipped(package: Package, copy: str, original: tuple[str, Path] | None, keep: Collection[str]) -> Resource:
    """The files of a resource that go into the wheel.

    `copy` is its path in the package. The build followed links as it copied, so only the `original` shows which files
    came through one.
    """
    root = PurePosixPath(copy)
    spelled = PurePosixPath(original[0] if original else root.name)
    listed = (PurePosixPath(each.relative_to(package.folder).as_posix()) for each in output.files_of(package.folder))
    contents: dict[PurePosixPath, bytes | None] = {}
    hidden: set[PurePosixPath] = set()
    links: set[PurePosixPath] = set()
    asked: set[str] = set()
    for inner in sorted(each.relative_to(root) for each in listed if each.is_relative_to(root)):
        asked |= {each for each in keep if inner.parts and spelled / inner == PurePosixPath(each)}
        is_asked = any((spelled / inner).is_relative_to(each) for each in asked)
        if not is_asked and (_is_hidden(inner) or (original and _leads_out(original[1], inner))):
            if not any(parent in hidden or parent in links for parent in inner.parents):
                (hidden if _is_hidden(inner) else links).add(inner)
            continue
        path = package.folder / root / inner
        contents[inner] = content = None if path.is_dir() else path.read_bytes()
        # A copy that differs from the original might have come through a link that is now gone.
        if original and content is not None and content != (original[1] / inner).read_bytes():
            raise Changed(str(spelled / inner))
    filled = {parent for each in contents for parent in each.parents}
    empty = [each for each, content in contents.items() if content is None and each not in filled]
    files = {each: content for each, content in contents.items() if content is not None}
    files |= {each / PLACEHOLDER: b"" for each in empty}
    # Name the folder afresh, since the build's name for it is a digest that covers the hidden files too.
    home = PurePosixPath(RESOURCES, digest(repr([(str(each), digest(files[each])) for each in files])), root.name)

    def shown(paths: Iterable[PurePosixPath]) -> list[str]:
        return [str(spelled / each) for each in sorted(paths)]

    named = {str(home / each): content for each, content in files.items()}
    return Resource(str(home), named, str(spelled), shown(hidden), shown(links), shown(empty), asked)


def _is_hidden(inner: PurePosixPath | Path) -> bool:
    return any(part.startswith(".") for part in inner.parts)


def _leads_out(original: Path, inner: PurePosixPath) -> bool:
    """Whether it is reached by a link that leaves the resource, or that ends at a hidden file. It must still exist."""
    root, target = (Path(os.path.realpath(each, strict=True)) for each in (original, original / inner))
    return not target.is_relative_to(root) or _is_hidden(target.relative_to(root))
