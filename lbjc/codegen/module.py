"""Rendering a program's module through the templates."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import jinja2

from lbjc.analysis.program import Program
from lbjc.analysis.scope import LIBRARY_NAMES
from lbjc.codegen import text
from lbjc.codegen.names import Names
from lbjc.codegen.views import Bindings, ViewWriter

PACKAGE_FORMAT = 2


@dataclass(frozen=True)
class Module:
    text: str
    # From each generated line that came from the spec to its line there.
    spec_lines: dict[int, int]


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lbjc_templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(indented=text.indented, literal=text.literal, docstring=text.docstring)
    return environment


def generate(program: Program, bindings: Bindings) -> Module:
    """The same program and bindings always give the same text."""
    names = Names(program)
    writer = ViewWriter(program, names, bindings)
    templates = _environment()
    marked = templates.get_template("module.py.jinja").render(
        names=names,
        format=PACKAGE_FORMAT,
        spec=program.source.path.name,
        bindings=bindings,
        implicit=program.implicit_names,
        library=[name for name in program.implicit_names if name in LIBRARY_NAMES],
        imports=[text.user_code(code) for code in program.imports],
        units=[writer.view(unit) for unit in program.units],
    )
    plain, runs = text.finish(marked)
    line_map = templates.get_template("line_map.py.jinja").render(names=names, bindings=bindings, runs=runs)
    spec_lines = {first + step: line + step for first, line, count in runs for step in range(count)}
    return Module(plain + line_map, spec_lines)
