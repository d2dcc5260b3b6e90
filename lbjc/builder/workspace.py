"""The generated modules, running inside the build before any of them is on disk."""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import importlib.util
import linecache
import operator
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

from lbj._tools import Instance, Origin, Package, current_rule
from lbjc.analysis.program import Program
from lbjc.builder.events import Observer
from lbjc.builder.faults import Faults
from lbjc.builder.tracking.cache import Cache
from lbjc.builder.tracking.encoders import Encoders
from lbjc.builder.tracking.inputs import UNSEEN, Inputs, digest, kind_of
from lbjc.builder.tracking.modules import importing_from
from lbjc.builder.tracking.named_files import NamedFiles
from lbjc.builder.tracking.recording import Read, paused, recording
from lbjc.codegen.module import Module
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure


@functools.lru_cache(maxsize=32)
def _compiled(text: str, file: str) -> CodeType:
    return compile(text, file, "exec", dont_inherit=True)


class Workspace:
    def __init__(self, inputs: Inputs, observer: Observer, threads: int) -> None:
        """`threads` is how many threads an encoder may use."""
        self.inputs, self.faults, self._threads = inputs, Faults(), threads
        self.encoders = Encoders(inputs, self.faults, observer, self._evaluated)
        self.models: dict[Program, dict[str, bytes]] = {}
        self._modules: dict[Program, tuple[Module, str]] = {}
        self._is_used = self._is_importing = False
        # For each package, the models that may be loaded, if not all.
        self._offered: dict[str, Collection[str] | None] = {}
        # Gives all that decides a declaration's results, but for what it reads as it runs; and the files that it names.
        self.ingredients_of: Callable[[Program, str], tuple[dict[str, str], NamedFiles | None]] | None = None
        # The declaration whose step is running, and the ingredients of its `depends` clause.
        self.running: tuple[str, Mapping[str, str]] = "", {}
        self._origin = self._new_origin()

    def _new_origin(self) -> Origin:
        reads: dict[str, str] = {}

        @functools.cache
        def vector_store(package: Package, name: str, version: str | None, user: str) -> tuple[object, list[Any]]:
            """The vector store, and the stores of the models that its vectors come from."""
            from lbjc.builder.tracking.vector_store import Body, VectorStore

            program = next(each for each in self._modules if each.package == package.module)
            folder = Cache(program.folder, program.package).folder
            if version is not None:
                return VectorStore(folder, f"{name} {version}", version, self.inputs, None), []
            assert self.ingredients_of is not None
            with paused():
                ingredients, named = self.ingredients_of(program, name)
            body = Body(*self.running, reads, named, any(kind_of(key) == UNSEEN for key in ingredients))
            models = (key.partition(":")[2].rpartition(".") for key in ingredients if kind_of(key) == "model")
            stores = [package.origin.packages[owner].declarations[each].store for owner, _, each in models]
            # The word rule counts too, since a body may call `lbj.text`.
            made_by = digest(repr([sorted(ingredients.items()), current_rule().number]))
            return VectorStore(folder, name, made_by, self.inputs, body), stores

        def when_imported(package: Package, name: str, version: str | None) -> object:
            if self._is_importing:
                return None
            found, stores = vector_store(package, name, version, self.running[0])
            # Stored vectors are those of the built models. While another stands in, as in a fold, none is read or kept.
            return None if any(each.revision is not None for each in stores) else found

        return Origin(Instance(), models=self._model, vector_stores=when_imported, threads=self._threads)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """The spec's folder is the working one, and first on the path. The user's modules are dropped after."""
        try:
            with importing_from(self.inputs.folder) as self._finder, contextlib.chdir(self.inputs.folder):
                yield
        finally:
            for program in self._modules:
                sys.modules.pop(program.package, None)

    def add(self, program: Program, module: Module, folder: Path) -> Collection[Read]:
        """Import `module` as the program's package, as if it were in `folder`. Returns what that read."""
        file = str(folder / "__init__.py")
        self.start_step(runs_users_code=False)
        self._modules[program], self.models[program] = (module, file), {}
        self.inputs.generated.add(file)
        self.faults.register(file, program.source, module)
        with recording(self.inputs, is_import=True) as reads:
            self._run(program)
        return reads

    def value(self, program: Program, name: str) -> Any:
        """What a module-level name, which may have dots, is bound to."""
        return operator.attrgetter(name)(sys.modules[program.package])

    def file_of(self, program: Program) -> Path:
        return Path(self._modules[program][1])

    def _evaluated(self, program: Program, expression: str) -> Any:
        return eval(expression, vars(sys.modules[program.package]))

    def own_modules(self) -> list[str]:
        """The user's modules, and the generated ones."""
        return [*self._finder.imported, *(program.package for program in self._modules)]

    def spec_line(self, file: str, line: int) -> tuple[Program, int] | None:
        return next(
            ((each, module.spec_lines.get(line, 0)) for each, (module, own) in self._modules.items() if own == file),
            None,
        )

    def start_step(self, *, runs_users_code: bool) -> None:
        """Import everything afresh if a step has run, so that no step sees what another left in memory."""
        if self._is_used:
            self._finder.forget()
            linecache.clearcache()
            self._origin = self._new_origin()
            for program in self._modules:
                self._run(program)
        self._is_used = runs_users_code

    def offer_models(self, program: Program, names: Collection[str] | None = None) -> None:
        """Let only these of the program's models be loaded, or all of them, as an application would load them."""
        self._offered[program.package] = names
        for name in () if names is None else self.models[program].keys() - names:
            self._origin.packages[program.package].declarations[name].store.state = None

    def _model(self, package: Package, name: str) -> bytes | None:
        offered = self._offered[package.module]
        models = next(models for program, models in self.models.items() if program.package == package.module)
        return models.get(name) if offered is None or name in offered else None

    def _run(self, program: Program) -> None:
        module, file = self._modules[program]
        try:
            code = _compiled(module.text, file)
        except SyntaxError as error:
            place = program.source.line_span(module.spec_lines.get(error.lineno or 0, 1))
            raise Failure(Problem.PYTHON_SYNTAX.at(place, reason=error.msg)) from None
        spec = importlib.machinery.ModuleSpec(program.package, None, origin=file, loader_state=self._origin)
        package = importlib.util.module_from_spec(spec)
        # Offer no model during the import, since a clean build would have none yet.
        self._offered[program.package] = ()
        package.__file__ = file
        sys.modules[program.package] = package
        self._is_importing = True
        with self.faults.reported(program.source.whole_file):
            exec(code, vars(package))
        self._is_importing = False
        self.offer_models(program)
