"""A build, from top to bottom."""

from __future__ import annotations

import ast
import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath

import filelock

from lbj._models.file import SUFFIX
from lbjc.analysis.loader import load
from lbjc.analysis.program import Learned, Program
from lbjc.builder import output, resources, shortcut
from lbjc.builder.events import Observer, Outcome, Request
from lbjc.builder.fingerprints import Fingerprints
from lbjc.builder.inputs import CACHE, FILE, SOURCES, Inputs, digest
from lbjc.builder.schedule import Schedule
from lbjc.builder.session import Session
from lbjc.builder.workspace import Workspace
from lbjc.codegen.module import generate
from lbjc.codegen.views import Bindings
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Failure


def build(request: Request, observer: Observer, outcome: Outcome) -> Program:
    """Bring a spec, and those that it imports, up to date. No package is written unless every step succeeds.

    `outcome` is filled in as it goes, so even a failed build says what it read.
    """
    inputs = Inputs(Path(os.path.abspath(request.spec.parent)))
    outcome.inputs, outcome.rewritable = inputs.seen, inputs.rewritable
    inputs.digest(inputs.key(SOURCES, inputs.folder))
    with (
        contextlib.nullcontext()
        if request.dry_run or not request.spec.is_file()
        else taking_turns(inputs.folder, observer)
    ):
        main, outcome.warnings = load(request.spec, lambda path: inputs.digest(inputs.key(FILE, path)))
        for warning in outcome.warnings:
            observer.warn(warning)
        programs = main.with_imports()
        _check_defines(request.defines, programs)
        home = main.folder if request.output is None else Path(os.path.abspath(request.output))
        for program in programs:
            output.check_ours(home / program.package, program.source.whole_file)

        workspace = Workspace(inputs)
        overrides = {name: (text, os.path.abspath(text)) for name, text in request.defines.items()}
        with workspace.entered():
            fingerprints = Fingerprints(programs, inputs, request.defines, workspace.value)
            sessions = [Session(program, request, workspace, fingerprints, observer, outcome) for program in programs]
            contents = [_contents(session, home / session.program.package, overrides) for session in sessions]
        if not request.dry_run:
            for session, each in zip(sessions, contents, strict=True):
                _publish(session, home / session.program.package, each)
            if request.train and all(map(_is_decided_by_files, programs)):
                shortcut.remember(request, outcome)
    return main


@contextlib.contextmanager
def taking_turns(spec_folder: Path, observer: Observer) -> Iterator[None]:
    lock = filelock.FileLock(spec_folder / CACHE / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        observer.waiting()
        lock.acquire()
    except OSError:
        pass  # The cache cannot be written, which the first step to finish will say.
    try:
        yield
    finally:
        lock.release()


def _check_defines(defines: Mapping[str, str], programs: Sequence[Program]) -> None:
    params = sorted({param.name.text for program in programs for param in program.params})
    place, listed = programs[-1].source.whole_file, ", ".join(params) or "none"
    unknown = [name for name in defines if name not in params]
    if unknown:
        raise Failure(
            *(
                Problem.UNKNOWN_PARAM.at(place, name=name, params=listed, hint=suggestion(name, params))
                for name in unknown
            )
        )


def _contents(session: Session, folder: Path, overrides: Mapping[str, tuple[str, str]]) -> output.Contents:
    program, workspace = session.program, session.workspace
    gathered = resources.gather(program, workspace.inputs)
    spec_folder = Path(os.path.relpath(program.folder, folder)).as_posix()
    reads = workspace.add(program, generate(program, Bindings(spec_folder, overrides, gathered.originals)), folder)
    session.fingerprints.note_import(reads, workspace.spec_line)
    names = [param.name.text for param in program.params if param.name.text in overrides]
    settled = {name: (overrides[name][isinstance(session.value(name), PurePath)],) for name in names}
    Schedule(session).run()
    models = workspace.models[program]
    files = {name: f"models/{name}-{digest(content)}{SUFFIX}" for name, content in models.items()}
    module = generate(program, Bindings(spec_folder, settled, gathered.copies, files))
    return output.Contents(module.text, {**gathered.files, **{files[name]: models[name] for name in models}})


def _publish(session: Session, folder: Path, contents: output.Contents) -> None:
    written = Inputs(session.workspace.inputs.folder)
    for path in output.publish(folder, contents, session.program.source.whole_file):
        written.digest(written.key(FILE, path))
    session.outcome.written |= written.seen
    session.outcome.packages.append(str(folder))
    session.cache.remove_all_but(session.steps)


def _is_decided_by_files(program: Program) -> bool:
    """Whether the same files must give the same params and `depends`, so that no code need run to know."""
    definitions = (classifier.definition for classifier in program.classifiers.values())
    if any(isinstance(each, Learned) and each.clauses.depends for each in definitions):
        return False
    constants = {param.name.text for param in program.params} | {"Path", "true", "false", "range"}
    return all(
        param.default.reads.keys() <= constants
        and not any(isinstance(node, ast.Attribute) for node in param.default.walk())
        for param in program.params
    )
