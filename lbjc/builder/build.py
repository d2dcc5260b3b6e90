"""A build, from top to bottom."""

from __future__ import annotations

import ast
import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePath

import filelock

from lbj import LbjError
from lbj._tools import SUFFIX, Part, in_folder, with_features
from lbjc.analysis.effects import EVERYTHING
from lbjc.analysis.program import Program
from lbjc.builder import notices, output
from lbjc.builder.delegation import delegate_to
from lbjc.builder.events import Observer, Outcome, Request
from lbjc.builder.project import Project
from lbjc.builder.steps.schedule import Schedule
from lbjc.builder.steps.session import Session, Workers
from lbjc.builder.tracking import shortcut
from lbjc.builder.tracking.cache import VECTORS, Cache
from lbjc.builder.tracking.feature_code import has_features
from lbjc.builder.tracking.inputs import CACHE, FILE, SCRATCH_FOLDER, SOURCES, Inputs, digest, is_on_disk, kind_of
from lbjc.builder.workers import cores
from lbjc.codegen.module import generate
from lbjc.codegen.views import Bindings
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Source

# The folder of a package that holds the encoders that it carries.
ENCODERS = "encoders"


def build(request: Request, observer: Observer, outcome: Outcome) -> Program:
    """Bring a spec, and those that it imports, up to date. No package is written unless every step succeeds.

    `outcome` is filled in as it goes, so even a failed build says what it read.
    """
    project = Project(request, observer, outcome)
    with contextlib.ExitStack() as held:
        # Workers start first, or they would inherit the lock.
        workers = held.enter_context(_workers(request, project.inputs.folder, observer))
        if not request.dry_run and request.spec.is_file():
            held.enter_context(taking_turns(project.inputs.folder, observer))
            held.enter_context(in_folder(_scratch_folder(project.inputs.folder)))
            # Registered after the lock, so that it runs before the lock is released to the next build.
            held.callback(remove_scratch, project.inputs.folder)
            remove_scratch(project.inputs.folder)
        project.load()
        if request.runs_steps:
            _expire_vectors(project, request)
        # Catch the warnings raised outside any step, such as by a file that is read as the spec is imported.
        spec = project.programs[-1].source.whole_file
        held.enter_context(notices.diverted(lambda message: notices.tell(message, spec, observer, outcome)))
        with project.sessions(workers) as sessions:
            built = [(session, _contents(project, session)) for session in sessions]
        if not request.dry_run:
            _publish(built)
            shortcut.remember(request, outcome, request.train and all(map(_is_decided_by_files, project.programs)))
    return project.programs[-1]


@contextlib.contextmanager
def _workers(request: Request, folder: Path, observer: Observer) -> Iterator[Workers]:
    is_needed = request.runs_steps and request.spec.is_file()
    with cores(request.jobs if is_needed else 1, folder, _scratch_folder(folder)) as local:
        delegate = None if local is None else delegate_to(local, request)
        if request.scheduler is None or not is_needed:
            yield Workers(local, delegate, delegate, threads=request.jobs)
            return
        from lbjc.builder.cluster import Cluster
        from lbjc.builder.remote_parts import packed_for_cluster

        try:
            cluster = Cluster(request.scheduler, lambda: observer.waiting("a worker to join the scheduler"))
        except LbjError as error:
            raise Failure(Problem.NO_CLUSTER.at(Source(request.spec, "").whole_file, error=error)) from None
        with contextlib.closing(cluster):
            yield Workers(
                cluster,
                delegate,
                delegate_to(cluster, request, packed_for_cluster),
                is_remote=True,
                threads=request.jobs,
            )


def _scratch_folder(spec_folder: Path) -> Path | None:
    """The folder for mapped files. None if the cache cannot be written, and examples then stay in memory."""
    cache = spec_folder / CACHE
    is_writable = cache.is_dir() and os.access(cache, os.W_OK) if cache.exists() else os.access(spec_folder, os.W_OK)
    return cache / SCRATCH_FOLDER if is_writable else None


def remove_scratch(spec_folder: Path) -> None:
    shutil.rmtree(spec_folder / CACHE / SCRATCH_FOLDER, ignore_errors=True)


@contextlib.contextmanager
def taking_turns(spec_folder: Path, observer: Observer) -> Iterator[None]:
    lock = filelock.FileLock(spec_folder / CACHE / "lock")
    try:
        (spec_folder / CACHE).mkdir(exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        observer.waiting("another build in this folder")
        lock.acquire()
    except OSError:
        pass  # The cache cannot be written, which the first step to finish will say.
    try:
        yield
    finally:
        lock.release()


def _expire_vectors(project: Project, request: Request) -> None:
    for folder in (Cache(each.folder, each.package).folder for each in project.programs):
        if (folder / VECTORS).exists():
            from lbjc.builder.tracking.vector_database import expire

            expire(folder, everything=request.force)


def _contents(project: Project, session: Session) -> output.Contents:
    program, overrides, gathered = session.program, project.overrides, project.resources[session.program]
    names = [param.name.text for param in program.params if param.name.text in overrides]
    settled = {name: (overrides[name][isinstance(session.value(name), PurePath)],) for name in names}
    Schedule(session).run()
    features = _features(project, session)
    models = {
        name: with_features(content, {label: part.digest for label, part in features.get(name, {}).items()})
        for name, content in session.workspace.models[program].items()
    }
    files = {name: f"models/{name}-{digest(content)}{SUFFIX}" for name, content in models.items()}
    versions = {name: _version(session, program, name) for name in (*program.names, *program.declarations, EVERYTHING)}
    borrowed = {
        name: {f"{other.package}.{each}": _version(session, other, each) for other, each in places if "." not in each}
        for name in (models if program.imported_specs else ())
        for places in [session.fingerprints.borrowed(program, name)]
    }
    spec_folder = project.spec_folder(program)
    encoders = session.workspace.encoders.in_program(program)
    carried = {each: f"{ENCODERS}/{digest(each.version)}{SUFFIX}" for each in encoders.values() if each.file}
    exports = {key: (own.name, own.form, own.version, carried[own]) for key, own in encoders.items() if own.form}
    bindings = Bindings(
        spec_folder,
        settled,
        gathered.copies,
        files,
        session.labels,
        versions,
        borrowed,
        {key: each[:2] for key, each in encoders.items() if key not in exports},
        exports,
        session.points,
        features,
    )
    stored = {**gathered.files, **{files[name]: models[name] for name in models}}
    stored |= {file: each.file for each, file in carried.items()}
    text, history = generate(program, bindings).text, _history(project, session)
    return output.Contents(project.folder_of(program), program.source.whole_file, text, history, stored)


def _features(project: Project, session: Session) -> dict[str, dict[str, Part]]:
    program = session.program
    names = (name for name, unit in program.declarations.items() if has_features(unit))
    return {name: project.features.of(program, name, session.observed.get((name, "extract"), ())) for name in names}


def _version(session: Session, program: Program, name: str) -> str:
    return digest(repr([session.fingerprints.own(program, name), session.model_digest(program, name)[1]]))


def _history(project: Project, session: Session) -> output.History:
    inputs, own = project.inputs, session.program.with_imports()
    later = {inputs.key(FILE, each.folder / each.source.path.name) for each in project.programs if each not in own}
    on_disk = {key: content for key, content in inputs.seen.items() if is_on_disk(key) and kind_of(key) != SOURCES}
    read = {key: content for key, content in on_disk.items() if key not in later}
    tuning = {name: ranking for name, ranking in session.outcome.tuning.items() if name in session.program.declarations}
    return output.History(read, tuning, {name: session.outcome.voters[name] for name in session.voted})


def _publish(built: list[tuple[Session, output.Contents]]) -> None:
    output.publish([contents for _, contents in built])
    for session, contents in built:
        written = Inputs(session.workspace.inputs.folder)
        for path in output.files_of(contents.folder):
            written.digest(written.key(FILE, path))
        session.outcome.written |= written.seen
        session.outcome.packages.append(str(contents.folder))
        session.cache.remove_all_but(session.steps)


def _is_decided_by_files(program: Program) -> bool:
    """Whether the same files must give the same params and `depends`, so that no code need run to know."""
    if any(unit.clauses.depends for unit in program.declarations.values()):
        return False
    constants = {param.name.text for param in program.params} | {"Path", "true", "false", "range"}
    return all(
        param.code.reads.keys() <= constants and not any(isinstance(node, ast.Attribute) for node in param.code.walk())
        for param in program.params
    )
