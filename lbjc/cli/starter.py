"""`lbjc init`: a small working project."""

import os
from importlib import resources
from pathlib import Path

from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Source

SPEC = "tickets.lbj"
# Each file's place in the project, with its name among the templates.
_FILES = {
    SPEC: SPEC,
    "app.py": "app.py",
    "README.md": "README.md",
    "data/train.csv": "train.csv",
    "data/test.csv": "test.csv",
    ".gitignore": "gitignore.txt",
}


def write_project(folder: Path) -> None:
    """Nothing is overwritten. A folder that has its own README or .gitignore keeps it."""
    place = Source(folder, "").whole_file
    missing = {name: template for name, template in _FILES.items() if not os.path.lexists(folder / name)}
    hint = "give a new or an empty folder that you may write to"
    if taken := sorted(_FILES.keys() - missing.keys() - {"README.md", ".gitignore"}):
        raise Failure(
            Problem.UNWRITABLE_OUTPUT.at(place, path=folder / taken[0], reason="it exists already", hint=hint)
        )
    try:
        (folder / "data").mkdir(parents=True, exist_ok=True)
        for name, template in missing.items():
            (folder / name).write_bytes((resources.files("lbjc_templates") / "starter" / template).read_bytes())
    except OSError as error:
        raise Failure(Problem.UNWRITABLE_OUTPUT.at(place, path=folder, reason=error.strerror, hint=hint)) from None
