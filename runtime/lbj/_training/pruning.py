"""Dropping rare features."""

from __future__ import annotations

import dataclasses
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._errors import TrainingError, brief, did_you_mean
from lbj._features import matrices
from lbj._features.examples import ABSENT, Examples, Task
from lbj._records import record


def check_word(clause: str, word: object, options: tuple[str, ...]) -> None:
    if word not in options:
        listed = " or ".join(f'"{option}"' for option in options)
        raise TrainingError(f"`{clause}` takes {listed} here, not {brief(word)}.{did_you_mean(str(word), options)}")


@record
class Pruning:
    scope: str
    strategy: str
    threshold: float

    def __str__(self) -> str:
        return f'prune "{self.scope}" "{self.strategy}" {self.threshold:g}'

    def check(self, task: Task) -> None:
        check_word("prune", self.scope, ("global", "perClass"))
        check_word("prune", self.strategy, ("count", "percent"))
        if self.scope == "perClass" and task is not Task.LABEL:
            raise TrainingError('"perClass" needs one label for each example. Prune with "global".')
        threshold, is_count = self.threshold, self.strategy == "count"
        is_number = isinstance(threshold, numbers.Real) and not isinstance(threshold, bool)
        if not is_number or not 0 <= threshold <= (1e18 if is_count else 1) or (is_count and threshold % 1):
            wanted = "a whole number of examples" if is_count else "a share from 0 to 1, such as 0.05"
            raise TrainingError(f'`prune` by "{self.strategy}" takes {wanted}, not {brief(threshold)}.')

    def kept(self, examples: Examples) -> Examples:
        """The examples without their rare features. Counts are of all examples, or of those with the same label."""
        rows = examples.features
        if self.scope == "global":
            counts = matrices.column_totals(rows, examples.feature_count)[0]
            is_kept = self._is_enough(counts, counts.max(initial=1))
            kept = rows.renumbered(np.where(is_kept, np.arange(len(counts)), ABSENT).astype(np.int32))
            return dataclasses.replace(examples, features=dataclasses.replace(kept, firsts=rows.firsts))
        labels = examples.labels.ids[rows.owners].astype(np.int64)
        _, pair, counts = np.unique(labels << 32 | rows.ids, return_inverse=True, return_counts=True)
        counts, most_by_label = counts[pair], np.ones(examples.label_count, np.int64)
        np.maximum.at(most_by_label, labels, counts)
        return dataclasses.replace(examples, features=rows.keep(self._is_enough(counts, most_by_label[labels])))

    def _is_enough(self, counts: NDArray[np.int64], most: Any) -> NDArray[np.bool_]:
        return np.asarray((counts if self.strategy == "count" else counts / most) >= self.threshold)
