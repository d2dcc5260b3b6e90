"""Rendering a program's module through the templates."""

import functools
import re

import jinja2

from lbj._tools import record
from lbjc.analysis.program import Program
from lbjc.analysis.scope import LIBRARY_NAMES
from lbjc.codegen import layout, text
from lbjc.codegen.names import Names
from lbjc.codegen.views import Bindings, views_of

PACKAGE_FORMAT = 3


@record
class Module:
    text: str
    # From each generated line that came from the spec to its line there.
    spec_lines: dict[int, int]


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("lbjc_templates", "package")
    # Each build compiles the templates that it uses, and optimizing them costs more than it saves.
    environment = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, optimized=False)
    environment.trim_blocks = environment.lstrip_blocks = environment.keep_trailing_newline = True
    environment.auto_reload = False
    filters = text.docstring, text.entries, text.expression, text.indented, text.literal, text.origin, text.user_code
    environment.filters.update({each.__name__: each for each in (*filters, text.long_literal, layout.packed)})
    environment.filters["given"] = lambda arguments: re.sub(r"(?m)^    \w+=,\n", "", arguments)
    environment.globals.update(call=layout.call, group=layout.group, wrappable=layout.wrappable)
    return environment


def generate(program: Program, bindings: Bindings) -> Module:
    """The same program and bindings always give the same text."""
    names, template = Names(program), _environment().get_template
    context = {"names": names, "lbj": names.runtime, "package": names.package, "program": program, "bindings": bindings}
    library, units = sorted(LIBRARY_NAMES & {*program.implicit_names}), views_of(program, names, bindings)
    marked = template("module.py.jinja").render(context, library=library, units=units, format=PACKAGE_FORMAT)
    plain, runs = layout.finish(marked)
    spec_lines = {first + step: line + step for first, line, count in runs for step in range(count)}
    return Module(plain + template("line_map.py.jinja").render(context, runs=runs, **_features(bindings)), spec_lines)


def _features(bindings: Bindings) -> dict[str, object]:
    """The entries of all the models' parts, and each model's labels."""
    parts = {label: part for each in bindings.features.values() for label, part in each.items()}
    spelled = {
        label: ", ".join(map(text.literal, part)).removesuffix(', "", "", "", ""') for label, part in parts.items()
    }
    return {
        "parts": [f"{text.literal(label)}: [{spelled[label]}]" for label in sorted(parts)],
        "labels": {name: [*map(text.literal, sorted(each))] for name, each in sorted(bindings.features.items())},
    }
