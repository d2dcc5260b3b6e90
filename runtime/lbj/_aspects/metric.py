"""The weighted aspect-based metric."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lbj._aspects.space import aspects_of, check_weights
from lbj._errors import LbjError
from lbj._features.examples import Task
from lbj._features.values import text_of
from lbj._metrics.measures import Metric
from lbj._parameters import bad_parameter


@dataclass(frozen=True)
class WAM(Metric):
    """The mean share of a label's aspects that are right, nulls included.

    The aspects are those that `weights` names, or else, weighing the same, those of the gold labels.
    """

    aspects: Callable[[Any], Mapping[str, Any]]
    weights: Mapping[str, float] | None = None

    tasks = frozenset({Task.LABEL})

    def __post_init__(self) -> None:
        if not callable(self.aspects):
            raise bad_parameter(self, "aspects", "a function from a label to a dict of its aspects")
        check_weights(self, self.weights)

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        @functools.cache
        def split(label: Any) -> dict[str, str]:
            return {name: text_of(value) for name, value in aspects_of(self.aspects, label).items()}

        weights = self.weights or {name: 1.0 for label in gold for name in split(label)}
        if not any(weights.values()):
            raise LbjError("WAM needs gold labels that have aspects, and a weight above 0.")
        pairs = [(split(truth), split(guess)) for truth, guess in zip(gold, predicted, strict=True)]
        right = (
            weight * sum(one.get(name) == other.get(name) for one, other in pairs) for name, weight in weights.items()
        )
        return math.fsum(right) / (len(pairs) * sum(weights.values()))
