"""The checks of `expect` that need no data."""

from __future__ import annotations

from lbjc.analysis.program import Classifier, Constrained, Rules
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem, suggestion

# The attributes that every test's report has, even with no `testingMetric`.
_REPORTED = frozenset({"count", "unlabelled", "metrics", "labels", "spans", "relations", "mistakes"})
_OF_INFERENCES = frozenset({"local", "without", "constrained", "statements", "infeasible", "unproved", "methods"})
_METRICS = {
    "discrete": {"accuracy", "macro_f1"},
    "discrete%": {"accuracy", "micro_f1", "macro_f1"},
    "real": {"rmse", "mae", "r2"},
}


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
        others = [each for each in scope.undefined_in(code) if each not in known]
        if unit.test_on is None:
            scope.report(Problem.CLAUSE_NEEDS_ANOTHER.at(code.span, clause="expect", needed="testFrom"))
        elif others and is_own and not scope.is_open and unit.clauses.metric is None:
            name, listed = others[0], ", ".join(sorted(own))
            scope.report(
                Problem.UNKNOWN_METRIC.at(
                    code.reads[name], metric=name, name=unit.name, metrics=listed, hint=suggestion(name, known)
                )
            )
        elif not others and not known & code.reads.keys():
            scope.report(Problem.EXPECTS_NO_METRIC.at(code.span))
