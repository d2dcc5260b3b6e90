"""Checking that a `with` clause names the right kind of thing, and that a solver can serve its inference's rules."""

from __future__ import annotations

import ast
from collections.abc import Mapping

import lbj
from lbjc.analysis.chains import wide_statements
from lbjc.analysis.program import Rules
from lbjc.analysis.scope import LIBRARY_NAMES, Scope
from lbjc.diagnostics.catalogue import Problem
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name

SOLVERS = ("ILPInference", "Viterbi", "BeamSearch", "Greedy")
JOINT_LEARNERS = ("CRF", "StructuredPerceptron", "LocalPerceptron", "HiddenMarkov")
_LONGEST_QUOTE = 100


def _library_name(scope: Scope, code: Code) -> str | None:
    """The name in `lbj` that the clause is, or is a call of."""
    node = code.expression.func if isinstance(code.expression, ast.Call) else code.expression
    spelled = dotted_name(node) if node is not None else ""
    root, _, rest = spelled.partition(".")
    if root not in scope.names:
        return spelled if spelled in LIBRARY_NAMES else None
    imported = scope.from_library(root)
    name = rest if imported == "" else None if rest else imported
    return name if name in lbj.__all__ else None


def check_not_solver(scope: Scope, learner: Code | None) -> None:
    if learner is not None and (name := _library_name(scope, learner)) in SOLVERS:
        scope.report(Problem.MISPLACED_SOLVER.at(learner.span, name=name))


def check_solver(scope: Scope, rules: Mapping[str, Rules], inference: nodes.Inference) -> None:
    if (solver := inference.solver) is None:
        return
    name, written = _library_name(scope, solver), dotted_name(solver.expression) if solver.expression else ""
    is_declared = written in scope.classifiers or written in scope.rules
    if (name is not None and name not in SOLVERS) or is_declared or isinstance(solver.expression, ast.Constant):
        hint = f"a learner goes inside `learn from HEADS with {name}() end`" if name in JOINT_LEARNERS else None
        scope.report(Problem.NOT_A_SOLVER.at(solver.span, name=name or solver.span.text, hint=hint))
    elif name == "Viterbi" and (found := wide_statements(rules, scope.imported, rules[inference.name.text])):
        span, what, is_certain = max(found, key=lambda each: each.is_certain)
        # An inference that another invokes is solved by that one's solver, and may never be asked to solve alone.
        is_certain &= not any(inference.name.text in each.invoked for each in rules.values())
        text = " ".join(span.text.split())
        statement = text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."
        problem = Problem.NOT_A_CHAIN if is_certain else Problem.SELDOM_A_CHAIN
        place = f"{span.source.path.name}:{span.line}"
        scope.report(problem.at(solver.span, name=inference.name.text, what=what, place=place, statement=statement))
