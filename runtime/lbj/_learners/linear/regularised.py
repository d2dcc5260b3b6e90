"""What the learners share that minimise a regularised loss over all the examples."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from lbj._errors import TrainingError
from lbj._features import matrices
from lbj._features.balance import rates_of
from lbj._features.examples import Examples, Task
from lbj._learners.base import Algorithm
from lbj._learners.linear.fit import NEVER, BatchLearner, LinearFit
from lbj._learners.linear.weights import Weights
from lbj._parameters import check_among, check_count, check_number


def refuse_online(learner: Algorithm) -> TrainingError:
    return TrainingError(f"{type(learner).__name__} cannot learn from one example. Call train with all of them.")


def unit_targets(examples: Examples) -> Iterator[Any]:
    """What to fit an estimator to: once for labels or numbers, and once for each label of sets."""
    labels = examples.labels
    if examples.vocabulary.task is not Task.LABEL_SET:
        yield examples.numbers if examples.vocabulary.task is Task.NUMBER else labels.ids
        return
    owners = labels.owners
    for label in range(examples.label_count):
        yield np.bincount(owners[labels.ids == label], minlength=len(examples))


@dataclass(frozen=True)
class Regularised(BatchLearner):
    C: float = 1.0
    _: KW_ONLY
    class_weight: str | None = None
    max_iter: int = 1000

    goes_on = False

    def __post_init__(self) -> None:
        check_number(self, "C", above=0)
        check_among(self, "class_weight", ["balanced", None])
        check_count(self, "max_iter")

    @abstractmethod
    def _coefficients(self, examples: Examples, targets: Any) -> Any:
        """A row for each class of the targets, with its bias first. Of two classes, only the second has one."""

    def _warn_of_stop(self) -> None:
        warnings.warn(f"{type(self).__name__} stopped at max_iter. Raise it, or scale the features.", stacklevel=1)

    def step_fit(self, fit: LinearFit, examples: Examples) -> None:
        raise refuse_online(self)

    def _solve(self, fit: LinearFit, examples: Examples) -> None:
        self.check_available()
        task = examples.vocabulary.task
        # A row for each label, with its bias first.
        table = np.zeros((examples.label_count, max(examples.feature_count, 1) + 1), np.float32)
        table[:, 0] = NEVER
        gains = None if (rates := rates_of(examples)) is None else np.sqrt(rates)
        rows = examples.features
        if gains is not None and rows.strengths is not None:
            examples = replace(examples, features=replace(rows, strengths=matrices.strengths_times(rows, gains)))
        for unit, targets in enumerate(unit_targets(examples)):
            met = np.unique(targets)
            if task is not Task.NUMBER and len(met) == 1:
                table[met if task is Task.LABEL else unit, 0] = 0 if task is Task.LABEL else 2 * met[0] - 1
                continue
            found = self._coefficients(examples, targets)
            if task is Task.LABEL:
                table[met] = np.vstack([np.zeros_like(found), found]) if len(met) == 2 else found
            else:
                table[unit] = found
        table[:, 1:] *= 1 if gains is None else gains
        if not np.isfinite(table).all():
            raise FloatingPointError
        columns = table.T[: examples.feature_count + 1]
        is_used = columns != 0
        sizes, labels = is_used.sum(axis=1, dtype=np.int32), is_used.nonzero()[1].astype(np.int32)
        fit.weights = Weights.from_arrays(examples.label_count, sizes, labels, columns[is_used])
