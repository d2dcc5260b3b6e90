"""A declared constraint."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from lbj._classifiers.declared import Declared
from lbj._classifiers.package import Package
from lbj._inference.grounding import Grounding
from lbj._logic.statements import Statement


class Constraint(Declared):
    def __init__(
        self,
        package: Package,
        name: str,
        *,
        ground: Callable[..., None],
        statements: Iterable[Statement],
        constraints: Callable[[], Iterable[Constraint]] = tuple,
        doc: str | None = None,
    ) -> None:
        super().__init__(package, name, doc)
        self._ground, self._statements, self._constraints = ground, tuple(statements), constraints

    def __repr__(self) -> str:
        return f"<constraint {self._package.module}.{self.name}>"

    def __call__(self, *arguments: Any) -> bool:
        """Whether the unconstrained predictions satisfy its hard statements."""
        grounding: Grounding[Any] = Grounding(
            self.name, lambda grounder, given: self._ground(grounder, *given), {}, lambda _: 0.0
        )
        grounder = grounding.one(arguments)
        broken = grounder.formulas.broken(grounder.rules, grounder.formulas.best_values())
        return all(grounder.rules[index][1] < math.inf for index in broken)
