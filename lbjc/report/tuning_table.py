"""What tuning tried for a declaration."""

from __future__ import annotations

from typing import Any

from lbjc.report.findings import Candidate, Missing, Tuning

_MOST_SHOWN = 50


def tuning(declared: Any, ranking: Any) -> Tuning | Missing:
    if ranking is None:
        is_asked_for = declared.clauses.validation or declared.clauses.tune_on
        return Missing("The last build did not tune it." if is_asked_for else "It has no cval or tuneOn clause.")
    entries = ranking["ranking"]
    best = [
        Candidate(
            each["recipe"],
            each.get("score"),
            (each["interval"][0], each["interval"][1]) if "interval" in each else None,
            each.get("failure"),
        )
        for each in entries[:_MOST_SHOWN]
    ]
    return Tuning(ranking["metric"], len(entries[0].get("folds", ())), best, len(entries))
