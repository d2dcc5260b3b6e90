"""The files that `resource` copies into a package."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from lbj._tools import RESOURCES, record
from lbjc.analysis.program import Program
from lbjc.builder.tracking.inputs import FILE, Inputs, children, digest, is_generated
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.paths import absolute


@record
class Resources:
    # For each resource, where it is now and where it goes in the package.
    originals: dict[str, str]
    copies: dict[str, str]
    files: dict[str, Path | None]


def gather(program: Program, inputs: Inputs) -> Resources:
    resources = Resources({}, {}, {})
    for resource in program.resources:
        try:
            inputs.tree(program.folder / resource.path)
            path = absolute(program.folder / resource.path)
            entries = dict(_entries(path, path.name))
            listing = [(name, entry and _content(entry, inputs)) for name, entry in entries.items()]
        except (OSError, ValueError) as error:
            raise Failure(Problem.MISSING_RESOURCE.at(resource.name.span, reason=error)) from None
        home = f"{RESOURCES}/{digest(repr(listing).encode())}"
        resources.originals[resource.name.text] = str(path)
        resources.copies[resource.name.text] = f"{home}/{path.name}"
        resources.files.update({f"{home}/{name}": entry for name, entry in entries.items()})
    return resources


def _entries(path: Path, name: str) -> Iterator[tuple[str, Path | None]]:
    if not path.is_dir():
        yield name, path
    elif not is_generated(path):
        yield name, None
        for child in children(path):
            yield from _entries(child, f"{name}/{child.name}")


def _content(path: Path, inputs: Inputs) -> str:
    # To `inputs` an unreadable file is just missing. Opening it raises the cause.
    path.open("rb").close()
    return inputs.digest(inputs.key(FILE, path))
