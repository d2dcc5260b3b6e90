"""Running a part of a step on a cluster's worker, which is sent the spec's code and reads the data itself.

A step changes its process's folder and modules, which a worker's threads share. So each part gets its own process.
"""

from __future__ import annotations

import dataclasses
import functools
import os
import pickle
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePath

from lbj import LbjError
from lbj._tools import Content, Progress, in_folder, record
from lbjc.builder.delegation import DelegatedStep, Done
from lbjc.builder.steps.session import PlannedStep
from lbjc.builder.tracking.inputs import FILE, SOURCES, Inputs, is_generated, kind_of
from lbjc.children import Child
from lbjc.diagnostics.diagnostic import Failure


def packed_for_cluster(step: DelegatedStep, plan: PlannedStep) -> tuple[_RemotePart, bytes]:
    """The task for a cluster, and its content: the specs, modules and resources that are in the spec's folder."""
    inputs, programs = plan.session.workspace.inputs, plan.session.workspace.models
    keys = [key for key in inputs.seen if kind_of(key) == FILE and key.endswith((".py", ".lbj"))]
    keys += (
        key for program in programs for each in program.resources for key in inputs.tree(program.folder / each.path)
    )
    names = {key.partition(":")[2] for key in keys if kind_of(key) == FILE}
    inside = (name for name in sorted(names) if not (PurePath(name).is_absolute() or ".." in PurePath(name).parts))
    return _RemotePart(step, inputs.folder), _code(inputs, tuple(inside))


@functools.lru_cache(maxsize=1)
def _code(inputs: Inputs, names: tuple[str, ...]) -> bytes:
    """The pickled files. They are cached so that every part gets the same object, which is sent only once."""
    return pickle.dumps({name: path.read_bytes() for name in names if (path := inputs.folder / name).is_file()})


@record
class _RemotePart:
    step: DelegatedStep
    # The spec's folder on the build's machine.
    folder: Path

    def __call__(self, content: Content, progress: Progress) -> Done:
        with tempfile.TemporaryDirectory() as home:
            (child := Child(f"{__name__}:{_run.__name__}", Path(home))).call(self, pickle.loads(content), Path(home))
            done: Done | str | None = child.result()
        if not isinstance(done, Done):
            raise LbjError(done or f"its process ended with the status {child.process.returncode}")
        return done


def _run(remote: _RemotePart, code: Mapping[str, bytes], home: Path) -> Done | str:
    """Run the part, in the child process. A failure is returned as its message."""
    step, folder = remote.step, remote.folder
    if not all((folder / name).is_file() and (folder / name).read_bytes() == own for name, own in code.items()):
        folder = _mirror(folder, code, home / "spec")
    shell = step.shell_folder if step.shell_folder.is_dir() else folder
    request = dataclasses.replace(step.request, spec=folder / step.request.spec.name, output=home / "packages")
    try:
        with in_folder(home / "scratch"):
            done = dataclasses.replace(step, request=request, shell_folder=shell)(b"", lambda *_: None)
    except Failure as failure:
        return failure.diagnostics[0].message
    run = done.run._replace(result=done.run.result._replace(output=bytes(done.run.result.output)))
    # The list of modules beside the spec may differ on this machine. Leave it out, since the modules that were imported
    # are compared one by one.
    return done._replace(run=run, seen={key: each for key, each in done.seen.items() if kind_of(key) != SOURCES})


def _mirror(real: Path, code: Mapping[str, bytes], mirror: Path) -> Path:
    """A folder with this code, and with links to whatever else this machine has in the real one."""
    for name, content in code.items():
        (mirror / name).parent.mkdir(parents=True, exist_ok=True)
        (mirror / name).write_bytes(content)
    for folder in [mirror, *(each for each in mirror.rglob("*") if each.is_dir())]:
        original = real / folder.relative_to(mirror)
        for entry in original.iterdir() if original.is_dir() else ():
            if not (is_generated(entry) or os.path.lexists(folder / entry.name)):
                (folder / entry.name).symlink_to(entry)
    return mirror
