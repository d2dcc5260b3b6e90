"""The weights that a `weightedby` clause gives to examples."""

from __future__ import annotations

import math
import numbers
from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._blame import blame
from lbj._classifiers.labelled import Labelled
from lbj._errors import TrainingError, brief
from lbj._features.examples import Examples, Task

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Weighing:
    def __init__(self, name: str, weight_of: Callable[[Any], object]) -> None:
        self._name, self._weight_of = name, weight_of
        # NaN stands for "balanced".
        self._given = array("d")

    def each(self, labelled: Labelled) -> Iterator[Any]:
        """Weighs the objects as they pass."""
        for item in labelled:
            try:
                weight = self._weight_of(item)
                self._given.append(self._checked(weight(item) if callable(weight) else weight))
            except Exception as error:
                blame(error, self._name, item, labelled.position(len(self._given)))
                raise
            yield item

    def _checked(self, weight: object) -> float:
        if isinstance(weight, str) and weight == "balanced":
            return math.nan
        if isinstance(weight, numbers.Real | np.bool_) and 0 <= float(weight) < math.inf:
            return float(weight)
        raise TrainingError(
            f'{self._name}\'s `weightedby` gave {brief(weight)}. It takes a finite number, 0 or more, or "balanced".'
        )

    def weights(self) -> NDArray[np.float64]:
        """They are to be `settled` once all the examples are together."""
        return np.array(self._given)


def settled(name: str, examples: Examples) -> Examples:
    if (weights := examples.weights) is None:
        return examples
    if (is_balanced := np.isnan(weights)).any():
        if examples.vocabulary.task is not Task.LABEL:
            raise TrainingError(f'{name} cannot be "balanced": that needs one label for each example.')
        counts, weights = np.bincount(examples.labels.ids), weights.copy()
        weights[is_balanced] = len(weights) / (np.count_nonzero(counts) * counts[examples.labels.ids[is_balanced]])
    if len(weights) and not weights.any():
        raise TrainingError(f"{name} has nothing to learn from: `weightedby` gave 0 to every example.")
    return replace(examples, weights=weights)
