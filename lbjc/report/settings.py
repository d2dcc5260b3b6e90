"""What tuning tried for a declaration, and the settings that the build then trained it with."""

from __future__ import annotations

import dataclasses
from typing import Any

from lbj._classifiers.learned import DEFAULT_ROUNDS
from lbj._errors import LbjError
from lbj._inference.inference import Inference
from lbj._learners import recipes
from lbj._parameters import spelled
from lbjc.builder import output
from lbjc.builder.tuning import Recipe
from lbjc.inspection.built import Built
from lbjc.report.findings import Candidate, Missing, Tuning
from lbjc.training.pruning import Pruning

_MOST_SHOWN = 50


def ranking_of(built: Built, declared: Any) -> Any:
    """As the build stored it, or None. An imported declaration's is in its own package."""
    package = declared._package
    history = built.history if package.module == built.module.__name__ else output.history_of(package.folder)
    return history.tuning.get(declared.name) if history else None


def tuning(declared: Any, ranking: Any) -> Tuning | Missing:
    if ranking is None:
        is_asked_for = declared._validation or declared._tune_on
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


def built_recipe(declared: Any, ranking: Any) -> Recipe:
    """A model does not keep its rounds or its pruning, so the grid is walked again to the point that ranked first."""
    grid = [dataclasses.replace(recipe, point=point) for point, recipe in recipes.grid(lambda: _recipe(declared))]
    if len(grid) == 1:
        return grid[0]
    winner = ranking and ranking["ranking"][0]["recipe"]
    for recipe in grid:
        # The ranking spells a normalizer only if it is tuned.
        spellings = (recipe, dataclasses.replace(recipe, normalizer=None))
        if any(winner in (str(each), each.spelled_out()) for each in spellings):
            return recipe
    raise LbjError(f"The settings that {declared.name} was tuned to are not among those that its clauses give now.")


def _recipe(declared: Any) -> Recipe:
    """At the current point of the grid. The clauses are evaluated in the build's order, which is that of the grid."""
    learner = declared._chosen_learner()
    rounds = declared._rounds() if declared._rounds else DEFAULT_ROUNDS
    recipe = Recipe({}, learner, "", int(rounds) if learner and learner._takes_rounds else 1)
    if isinstance(declared, Inference):
        return dataclasses.replace(recipe, penalties=declared._tuned_penalties())
    pruning = Pruning(*declared._prune()) if declared._prune else None
    normalizer = spelled(declared._make_normalizer()) if declared._make_normalizer else None
    return dataclasses.replace(recipe, pruning=pruning, normalizer=normalizer)
