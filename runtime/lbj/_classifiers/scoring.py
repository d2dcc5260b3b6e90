"""Classifiers that score each label, and predict from the scores."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._blame import blame
from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.deferral import AT_A_TIME, Deferral
from lbj._classifiers.marks import Chance
from lbj._classifiers.normalizers import OnLists, Shift, Sigmoid, Softmax, layers_of, on_lists, slope_of
from lbj._classifiers.written import sense_result
from lbj._errors import LbjError, brief
from lbj._features.examples import Task
from lbj._features.labels import Labels
from lbj._features.values import as_discrete
from lbj._learners.base import Row
from lbj._packages import modes
from lbj._packages.caching import remembering
from lbj._packages.calls import Function, this_call
from lbj._packages.declaration import core_of
from lbj._packages.modes import current
from lbj._storage.calibration import Calibration, Temperature, probabilities_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

IMPOSSIBLE = -math.inf


class Scorer(ClassifierCore, ABC):
    # Whether joint training has anything to teach it.
    can_learn = False

    def __init__(
        self,
        *head: Any,
        returns: str,
        allowed: Callable[[Any], object] | None = None,
        normalizer: Callable[[], object] | None = None,
        cached: bool = False,
        field: str | None = None,
        **declaration: Any,
    ) -> None:
        super().__init__(*head, returns=returns, **declaration)
        self.task = Task(returns)
        self.has_variables, self.is_multi = self.task is not Task.NUMBER, self.task is Task.LABEL_SET
        self.allowed, self.make_normalizer = allowed, normalizer
        self._made_normalizer: tuple[object, OnLists] | None = None
        self.is_cached = cached or field is not None
        self.deferral = None if self.clauses.defer_to is None else Deferral(self)
        # The scores before `allowed` and any normalizer. The mode is already one of prediction.
        self.raw_row: Callable[[Any], Row] = self.own_row if self.deferral is None else self.deferral.row
        self.raw_rows: Callable[[Sequence[Any]], list[Row]] = (
            self.own_rows if self.deferral is None else self.deferral.rows
        )
        self._predict = remembering(self.instance, self.name, self._predictor(), cached, field)
        self.compute = self._predict_in_any_mode
        self.sense = sense_result(self.name, returns, self.compute)

    @abstractmethod
    def own_row(self, item: Any) -> Row:
        """The classifier's own scores: what `raw_row` gives when nothing is deferred."""

    @property
    def batch_size(self) -> int | None:
        """How many objects it prefers to score at a time, if more than one."""
        return AT_A_TIME if self.active_deferral else self.own_batch_size

    @property
    def own_batch_size(self) -> int | None:
        return None

    @property
    def is_free(self) -> bool:
        """Whether every value scores 0 for every object."""
        return False

    def own_rows(self, items: Sequence[Any]) -> list[Row]:
        return [self.own_row(item) for item in items]

    @property
    def active_deferral(self) -> Deferral | None:
        """The deferral, or None until calibration has found its threshold."""
        return None if self.deferral is None or self.calibration.defers_below is None else self.deferral

    @property
    def abstention(self) -> Callable[[], tuple[Any, Any]] | None:
        """Its own clause, or else that of the classifier that it defers to."""
        return self.clauses.abstain or (None if self.deferral is None else self.deferral.other.abstention)

    @property
    def normalizer(self) -> OnLists | None:
        if self.make_normalizer is None:
            return None
        # Another model may have been tuned to another normalizer.
        made, version = self._made_normalizer, self.instance.version
        if made is None or made[0] is not version:
            made = self._made_normalizer = version, self.on_lists(self.chosen_normalizer())
        return made[1]

    def on_lists(self, normalizer: object) -> OnLists:
        if self.is_multi and any(isinstance(each, Shift) for each in layers_of(normalizer)):
            raise LbjError(f"{self.name} gives sets of labels, so Shift cannot take it. Use a function of (0, score).")
        return on_lists(normalizer)

    def chosen_normalizer(self) -> object:
        return self.make_normalizer and self.make_normalizer()

    def _predictor(self) -> Callable[[Any], Any]:
        def predict(item: Any) -> Any:
            if self.clauses.abstain is None and (deferral := self.active_deferral):
                return deferral.answers([item], 1)[0]
            return self._answer_from(self.raw_row(item), item)

        return predict

    def _predict_in_any_mode(self, item: Any) -> Any:
        if current.rules is None and current.mode.predicting is None:
            return self._predict(item)
        self._check_caller()
        with modes.predicting():
            return self._predict(item)

    @contextlib.contextmanager
    def _predicting(self) -> Iterator[None]:
        with modes.predicting():
            this_call().note(self.instance)
            yield

    def _check_caller(self) -> None:
        if (rules := current.rules) is not None and self.has_variables:
            rules.check_call(self)

    def answer_all(self, items: Iterable[Any], threads: int = 1) -> list[Any]:
        self._check_caller()
        with modes.predicting():
            return super().answer_all(items, threads)

    def batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int = 1) -> list[Any]:
        if self.is_cached or not (deferral := self.active_deferral):
            return self.own_batch(items, positions, threads)
        if self.clauses.abstain is not None:
            return self.in_batches(items, AT_A_TIME)
        with modes.predicting():
            return deferral.answers(items, threads)

    def own_batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int) -> list[Any]:
        return self.each(self._predict if current.mode.predicting is None else self.compute, items, positions)

    def in_batches(self, items: Iterable[Any], size: int) -> list[Any]:
        results: list[Any] = []
        remaining = self.gathered(items)
        while chunk := list(itertools.islice(remaining, size)):
            try:
                with modes.predicting():
                    results += map(self._answer_from, self.raw_rows(chunk), chunk)
            except Exception as error:
                blame(error, self.name, chunk)
                raise
        return results

    def _answer_from(self, raw: Row, item: Any) -> Any:
        if not self.has_variables:
            return raw[1][0]
        if self.clauses.abstain is not None:
            scores = self.logits(raw, item)[1]
            confidence = max(probabilities_of(scores, False, self.temperature.sharpness_for(scores)))
            if confidence < self.calibration.thresholds.get(self.name, 0):
                return self.clauses.abstain()[0]
        return self.best_of(self.finished(raw, item, self.normalizer))

    def all_chosen(self, items: Sequence[Any]) -> list[Any]:
        return [self.best_of(self.finished(self.raw_row(item), item, self.normalizer)) for item in items]

    @property
    def calibration(self) -> Calibration:
        return Calibration() if self.store is None else self.store.load().calibration

    @property
    def temperature(self) -> Temperature:
        """The temperature that turns its logits into probabilities."""
        return Temperature() if self.active_deferral else self.own_temperature

    @property
    def own_temperature(self) -> Temperature:
        """The temperature without deferral. Training's estimate is dropped if a normalizer bends the scores."""
        if (calibration := self.calibration).fitted is not None or calibration.estimate is None:
            return calibration.fitted or Temperature()
        if self.make_normalizer is None:
            return calibration.estimate.temperature
        chosen = self.chosen_normalizer()
        slope = slope_of(chosen.inner if isinstance(chosen, Softmax | Sigmoid) else chosen)
        return Temperature() if slope is None else calibration.estimate.temperature.for_scale(slope)

    def logits(self, raw: Row, item: Any) -> Row:
        """Like `finished`, but without an outer Softmax or Sigmoid, which would already make probabilities."""
        if self.make_normalizer is not None and isinstance(chosen := self.chosen_normalizer(), Softmax | Sigmoid):
            return self.finished(raw, item, None if chosen.inner is None else on_lists(chosen.inner))
        return self.finished(raw, item, self.normalizer)

    def _check_has_labels(self) -> None:
        if not self.has_variables:
            raise LbjError(f"{self.name} predicts a number, so it has no labels to give probabilities to.")
        self.check_trained()

    def logits_of(self, item: Any) -> Row:
        self._check_has_labels()
        try:
            with self._predicting():
                return self.logits(self.raw_row(item), item)
        except Exception as error:
            blame(error, self.name, item)
            raise

    def logits_of_all(self, items: Sequence[Any]) -> list[Row]:
        if (size := self.batch_size) is None:
            return [*map(self.logits_of, items)]
        self._check_has_labels()
        found: list[Row] = []
        for chunk in (items[start : start + size] for start in range(0, len(items), size)):
            try:
                with self._predicting():
                    found += map(self.logits, self.raw_rows(chunk), chunk)
            except Exception as error:
                blame(error, self.name, chunk)
                raise
        return found

    def probabilities(self, item: Any, /) -> dict[Any, float]:
        return self.by_label(row := self.logits_of(item), self.temperature.sharpness_for(row[1]))

    def probabilities_all(self, items: Iterable[Any], threads: int) -> NDArray[np.float64]:
        self._check_has_labels()
        with this_call().on(threads), self._predicting():
            each = deferral.probabilities if (deferral := self.active_deferral) else self.own_probabilities
            parts = list(each(self.checked_objects(items, "probabilities_all"), threads))
            return np.concatenate(parts) if parts else np.zeros((0, len(self.labels())))

    def own_probabilities(self, items: Iterable[Any], threads: int) -> Iterator[NDArray[np.float64]]:
        """A matrix for each run of the objects."""
        labels, size = self.labels(), self.own_batch_size
        remaining = iter(items) if size is None else self.gathered(items)
        while chunk := list(itertools.islice(remaining, size or 1)):
            try:
                rows = map(self.logits, self.own_rows(chunk), chunk)
                chances = [self.by_label(row, self.own_temperature.sharpness_for(row[1])) for row in rows]
            except Exception as error:
                blame(error, self.name, chunk if size else chunk[0])
                raise
            yield np.array([[each.get(label, 0.0) for label in labels] for each in chances])

    def chance_among(self, items: Sequence[Any]) -> Chance:
        at = functools.cache(lambda place: self.probabilities(items[place]))
        return lambda tests: math.prod(share_passing(at(place), test) for place, test in tests.items())

    def by_label(self, row: Row, sharpness: float) -> dict[Any, float]:
        return dict(zip(row[0].values, probabilities_of(row[1], self.is_multi, sharpness), strict=True))

    def local(self, item: Any, /) -> Any:
        try:
            with self._predicting():
                return self._predict(item)
        except Exception as error:
            blame(error, self.name, item)
            raise

    def check_trained(self) -> None:
        """Raise NotTrained if its own scores mean nothing."""

    def scores(self, item: Any, /) -> dict[Any, float]:
        if not self.has_variables:
            raise LbjError(f"{self.name} predicts a number, so it has no labels to score.")
        self.check_trained()
        try:
            with self._predicting():
                labels, scores = self.finished(self.raw_row(item), item, self.normalizer)
        except Exception as error:
            blame(error, self.name, item)
            raise
        scored = zip(labels.values, scores[1::2] if self.is_multi else scores, strict=True)
        return {label: score for label, score in scored if score != IMPOSSIBLE}

    def finished(self, raw: Row, item: Any, normalizer: OnLists | None) -> Row:
        """The row with `allowed` and the normalizer applied.

        For a set of labels it then has two scores for each: of leaving it out, and of giving it.
        """
        labels, scores = raw
        permitted = None if self.allowed is None else self.permitted(labels, item)
        if self.is_multi:
            pairs = [[0.0, score] for score in _restricted(scores, permitted)]
            return labels, [score for pair in pairs for score in self.normalized(pair, normalizer)]
        if normalizer is None and permitted is None:
            return raw
        if permitted is None:
            return labels, self.normalized(scores, normalizer)
        scores = _restricted(self.normalized(scores, normalizer), permitted)
        if max(scores) == IMPOSSIBLE:
            raise LbjError(f"{self.name} has no label to give: every one is impossible once normalized.")
        return labels, scores

    def normalized(self, scores: list[float], normalizer: OnLists | None) -> list[float]:
        if normalizer is None:
            return scores
        result = normalizer(scores)
        if IMPOSSIBLE in scores:
            result = [IMPOSSIBLE if old == IMPOSSIBLE else new for old, new in zip(scores, result, strict=True)]
        if not sum(result) < math.inf or max(result) == IMPOSSIBLE:
            raise LbjError(f"The normalizer of {self.name} turned {brief(scores)} into {brief(result)}.")
        return result

    def best_of(self, row: Row) -> Any:
        labels, scores = row
        if self.is_multi:
            return frozenset(label for i, label in enumerate(labels.values) if scores[2 * i + 1] > scores[2 * i])
        return labels.values[scores.index(max(scores))]

    def permitted(self, labels: Labels, item: Any) -> Sequence[int]:
        allowed = self.allowed and self.allowed(item)
        if callable(allowed):
            allowed = core_of(allowed).as_labels(item) if isinstance(allowed, Function) else allowed(item)
        return self.among(labels, allowed, at_least_one=not self.is_multi)

    def among(self, labels: Labels, allowed: Any, *, at_least_one: bool) -> Sequence[int]:
        """The indexes, ascending, of the labels that `allowed` holds."""
        if allowed is None:
            allowed = labels.values
        wanted = list(allowed) if isinstance(allowed, Iterable) and not isinstance(allowed, str) else [allowed]
        if {*map(type, wanted)} == {str}:
            found = {*map(labels.by_text.get, wanted)}
        else:
            values = (as_discrete(f"{self.name}'s `allowed`", value) for value in wanted)
            found = {labels.find(value) for value in values if value is not None}
        indexes = sorted([index for index in found if index is not None])
        if at_least_one and not indexes:
            raise LbjError(
                f"{self.name} has no label to give: {brief(wanted)} are allowed, "
                f"and it has {brief(list(labels.values))}. None allows them all."
            )
        return indexes


def share_passing(chances: Mapping[Any, float], test: Callable[[Any], bool]) -> float:
    return math.fsum(chance for label, chance in chances.items() if test(label))


def _restricted(scores: list[float], permitted: Sequence[int] | None) -> list[float]:
    if permitted is None:
        return scores
    restricted = [IMPOSSIBLE] * len(scores)
    for index in permitted:
        restricted[index] = scores[index]
    return restricted
