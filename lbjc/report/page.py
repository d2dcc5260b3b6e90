"""Writing the report: one HTML file that needs nothing else."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from lbj._tools import write_atomically
from lbjc.builder.events import Observer
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.built import Built
from lbjc.report.drawing import GENERATOR, drawn
from lbjc.report.gathering import gather

_SIGNATURE = f'<meta name="generator" content="{GENERATOR}">'.encode()
_BYTES_SEARCHED = 512


def write_report(built: Built, path: Path, observer: Observer, *, with_curves: bool) -> None:
    with _failures_reported(built, path):
        # The user's code may change the working folder. A link to an earlier report stays a link.
        target = Path(os.path.realpath(path))
        # Said now, since gathering may take minutes.
        target.parent.stat()
        _check_ours(built, path, target)
    page = drawn(gather(built, observer, with_curves=with_curves))
    with _failures_reported(built, path):
        _check_ours(built, path, target)
        write_atomically(target, page.encode("utf-8", "backslashreplace"))


def _check_ours(built: Built, path: Path, target: Path) -> None:
    if target.is_file():
        with target.open("rb") as file:
            if _SIGNATURE in file.read(_BYTES_SEARCHED):
                return
    if os.path.lexists(target):
        hint = "move it, or name another file with --to"
        raise Failure(Problem.FOREIGN_OUTPUT.at(built.source.whole_file, path=path, hint=hint))


@contextlib.contextmanager
def _failures_reported(built: Built, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason, hint = error.strerror or error, "mend that, or name another file with --to"
        raise Failure(
            Problem.UNWRITABLE_OUTPUT.at(built.source.whole_file, path=path, reason=reason, hint=hint)
        ) from None
