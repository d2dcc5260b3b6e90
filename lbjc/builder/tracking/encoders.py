"""The encoders that a spec's Python names, outside its feature expressions."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from lbjc.analysis.program import Program
from lbjc.builder.tracking.fingerprints import pieces
from lbjc.syntax.python import Code


def models_in_code(program: Program) -> Iterator[str]:
    """The model of each call of `Embedding`, as it is spelled, if that is a literal or a module-level name."""
    spellings = {spelled for spelled, name in program.library.items() if name == "Embedding"}
    for code in (each for each in pieces(program.units if spellings else ()) if isinstance(each, Code)):
        for node in code.walk():
            match node:
                case ast.Call(func=called, args=[_, model]) if ast.unparse(called) in spellings:
                    if isinstance(model, ast.Constant) or (isinstance(model, ast.Name) and model.id in code.reads):
                        yield ast.unparse(model)
