"""The dependency graph of a program's declarations, as text or as Graphviz."""

import json
from collections.abc import Iterator, Sequence

from lbjc.analysis.graphs import reachable
from lbjc.analysis.program import Program
from lbjc.builder.events import Step


def _edges(main: Program) -> Iterator[tuple[str, list[str]]]:
    """Each declaration, with those that it uses directly or through inline bodies and Python helpers."""
    for program in main.with_imports():
        constants = [each.name.text for each in program.params] + [each.name.text for each in program.resources]
        declared = [
            *constants,
            *program.tables,
            *(name for name in program.classifiers if "#" not in name),
            *program.rules,
        ]
        shown = {*declared, *program.imported}

        def through_helpers(name: str, program: Program = program, shown: set[str] = shown) -> list[str]:
            return [] if name in shown else sorted(program.mentions.get(name, ()))

        for name in declared:
            uses = reachable(sorted(program.mentions.get(name, ())), through_helpers)
            yield name, sorted(each for each in uses if each in shown)


def _stale(steps: Sequence[Step], name: str) -> list[str]:
    return [f"{step.stage}: {step.reason}" for step in steps if step.name == name and step.is_stale]


def as_text(program: Program, steps: Sequence[Step]) -> Iterator[str]:
    for name, uses in _edges(program):
        yield f"{name} <- {', '.join(uses)}" if uses else name
        yield from (f"    stale {reason}" for reason in _stale(steps, name))


def as_graphviz(program: Program, steps: Sequence[Step]) -> Iterator[str]:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    yield f"digraph {quoted(program.package)} {{"
    for name, uses in _edges(program):
        stale = _stale(steps, name)
        label = quoted("\n".join([name, *stale]))
        yield f"    {quoted(name)} [label={label}{', color=red, shape=box' if stale else ''}];"
        yield from (f"    {quoted(used)} -> {quoted(name)};" for used in uses)
    yield "}"
