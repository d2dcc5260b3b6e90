"""The encoders that a spec names: finding them, and exporting those that its package is to carry."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lbj import LbjError
from lbjc.analysis.loader import deep_recursion
from lbjc.analysis.program import Program, Text, walk
from lbjc.builder.events import Observer
from lbjc.builder.faults import Faults
from lbjc.builder.tracking.inputs import Inputs
from lbjc.builder.tracking.trees import pieces
from lbjc.codegen.plans import text_of
from lbjc.syntax.python import Code


class Encoder(NamedTuple):
    name: str
    version: str
    # If the package carries it: "onnx", "int8" or "static", and the file to copy.
    form: str | None = None
    file: Path | None = None

    @property
    def ingredient(self) -> tuple[str, str]:
        return f"name:the encoder {self.name}" + (f', as "{self.form}",' if self.form else ""), self.version


class Encoders:
    """Finds each encoder once, by its arguments. One that this machine lacks is fetched."""

    def __init__(
        self, inputs: Inputs, faults: Faults, observer: Observer, evaluate: Callable[[Program, str], Any]
    ) -> None:
        self._inputs, self._faults, self._observer, self._evaluate = inputs, faults, observer, evaluate
        self._found: dict[str, Encoder] = {}

    def of(self, program: Program, text: Text) -> Encoder:
        """The encoder of an `Embedding` in a feature expression."""
        with self._faults.reported(text.arguments[0].span):
            return self._named(program, [*map(text_of, text.arguments)])

    @deep_recursion()
    def in_code(self, program: Program) -> dict[str, Encoder]:
        """The encoders of the `Embedding` calls in the program's Python code."""
        found = {}
        for arguments in sorted({*_arguments_in_code(program)}):
            # The call may never run, as when its model is None. If it does, it raises the same error.
            with contextlib.suppress(LbjError, NameError):
                found[", ".join(arguments)] = self._named(program, arguments)
        return found

    def in_program(self, program: Program) -> dict[str, Encoder]:
        parts = (each for unit in program.classifiers.values() if unit.features for each in walk(unit.features))
        texts = (each for each in parts if isinstance(each, Text) and each.name == "Embedding")
        found = {", ".join(map(text_of, each.arguments)): self.of(program, each) for each in texts}
        return found | self.in_code(program)

    def _named(self, program: Program, arguments: Sequence[str]) -> Encoder:
        model, *form = given = [self._evaluate(program, each) for each in arguments]
        if isinstance(model, Path):
            self._inputs.tree(model)
        if (key := repr(given)) not in self._found:
            self._found[key] = self._exported(model, *form) if form else _located(model)
        return self._found[key]

    def _exported(self, model: object, form: object) -> Encoder:
        from lbj._tools import exported

        export, file = exported(model, form, self._observer.working)
        return Encoder(export.name, export.version, export.form, file)


def _located(model: object) -> Encoder:
    from lbj._tools import located

    return Encoder(*located(model)[:2])


def _arguments_in_code(program: Program) -> Iterator[tuple[str, ...]]:
    """The encoder's arguments in each `Embedding` call, if they are all literals or module-level names."""
    spellings = {spelled for spelled, name in program.library.items() if name == "Embedding"}
    for code in (each for each in pieces(program.units if spellings else ()) if isinstance(each, Code)):
        for node in code.walk():
            if isinstance(node, ast.Call) and ast.unparse(node.func) in spellings and 2 <= len(node.args) <= 3:
                given = node.args[1:]
                if all(isinstance(each, ast.Constant) or getattr(each, "id", None) in code.reads for each in given):
                    yield tuple(map(ast.unparse, given))
