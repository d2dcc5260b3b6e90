"""A spec and those that it imports, loaded and running."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from lbjc import paths
from lbjc.analysis.loader import load, read_source
from lbjc.analysis.program import Program
from lbjc.builder import output, resources
from lbjc.builder.events import Observer, Outcome, Request
from lbjc.builder.steps.session import Session, Workers
from lbjc.builder.tracking.feature_parts import FeatureParts
from lbjc.builder.tracking.fingerprints import Fingerprints
from lbjc.builder.tracking.inputs import FILE, SOURCES, Inputs, digest
from lbjc.builder.tracking.named_files import NamedFiles
from lbjc.builder.workspace import Workspace
from lbjc.codegen.module import generate
from lbjc.codegen.views import Bindings
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Source


class Project:
    def __init__(self, request: Request, observer: Observer, outcome: Outcome) -> None:
        self._request, self._observer, self._outcome = request, observer, outcome
        self.inputs = inputs = Inputs(paths.spec_folder(request.spec))
        outcome.inputs, outcome.rewritable = inputs.seen, inputs.rewritable
        for folder in [
            inputs.folder,
            *(Path(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each),
        ]:
            inputs.digest(inputs.key(SOURCES, folder))
        self._home = inputs.folder if request.output is None else paths.real(request.output)
        # For each param that -D sets: its text, and what that means as a path.
        self.overrides = {name: (text, str(paths.absolute(text))) for name, text in request.defines.items()}
        self.programs: list[Program] = []
        self.resources: dict[Program, resources.Resources] = {}

    def load(self) -> None:
        main, self._outcome.warnings = load(self._request.spec, self._read)
        for warning in self._outcome.warnings:
            self._observer.warn(warning)
        self.programs = main.with_imports()
        self._check_defines()
        for program in self.programs:
            output.check_ours(self.folder_of(program), program.source.whole_file)

    def _read(self, path: Path) -> Source:
        self.inputs.digest(self.inputs.key(FILE, self.inputs.folder / path.name))
        return read_source(path)

    def _check_defines(self) -> None:
        params = sorted({param.name.text for program in self.programs for param in program.params})
        place, listed = self.programs[-1].source.whole_file, ", ".join(params) or "none"
        if unknown := [name for name in self._request.defines if name not in params]:
            raise Failure(
                *(
                    Problem.UNKNOWN_PARAM.at(place, name=name, params=listed, hint=suggestion(name, params))
                    for name in unknown
                )
            )

    def folder_of(self, program: Program) -> Path:
        return self._home / program.package

    def spec_folder(self, program: Program) -> str:
        """As its package sees it."""
        return paths.relative(program.folder, paths.real(self.folder_of(program)))

    @contextlib.contextmanager
    def sessions(self, workers: Workers) -> Iterator[Iterator[Session]]:
        """Each program's session. A program is imported as its turn comes, when those before it have their models."""
        workspace = Workspace(self.inputs, self._observer, workers.threads)
        with workspace.entered():
            fingerprints = Fingerprints(
                self.programs,
                self.inputs,
                self._request.defines,
                workspace.value,
                workspace.encoders,
            )

            def ingredients_of(program: Program, name: str) -> tuple[dict[str, str], NamedFiles | None]:
                ingredients, trained = fingerprints.of(program, {}, names=[name])
                models = {
                    f"model:{owner.package}.{each}": digest(workspace.models[owner].get(each, b""))
                    for owner, each in trained
                }
                return ingredients | models, fingerprints.named_files(ingredients)

            workspace.ingredients_of = ingredients_of
            self.features = FeatureParts(workspace, self._request.defines)

            def imported(program: Program) -> Session:
                gathered = self.resources[program] = resources.gather(program, self.inputs)
                module = generate(program, Bindings(self.spec_folder(program), self.overrides, gathered.originals))
                reads = workspace.add(program, module, self.folder_of(program))
                fingerprints.note_import(program, reads, workspace.spec_line)
                self.features.note_import(program, reads, gathered)
                return Session(program, self._request, workspace, fingerprints, self._observer, self._outcome, workers)

            yield map(imported, self.programs)
