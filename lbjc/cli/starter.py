"""`lbjc init`: a small working project."""

import os
from importlib import resources
from pathlib import Path

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Source

# Each template is a folder of a project's files, with a spec of its own name. They share the .gitignore.
_DATA = {
    "tickets": ("data/train.csv", "data/test.csv"),
    "tagger": ("data/train.jsonl", "data/test.jsonl"),
    "linker": ("ours.csv", "theirs.csv", "checked.csv"),
}


def write_project(folder: Path, name: str) -> None:
    """Nothing is overwritten. A folder that has its own README or .gitignore keeps it."""
    place = Source(folder, "").whole_file
    files = {each: f"{name}/{each}" for each in (f"{name}.lbj", "app.py", "README.md")}
    files |= {each: f"{name}/{Path(each).name}" for each in _DATA[name]} | {".gitignore": "gitignore.txt"}
    missing = {file: template for file, template in files.items() if not os.path.lexists(folder / file)}
    hint = "give a new or an empty folder that you may write to"
    if taken := sorted(files.keys() - missing.keys() - {"README.md", ".gitignore"}):
        raise Failure(
            Problem.UNWRITABLE_OUTPUT.at(place, path=folder / taken[0], reason="it exists already", hint=hint)
        )
    try:
        for parent in {(folder / file).parent for file in files}:
            parent.mkdir(parents=True, exist_ok=True)
        for file, template in missing.items():
            (folder / file).write_bytes((resources.files("lbjc_templates") / "starter" / template).read_bytes())
    except OSError as error:
        raise Failure(Problem.UNWRITABLE_OUTPUT.at(place, path=folder, reason=error.strerror, hint=hint)) from None
