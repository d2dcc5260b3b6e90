"""What the clauses of `learn` give at one point of their grid."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from lbj._grids import Point
from lbj._parameters import spelled
from lbj._records import record
from lbj._training.pruning import Pruning


@record
class Recipe:
    point: Point
    learner: Any
    # Equal for learners that must train alike.
    identity: str
    rounds: int
    pruning: Pruning | None = None
    # The weights of the penalties that are tuned, by their keys.
    penalties: Mapping[str, float] = field(default_factory=dict)
    # How a normalizer that is tuned is spelled.
    normalizer: str | None = None

    @property
    def run(self) -> str:
        """Recipes that differ only in their rounds or their normalizers share a run."""
        return hashlib.sha256(ascii((self.identity, self.pruning, self.penalties)).encode()).hexdigest()[:16]

    @property
    def key(self) -> str:
        return f"{self.run} {self.rounds} {self.normalizer and (self.normalizer, [*self.point.values()])}"

    def spelled_out(self) -> str:
        """A description that includes the grid point, for recipes whose short descriptions are the same."""
        return f"{self}, at {', '.join(text for _, text in self.point.values())}"

    def __str__(self) -> str:
        takes_rounds = getattr(self.learner, "takes_rounds", False)
        parts = [
            self.learner and spelled(self.learner),
            takes_rounds and f"{self.rounds} round{'s' * (self.rounds != 1)}",
            self.pruning,
            self.normalizer,
        ]
        parts += [f"{key.partition('.')[2]} = {weight:g}" for key, weight in self.penalties.items()]
        return ", ".join(str(part) for part in parts if part)
