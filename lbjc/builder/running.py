"""Running a program's generated module inside the build, before any of it is on disk."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from lbjc.analysis.program import Program
from lbjc.builder.faults import Faults
from lbjc.codegen.module import Module
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure


@contextlib.contextmanager
def inside(folder: Path) -> Iterator[None]:
    """The spec's folder is the working one, and first on the path. Modules imported from it are dropped after."""
    known, path = set(sys.modules), sys.path.copy()
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        sys.path[:] = path
        for name in set(sys.modules) - known:
            top = name.partition(".")[0]
            if (
                hasattr(sys.modules[name], "__lbjc_build__")
                or (folder / f"{top}.py").exists()
                or (folder / top).is_dir()
            ):
                del sys.modules[name]


def run(program: Program, module: Module, folder: Path, faults: Faults) -> ModuleType:
    """Import `module` as the program's package, as if it were in `folder`."""
    file = str(folder / "__init__.py")
    faults.register(file, program.source, module)
    try:
        code = compile(module.text, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        place = program.source.line_span(module.spec_lines.get(error.lineno or 0, 1))
        raise Failure(Problem.PYTHON_SYNTAX.at(place, reason=error.msg)) from None
    package = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(program.package, None, origin=file))
    vars(package).update(__file__=file, __lbjc_build__=True)
    sys.modules[program.package] = package
    with faults.reported(program.source.whole_file):
        exec(code, vars(package))
    return package
