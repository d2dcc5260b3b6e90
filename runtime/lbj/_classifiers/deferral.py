"""`deferto`: a classifier hands its least sure objects to another."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._classifiers.base import ClassifierCore
from lbj._errors import LbjError, brief
from lbj._features.labels import Labels
from lbj._learners.base import Row
from lbj._packages import modes
from lbj._packages.declaration import core_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

# So many are scored before any is deferred, so that the other classifier gets full batches.
AT_A_TIME = 16_384
# A label that the other classifier rules out is still possible, since a rule may call for it.
_LEAST = 1e-12


class Deferral:
    """Defers only once calibration has set a threshold. The classifier's scores are then log probabilities."""

    def __init__(self, core: Any) -> None:
        self._core = core

    @property
    def other(self) -> ClassifierCore:
        other: ClassifierCore = core_of(self._core.clauses.defer_to())
        return other

    def answers(self, items: Iterable[Any], threads: int) -> list[Any]:
        core, found = self._core, []
        for chunk, labels, chances, unsure in self._chunks(items, threads):
            answers = [labels.values[index] for index in chances.argmax(1).tolist()]
            for place, answer in zip(
                unsure, self.others_answers([chunk[each] for each in unsure], threads), strict=True
            ):
                is_barred = (
                    core.allowed
                    and (index := labels.find(answer)) is not None
                    and index not in core.permitted(labels, chunk[place])
                )
                if is_barred:
                    answers[place] = core.best_of(core.finished(self.row(chunk[place]), chunk[place], None))
                elif answer is not None or self.other.abstention:
                    answers[place] = answer
            found += answers
        return found

    def others_answers(self, items: list[Any], threads: int = 1) -> list[Any]:
        """The other classifier's answers, as this one's labels. None and abstentions pass unchanged."""
        other, labels = self.other, Labels(self._core.labels())
        with modes.predicting():
            answers = other.batch(items, None, threads) if items else []
        passing = (None, other.abstention()[0]) if other.abstention else (None,)
        return [each if each in passing else labels.values[self._index(labels, each)] for each in answers]

    def probabilities(self, items: Iterable[Any], threads: int) -> Iterator[NDArray[np.float64]]:
        core = self._core
        for chunk, labels, chances, unsure in self._chunks(items, threads):
            theirs = self._others_probabilities([chunk[each] for each in unsure], labels, threads)
            for place, row in zip(unsure, theirs, strict=True):
                if row.any():
                    permitted = core.permitted(labels, chunk[place]) if core.allowed else slice(None)
                    chances[place] = 0
                    chances[place, permitted] = np.maximum(row, _LEAST)[permitted]
                    chances[place] /= chances[place].sum()
            yield chances

    def rows(self, items: Sequence[Any]) -> list[Row]:
        if self._core.calibration.defers_below is None:
            own: list[Row] = self._core.own_rows(items)
            return own
        labels = self._core.declared or Labels(self._core.labels())
        parts = (np.log(np.maximum(each, _LEAST)).tolist() for each in self.probabilities(items, 1))
        return [(labels, scores) for part in parts for scores in part]

    def row(self, item: Any) -> Row:
        return self.rows([item])[0]

    def _chunks(self, items: Iterable[Any], threads: int) -> Iterator[tuple[list[Any], Labels, Any, list[int]]]:
        """Some objects, the labels, its own probabilities for them, and the places of those that it defers."""
        core = self._core
        remaining, labels = core.gathered(items), Labels(core.labels())
        while chunk := list(itertools.islice(remaining, AT_A_TIME)):
            chances = np.concatenate(list(core.own_probabilities(chunk, threads)))
            yield chunk, labels, chances, np.flatnonzero(chances.max(1) < core.calibration.defers_below).tolist()

    def _others_probabilities(self, items: list[Any], labels: Labels, threads: int) -> NDArray[np.float64]:
        """The other classifier's probabilities. An answer with no scores gets 1, and no answer gives zeros."""
        other: Any = self.other
        found = np.zeros((len(items), len(labels)))
        if items and hasattr(other, "probabilities_all"):
            found[:, self.columns(labels)] = other.probabilities_all(items, threads)
            return found
        for row, answer in zip(found, self.others_answers(items, threads), strict=True):
            row[[] if answer is None else labels.find(answer)] = 1
        return found

    def columns(self, labels: Labels) -> list[int]:
        """The place of each of the other's labels among these."""
        return [self._index(labels, each) for each in self.other.labels()]

    def _index(self, labels: Labels, label: Any) -> int:
        if (index := labels.find(label)) is None:
            raise LbjError(
                f"{self._core.name} defers to {self.other.name}, which has the label {brief(label)}, but lacks that "
                "label itself. Declare the same values for both."
            )
        return index
