"""The spec's declarations, each with its kind and what it uses."""

from __future__ import annotations

from pathlib import Path

from lbjc.analysis.loader import load
from lbjc.analysis.program import Constrained, Learned, Program, Scores
from lbjc.diagnostics.diagnostic import Failure, Severity
from lbjc.inspection.dependencies import edges
from lbjc.report.findings import Missing, Node
from lbjc.syntax import nodes

_KINDS = {Learned: "learned", Scores: "scores", Constrained: "constrained"}


def graph_of(spec: Path) -> list[Node] | Missing:
    try:
        program, _ = load(spec)
    except Failure as failure:
        error = next(each for each in failure.diagnostics if each.severity is Severity.ERROR)
        return Missing(f"The spec no longer compiles. {error.span.source.path.name}:{error.span.line}: {error.message}")
    uses: dict[str, set[str]] = {}
    for name, used in edges(program):
        uses.setdefault(name, set()).update(used)
    for each in program.with_imports():
        # A declaration that is imported under another name leads back to its own.
        for alias, (_, name) in each.imported.items():
            if alias not in uses and any(alias in used for used in uses.values()):
                uses[alias] = {name} & uses.keys()
    kinds = {name: _kind(each, name) for each in program.with_imports() for name in each.declarations}
    return [Node(name, kinds.get(name, "value"), sorted(used - {name})) for name, used in uses.items()]


def _kind(program: Program, name: str) -> str:
    if name in program.classifiers:
        return _KINDS.get(type(program.classifiers[name].definition), "written")
    return "inference" if isinstance(program.rules[name].declaration, nodes.Inference) else "rule"
