"""Building from Python.

The build has a process of its own. It changes the working folder, and it must import the user's modules as they are on
disk, whatever the caller imported earlier.
"""

from __future__ import annotations

import ast
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

import lbj
from lbj._tools import brief
from lbjc.builder.tracking.modules import is_library
from lbjc.children import Child
from lbjc.diagnostics.render import render


def build_and_load(spec: str | os.PathLike[str], params: Mapping[str, object]) -> Any:
    defines = [f"-D{name}={_as_text(name, value)}" for name, value in params.items()]
    instance = built(Path(spec), defines, sys.stderr.write, shows_steps=False)
    for name, value in params.items():
        # A value is read as its default's type, and a default of None has none.
        if isinstance(taken := getattr(instance, name, value), str) and not isinstance(value, str | PurePath):
            raise lbj.LbjError(
                f"The param {name} took {value!r} as the text {taken!r}. Give it a default of that type."
            )
    return instance


def _as_text(name: str, value: object) -> str:
    if not isinstance(name, str) or not name.isidentifier():
        raise lbj.LbjError(f"{brief(name)} is not the name of a param.")
    # An enumeration's member stands for its value.
    value = value.value if isinstance(value, Enum) else value
    if isinstance(value, str | PurePath):
        return str(value)
    # NumPy's scalars, as a grid of values gives them.
    value = value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple | set | frozenset | dict):
        plain = set(value) if isinstance(value, frozenset) else value
        with contextlib.suppress(ValueError, SyntaxError):
            if ast.literal_eval(repr(plain)) == plain:
                # A set's order differs from one process to the next, and would look like an edit.
                return f"{{{', '.join(sorted(map(repr, plain)))}}}" if isinstance(plain, set) and plain else repr(plain)
    raise lbj.LbjError(
        f"The param {name} cannot be {brief(value)}, since the package keeps it as text. Give a number, a string, "
        "a path, or a list, set or dict of plain values. Write a table to a file, and give its path."
    )


def built(spec: Path, options: Sequence[str], show: Callable[[str], object], *, shows_steps: bool) -> Any:
    """A new instance. `show` is given each line of warnings and progress, and what the user's code prints."""
    options = options if shows_steps else [*options, "--json"]
    # The folders that the caller has added, as a notebook does to reach its project's modules.
    folders = (str(Path(each).absolute()) for each in sys.path)
    added = [each for each in folders if Path(each).is_dir() and not is_library(each)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(added), "PYTHONIOENCODING": "utf-8"}
    streams = (subprocess.PIPE, subprocess.STDOUT) if shows_steps else (subprocess.DEVNULL, subprocess.PIPE)
    with tempfile.TemporaryDirectory() as scratch:
        child = Child(
            "lbjc.cli.child_builds:for_python", Path(scratch), env=environment, stdout=streams[0], stderr=streams[1]
        )
        with child.process as process:
            try:
                child.call([*options, "--", str(spec)])
                for line in process.stdout or process.stderr or ():
                    show(line.decode(errors="replace"))
            except BaseException:
                process.terminate()
                raise
        if (result := child.result()) is None:
            raise lbj.LbjError(f"The build of {spec} ended with status {process.returncode}.")
    packages, errors = result
    if errors:
        raise lbj.LbjError("\n".join(map(render, errors)))
    return lbj.load(packages[-1])
