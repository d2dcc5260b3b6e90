"""Removing what lbjc wrote for a spec, and nothing else."""

import contextlib
from pathlib import Path

from lbjc.analysis.loader import read_source
from lbjc.builder import output
from lbjc.builder.build import remove_scratch, taking_turns
from lbjc.builder.events import Observer
from lbjc.builder.tracking import vector_database
from lbjc.builder.tracking.cache import Cache
from lbjc.builder.tracking.inputs import CACHE
from lbjc.paths import spec_folder
from lbjc.syntax.packages import package_of


def clean(spec: Path, home: Path | None, observer: Observer) -> list[Path]:
    """Returns the folders that it emptied of lbjc's files. The spec need not compile."""
    read_source(spec)
    folder, package = spec_folder(spec), package_of(spec)
    cache, cleaned = Cache(folder, package), []
    with taking_turns(folder, observer):
        if not output.belongs_to_another((home or folder) / package, spec) and output.remove(
            (home or folder) / package
        ):
            cleaned.append((home or folder) / package)
        remove_scratch(folder)
        if cache.folder.exists():
            vector_database.remove(cache.folder)
            cache.remove_all_but(())
            cleaned.append(cache.folder)
    with contextlib.suppress(OSError):
        if {path.name for path in (folder / CACHE).iterdir()} <= {"lock"}:
            (folder / CACHE / "lock").unlink(missing_ok=True)
            (folder / CACHE).rmdir()
    return cleaned
