"""The model that a user's joint learner is making. Until it is done, the inference keeps the one that it had."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from lbj._classifiers.scoring import Scorer
from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.objective import Objective
from lbj._inference.problem import Problem
from lbj._inference.weights import InferenceWeights, assign
from lbj._joint.model import JointModel
from lbj._joint.vectors import Vector


class DraftModel:
    def __init__(
        self,
        inference: InferenceCore,
        normalizers: Mapping[Scorer | None, object],
        heads: Sequence[Any],
        model: JointModel,
    ) -> None:
        self._inference, self._normalizers, self._heads = inference, normalizers, heads
        self.model, self.objective = model, Objective(inference, model, normalizers)
        self.weights, self.has_changed = InferenceWeights(inference, self), False

    def problem(self, number: int) -> Problem:
        # Compiling the rules would not pay, since each change of the weights drops them.
        grounding, head = Grounding(self._inference.body, self.objective), self._heads[number]
        ground = GroundHead(grounding, head, grounding.one(head, position=number))
        return Problem(ground, lambda: self.objective, self._inference.built_in_solver)

    def assign(self, vector: Vector) -> None:
        assign(self.weights, vector)

    def changing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def replace(self, model: JointModel) -> None:
        self.model, self.has_changed = model, True
        self.objective = Objective(self._inference, model, self._normalizers)
