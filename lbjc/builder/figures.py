"""A test's report as JSON, which says all that its text does."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any


def figures_of(report: Any) -> dict[str, dict[str, Any]]:
    """The figures of each classifier that the report scores, by the classifier's name."""
    if not hasattr(report, "constrained"):
        return {report.name: _of_classifier(report, report.metrics)}
    from lbj._tools import metrics_of

    heads = {key: getattr(report, key) for key in ("count", "infeasible", "unproved", "methods")}
    metrics = metrics_of(report)
    return {
        each.name: {**_of_classifier(each, metrics[each.name]), "heads": heads} for each in report.constrained.values()
    }


def with_statements(report: Any) -> dict[str, dict[str, Any]]:
    """`figures_of`, with an inference's counts for each statement. A build reports those separately.

    An inference with no gold values stands under its own name.
    """
    if not hasattr(report, "statements"):
        return figures_of(report)
    counts = [dataclasses.asdict(each) for each in report.statements]
    return {name: {**each, "statements": counts} for name, each in (figures_of(report) or {report.name: {}}).items()}


def _of_classifier(report: Any, metrics: Mapping[str, float]) -> dict[str, Any]:
    kinds = {name: _rows(scores) for name in ("spans", "relations") if (scores := getattr(report, name))}
    counts = {"count": report.count, "unlabelled": report.unlabelled}
    return {**counts, "metrics": dict(metrics), "labels": _rows(report.labels), **kinds}


def _rows(scores: Mapping[Any, Any]) -> list[dict[str, Any]]:
    return [
        {"label": label, **{key: getattr(score, key) for key in ("precision", "recall", "f1", "support")}}
        for label, score in scores.items()
    ]
