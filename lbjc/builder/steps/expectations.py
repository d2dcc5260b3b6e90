"""The `expect` clauses of a test, which decide whether the build may write its package."""

from __future__ import annotations

import ast
import builtins
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lbj import LabelScore, LbjError, Report
from lbj._tools import brief
from lbjc.builder.steps.session import Session
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Failure


def verdicts(session: Session, name: str, report: Any) -> list[list[str] | None]:
    """For each `expect` clause of the declaration: None if it holds, or else the figures that it read."""
    attributes, found = _attributes(report), list[list[str] | None]()
    names = {"true": True, "false": False, **session.core(name).package.namespace, **attributes}
    for code in session.program.declarations[name].clauses.expectations:
        assert code.expression is not None
        for word in (each for each in code.reads if each not in names and not hasattr(builtins, each)):
            listed = ", ".join(each for each, value in attributes.items() if isinstance(value, float))
            hint = (
                suggestion(word, attributes)
                if listed
                else f'name a classifier, as in `constrained["{next(iter(report.constrained), "Tag")}"].{word}`'
            )
            raise Failure(
                Problem.UNKNOWN_METRIC.at(code.reads[word], metric=word, name=name, metrics=listed, hint=hint)
            )
        with session.faults.reported(code.span):
            holds = _value(code.expression, names)
            if not isinstance(holds, bool) and type(holds).__name__ not in ("bool", "bool_"):
                raise LbjError(f"`expect` takes a condition, such as (accuracy >= 0.9), but this gives {brief(holds)}.")
        found.append(None if holds else list(dict.fromkeys(_figures(code.expression, attributes, names))))
    return found


def check(session: Session, name: str, found: Sequence[Sequence[str] | None]) -> None:
    pairs = zip(session.program.declarations[name].clauses.expectations, found, strict=True)
    if failed := [
        Problem.EXPECTATION_FAILED.at(code.span, name=name, notes=notes) for code, notes in pairs if notes is not None
    ]:
        raise Failure(*failed)


def _attributes(report: Any) -> dict[str, Any]:
    """The names that `expect` can read from a report.

    An inference that scores only one classifier also offers that classifier's figures.
    """
    own = {each.name: getattr(report, each.name) for each in dataclasses.fields(report) if each.name != "name"}
    if not isinstance(report, Report):
        own |= {each: _Reports(own[each]) for each in ("local", "without", "constrained")}
        return (_attributes(*report.constrained.values()) if len(report.constrained) == 1 else {}) | own
    tables = {each: _Scores(each, own[each]) for each in ("labels", "spans", "relations")}
    return {**own, **tables, **report.metrics, "mistakes": getattr(report, "mistakes", [])}


class _Reports(dict[str, Report]):
    def __missing__(self, name: object) -> Report:
        raise LbjError(
            f"This test has no figures for {brief(name)}, but only for {brief(list(self))}. "
            "A classifier has them only if the test's heads have variables of it, with gold values from its labeler."
        )


class _Scores(dict[Any, LabelScore]):
    def __init__(self, attribute: str, scores: Mapping[Any, LabelScore]) -> None:
        super().__init__(scores)
        self._attribute = attribute

    def __missing__(self, label: object) -> LabelScore:
        metric = {"spans": "SpanF1", "relations": "RelationF1"}.get(self._attribute)
        known = f"It has {brief(list(self))}." if self or not metric else f"For any, add `testingMetric {metric}()`."
        raise LbjError(f"`{self._attribute}` has no {brief(label)} in this test. {known}")


def _value(node: ast.expr, names: dict[str, Any]) -> Any:
    return eval(compile(ast.unparse(node), "<expect>", "eval"), names)


def _figures(node: ast.AST, attributes: Mapping[str, Any], names: dict[str, Any]) -> Iterator[str]:
    """Describe each number that the expression reads from the report, as in "accuracy is 0.85"."""
    is_read = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
    if is_read and any(isinstance(each, ast.Name) and each.id in attributes for each in ast.walk(node)):
        assert isinstance(node, ast.expr)
        try:
            value = _value(node, names)
        except Exception:
            # This part uses a comprehension's variable, or the condition short-circuited before it.
            value = None
        if isinstance(value, int | float) and not isinstance(value, bool):
            yield f"{ast.unparse(node)} is {value:.6g}"
            return
    for child in ast.iter_child_nodes(node):
        yield from _figures(child, attributes, names)
