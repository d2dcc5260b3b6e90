"""A build, from top to bottom."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from lbj._models.file import SUFFIX
from lbjc.analysis.loader import load
from lbjc.analysis.program import Program
from lbjc.builder import output, resources, running
from lbjc.builder.events import Observer, Outcome, Request
from lbjc.builder.faults import Faults
from lbjc.builder.session import Session
from lbjc.builder.training import Trainer
from lbjc.codegen.module import generate
from lbjc.codegen.views import Bindings
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Failure


def build(request: Request, observer: Observer) -> Outcome:
    """Compile, train and test a spec and those that it imports. Nothing is written unless all that succeeds."""
    main, warnings = load(request.spec)
    for warning in warnings:
        observer.warn(warning)
    programs = main.with_imports()
    _check_defines(request.defines, programs)
    home = main.folder if request.output is None else Path(os.path.abspath(request.output))
    for program in programs:
        output.check_ours(home / program.package, program.source.whole_file)

    outcome, faults = Outcome(), Faults()
    overrides = {name: (text, os.path.abspath(text)) for name, text in request.defines.items()}
    with running.inside(main.folder):
        packages = {
            program: _contents(program, home / program.package, overrides, request, faults, observer, outcome)
            for program in programs
        }
    for program, contents in packages.items():
        output.publish(home / program.package, contents, program.source.whole_file)
        outcome.packages.append(home / program.package)
    return outcome


def _check_defines(defines: Mapping[str, str], programs: Sequence[Program]) -> None:
    params = sorted({param.name.text for program in programs for param in program.params})
    place = programs[-1].source.whole_file
    problems = [
        Problem.UNKNOWN_PARAM.at(place, name=name, params=", ".join(params) or "none", hint=suggestion(name, params))
        for name in defines
        if name not in params
    ]
    if problems:
        raise Failure(*problems)


def _contents(
    program: Program,
    folder: Path,
    overrides: Mapping[str, tuple[str, str]],
    request: Request,
    faults: Faults,
    observer: Observer,
    outcome: Outcome,
) -> output.Contents:
    gathered = resources.gather(program)
    spec_folder = Path(os.path.relpath(program.folder, folder)).as_posix()
    module = running.run(
        program, generate(program, Bindings(spec_folder, overrides, gathered.originals)), folder, faults
    )
    settled = {
        name: (overrides[name][isinstance(getattr(module, name), PurePath)],)
        for name in (param.name.text for param in program.params)
        if name in overrides
    }
    bindings = Bindings(spec_folder, settled, gathered.copies)
    code = output.digest(generate(program, bindings).text.encode())
    if request.train:
        trainer = Trainer(Session(program, module, faults, observer, outcome))
        trainer.run()
        models = trainer.models
    else:
        models = _models_to_keep(folder, code)
    files = {name: f"models/{name}-{output.digest(content)}{SUFFIX}" for name, content in models.items()}
    return output.Contents(
        generate(program, dataclasses.replace(bindings, models=files)).text,
        {**gathered.files, **{files[name]: content for name, content in models.items()}},
        {"code": code, "models": files},
    )


def _models_to_keep(folder: Path, code: str) -> dict[str, bytes]:
    """The package's present models, if they were trained by this same code."""
    manifest = output.read_manifest(folder)
    files = manifest.get("models", {}) if manifest.get("code") == code else {}
    return {name: (folder / file).read_bytes() for name, file in files.items() if (folder / file).is_file()}
