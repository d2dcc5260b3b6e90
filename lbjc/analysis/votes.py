"""The checks of `votedby` and `expect` that need no data."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Mapping

from lbjc.analysis.bodies import constant_value
from lbjc.analysis.program import Classifier, Constrained, Rules, Written
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.syntax.parser import value_text

# The attributes that every test's report has, even with no `testingMetric`.
_REPORTED = frozenset({"count", "unlabelled", "metrics", "labels", "spans", "relations", "mistakes"})
_OF_INFERENCES = frozenset({"local", "without", "constrained", "statements", "infeasible", "unproved", "methods"})
_METRICS = {
    "discrete": {"accuracy", "macro_f1"},
    "discrete%": {"accuracy", "micro_f1", "macro_f1"},
    "real": {"rmse", "mae", "r2"},
}


def check_votes(scope: Scope, classifiers: Mapping[str, Classifier]) -> None:
    """The labels that a voter spells out must be among those that the learner declares."""
    for learner in (each for each in classifiers.values() if each.returns.values is not None):
        known = learner.returns.by_text
        for voter in learner.voters:
            definition = getattr(classifiers.get(voter.name), "definition", None)
            if not isinstance(definition, Written):
                continue
            body = definition.body
            given = [*(each.value for each in body.returns), *(each.value for each in body.senses if not each.is_all)]
            for node in (branch for each in given if each for branch in _branches(each)):
                if (value := constant_value(scope, body.code, node)) is not None and value_text(value) not in known:
                    place, hint = body.code.span_of(node), suggestion(value_text(value), known)
                    scope.report(Problem.UNDECLARED_VOTE.at(place, value=repr(value), name=learner.name, hint=hint))


def _branches(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.IfExp):
        yield from (*_branches(node.body), *_branches(node.orelse))
    else:
        yield node


def check_expectations(scope: Scope, unit: Classifier | Rules) -> None:
    """Check the names in `expect` clauses. Those that a `testingMetric` may add are checked only after the test."""
    is_own = isinstance(unit, Classifier) and not isinstance(unit.definition, Constrained)
    own = (
        _METRICS.get(str(unit.returns), set())
        if isinstance(unit, Classifier)
        else _OF_INFERENCES.union(*_METRICS.values())
    )
    known = _REPORTED | own
    for code in (each for each in unit.clauses.expectations if each.is_valid):
        others = [each for each in code.reads if each not in known and each not in scope.names and not _is_given(each)]
        if unit.test_on is None:
            scope.report(Problem.CLAUSE_NEEDS_ANOTHER.at(code.span, clause="expect", needed="testFrom"))
        elif others and is_own and unit.clauses.metric is None:
            name, listed = others[0], ", ".join(sorted(own))
            scope.report(
                Problem.UNKNOWN_METRIC.at(
                    code.reads[name], metric=name, name=unit.name, metrics=listed, hint=suggestion(name, known)
                )
            )
        elif not others and not known & code.reads.keys():
            scope.report(Problem.EXPECTS_NO_METRIC.at(code.span))


def _is_given(name: str) -> bool:
    return hasattr(builtins, name) or name in ("true", "false")
