"""Checking the clauses of `learn`, for a classifier or an inference."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterable, Sequence

from lbjc.analysis.bodies import check_calls
from lbjc.analysis.scope import LIBRARY_NAMES, Scope
from lbjc.analysis.solvers import check_not_solver
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.expressions import literal_value
from lbjc.syntax.python import Code
from lbjc.syntax.scopes import dotted_name


def check_clauses(scope: Scope, name: str, clauses: nodes.LearnClauses, more_tuned: Iterable[Code] = ()) -> None:
    for code in clauses.codes:
        scope.check_reads(code)
        check_calls(scope, code)
        check_parameters(scope, code, clauses.settings if code is clauses.learner else ())
    check_not_solver(scope, clauses.learner)
    if clauses.rounds is not None and isinstance(clauses.rounds.expression, ast.Constant | ast.UnaryOp):
        rounds = literal_value(clauses.rounds.expression)
        if type(rounds) is not int or rounds < 1:
            scope.report(Problem.BAD_ROUNDS.at(clauses.rounds.span))
    if clauses.rounds is not None and isinstance(clauses.rounds.expression, ast.Set) and not clauses.rounds.sets:
        scope.report(
            Problem.BAD_ROUNDS.at(clauses.rounds.span, hint=f"to tune them, write `{{{clauses.rounds.span.text}}}`")
        )
    sets = [each for code in (*clauses.codes, *more_tuned) for each in code.sets]
    for each in (each for each in sets if each.signs):
        _check_range(scope, each.span, each.parts)
    if sets and not clauses.is_validated:
        scope.report(Problem.TUNING_WITHOUT_DATA.at(sets[0].span, name=name))
    if clauses.folds and clauses.tune_on:
        scope.report(Problem.TWO_VALIDATIONS.at(clauses.tune_on.span))
    if clauses.guide is not None:
        _check_guide(scope, clauses.guide)
    if clauses.defer_to is not None:
        _check_deferral(scope, name, clauses.defer_to)
    needs = [
        ("alpha", clauses.alpha, "cval", clauses.folds),
        ("cval", clauses.folds, "from", clauses.train_on),
        ("tuneOn", clauses.tune_on, "from", clauses.train_on),
        ("abstain", next(iter(clauses.abstain), None), "calibrateOn", clauses.calibrate_on),
        ("deferto", clauses.defer_to, "calibrateOn", clauses.calibrate_on),
        ("prune", next(iter(clauses.prune), None), "from", clauses.train_on or clauses.unlabelled),
    ]
    for clause, given, needed, other in needs:
        if given is not None and other is None:
            scope.report(Problem.CLAUSE_NEEDS_ANOTHER.at(given.span, clause=clause, needed=needed))


def _check_guide(scope: Scope, guide: Code) -> None:
    spelled = dotted_name(guide.expression) if guide.expression else ""
    if spelled.partition(".")[0] in scope.names and not isinstance(scope.find_rules(spelled), nodes.Inference):
        use = scope.find_classifier(spelled, guide.span)
        if use is None or str(use.returns) not in ("discrete", "discrete%"):
            scope.report(Problem.BAD_GUIDE.at(guide.span, name=spelled))


def _check_deferral(scope: Scope, name: str, other: Code) -> None:
    spelled = dotted_name(other.expression) if other.expression else ""
    if spelled == name:
        scope.report(Problem.BAD_DEFERRAL.at(other.span, name=name, other="itself"))
    elif spelled.partition(".")[0] in scope.names:
        use = scope.classifier(nodes.Name(spelled, other.span))
        if use is not None and str(use.returns) != "discrete":
            scope.report(
                Problem.BAD_DEFERRAL.at(other.span, name=name, other=f"{spelled}, which returns {use.returns}")
            )


def _check_range(scope: Scope, span: Span, parts: Sequence[Span]) -> None:
    from lbj import LbjError
    from lbj._tools import checked_range

    with contextlib.suppress(ValueError, TypeError, SyntaxError):
        try:
            checked_range(*(ast.literal_eval(part.text) for part in parts))
        except LbjError as error:
            scope.report(Problem.BAD_RANGE.at(span, error=error))


def check_parameters(scope: Scope, code: Code, settings: Sequence[tuple[str, Code]] = ()) -> None:
    """The names of the parameters that are given to the library's own classes."""
    calls = [node for node in code.walk() if isinstance(node, ast.Call)]
    given = [(call.func, each.arg, code.span_of(each)) for call in calls for each in call.keywords if each.arg]
    if (whole := code.expression) is not None:
        given += [(whole.func if isinstance(whole, ast.Call) else whole, name, value.span) for name, value in settings]
    for callee, name, span in given:
        if isinstance(callee, ast.Name) and callee.id in LIBRARY_NAMES and callee.id not in scope.names:
            _check_parameter(scope, callee.id, name, span)


def _check_parameter(scope: Scope, callee: str, name: str, span: Span) -> None:
    import lbj
    from lbj._tools import check_names

    try:
        check_names(getattr(lbj, callee), [name])
    except lbj.TrainingError as error:
        advice = str(error).partition(". ")[2].rstrip(".")
        scope.report(Problem.UNKNOWN_PARAMETER.at(span, owner=callee, name=name, advice=advice[0].lower() + advice[1:]))
