"""The settings that the build trained a declaration with."""

from __future__ import annotations

from typing import Any

from lbj import LbjError
from lbj._tools import Recipe, Trainer
from lbjc.builder import output
from lbjc.inspection.built import Built


def history_of(built: Built, declared: Any) -> output.History:
    """The build history of the package that defines the declaration, which may be an imported one."""
    package = declared.package
    history = built.history if package.module == built.module.__name__ else output.history_of(package.folder)
    return history or output.History({}, {})


def built_recipe(built: Built, trainer: Trainer) -> Recipe:
    """A model does not keep its rounds or its pruning, so the grid is walked again to the point that ranked first."""
    grid = trainer.grid()
    if len(grid) == 1:
        return grid[0]
    ranking = history_of(built, trainer.core).tuning.get(trainer.core.name)
    winner = ranking and ranking["ranking"][0]["recipe"]
    for recipe in grid:
        if winner in (str(recipe), recipe.spelled_out()):
            return recipe
    raise LbjError(f"The settings that {trainer.core.name} was tuned to are not among those that its clauses give now.")
