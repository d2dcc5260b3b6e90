"""What tuning tried for a declaration, and the settings that the build then trained it with."""

from __future__ import annotations

from typing import Any

from lbj import LbjError
from lbj._tools import (
    Recipe,
    Trainer,
)
from lbjc.builder import output
from lbjc.inspection.built import Built
from lbjc.report.findings import Candidate, Missing, Tuning

_MOST_SHOWN = 50


def ranking_of(built: Built, declared: Any) -> Any:
    """As the build stored it, or None. An imported declaration's is in its own package."""
    package = declared.package
    history = built.history if package.module == built.module.__name__ else output.history_of(package.folder)
    return history.tuning.get(declared.name) if history else None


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


def built_recipe(trainer: Trainer, ranking: Any) -> Recipe:
    """A model does not keep its rounds or its pruning, so the grid is walked again to the point that ranked first."""
    grid = trainer.grid()
    if len(grid) == 1:
        return grid[0]
    winner = ranking and ranking["ranking"][0]["recipe"]
    for recipe in grid:
        if winner in (str(recipe), recipe.spelled_out()):
            return recipe
    raise LbjError(f"The settings that {trainer.core.name} was tuned to are not among those that its clauses give now.")
