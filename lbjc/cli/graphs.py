"""The dependency graph of a program's declarations, as text or as Graphviz."""

import json
from collections.abc import Iterator, Sequence

from lbjc.analysis.program import Program
from lbjc.builder.events import Step
from lbjc.inspection.dependencies import edges


def _stale(steps: Sequence[Step], name: str) -> list[str]:
    return [f"{step.stage}: {step.reason}" for step in steps if step.name == name and step.is_stale]


def as_text(program: Program, steps: Sequence[Step]) -> Iterator[str]:
    for name, uses in edges(program):
        yield f"{name} <- {', '.join(uses)}" if uses else name
        yield from (f"    stale {reason}" for reason in _stale(steps, name))


def as_graphviz(program: Program, steps: Sequence[Step]) -> Iterator[str]:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    yield f"digraph {quoted(program.package)} {{"
    for name, uses in edges(program):
        stale = _stale(steps, name)
        label = quoted("\n".join([name, *stale]))
        yield f"    {quoted(name)} [label={label}{', color=red, shape=box' if stale else ''}];"
        yield from (f"    {quoted(used)} -> {quoted(name)};" for used in uses)
    yield "}"
