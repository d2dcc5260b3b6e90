"""The checks of `votedby` that need no data."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from lbjc.analysis.bodies import constant_value
from lbjc.analysis.program import Classifier, Written
from lbjc.analysis.scope import Scope
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.syntax.nodes import value_text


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
