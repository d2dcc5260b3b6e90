"""A declared constraint."""

from __future__ import annotations

import math
from typing import Any

from lbj._inference.grounding import Grounding
from lbj._inference.invocable import Invocable
from lbj._inference.objective import Objective
from lbj._joint.model import JointModel
from lbj._logic import evaluation


class Constraint(Invocable):
    def __call__(self, *arguments: Any) -> bool:
        """Whether the unconstrained predictions satisfy its hard statements."""
        objective = Objective(self, JointModel(self.name, dict.fromkeys(self._keyed, 0.0)), {})
        grounder = Grounding[Any](lambda grounder, given: self._body(grounder, *given), objective).one(arguments)
        broken = evaluation.broken(grounder.formulas, grounder.rules, grounder.formulas.best_values())
        return all(grounder.rules[index][1] < math.inf for index in broken)
