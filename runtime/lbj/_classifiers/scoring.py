"""Classifiers that score each label, and predict from the scores."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, cast

from lbj._classifiers.base import Classifier, In, Out
from lbj._classifiers.normalizers import OnLists, Shift, layers_of, on_lists
from lbj._classifiers.written import sense_result
from lbj._errors import LbjError, brief
from lbj._features.examples import Task
from lbj._features.labels import Labels
from lbj._features.values import Value, as_discrete
from lbj._packages import modes
from lbj._packages.caching import remembering
from lbj._packages.modes import current
from lbj._packages.package import Package, blame
from lbj._parameters import is_count

# Labels, and a score for each, where minus infinity means impossible. Once finished, a multi-label
# row has two scores for each label: of leaving it out, and of giving it.
Row: TypeAlias = tuple[Labels, list[float]]

IMPOSSIBLE = -math.inf


class Scoring(Classifier[In, Out], ABC):
    # How many objects it prefers to score at a time, if more than one.
    _batch_size: int | None = None

    def __init__(
        self,
        package: Package,
        name: str,
        *,
        returns: str,
        allowed: Callable[[In], object] | None = None,
        normalizer: Callable[[], object] | None = None,
        cached: bool = False,
        field: str | None = None,
        **declaration: Any,
    ) -> None:
        super().__init__(package, name, returns=returns, **declaration)
        self._task = Task(returns)
        self._has_labels, self._is_multi = self._task is not Task.NUMBER, self._task is Task.LABEL_SET
        self._allowed, self._make_normalizer = allowed, normalizer
        self._made_normalizer: tuple[object, OnLists] | None = None
        self._predict = remembering(name, self._predictor(), cached, field)
        self._compute = self._predict_in_any_mode
        self._sense = sense_result(name, returns, self._compute)

    @abstractmethod
    def _raw_row(self, item: In) -> Row:
        """The scores before `allowed` and any normalizer. The mode is already one of prediction."""

    @property
    def _is_free(self) -> bool:
        """Whether every value scores 0 for every object."""
        return False

    def _raw_rows(self, items: Sequence[In]) -> list[Row]:
        return [self._raw_row(item) for item in items]

    @property
    def _normalizer(self) -> OnLists | None:
        if self._make_normalizer is None:
            return None
        # Another model may have been tuned to another normalizer.
        made, version = self._made_normalizer, modes.version
        if made is None or made[0] is not version:
            made = self._made_normalizer = version, self._on_lists(self._chosen_normalizer())
        return made[1]

    def _on_lists(self, normalizer: object) -> OnLists:
        if self._is_multi and any(isinstance(each, Shift) for each in layers_of(normalizer)):
            raise LbjError(f"{self.name} gives sets of labels, so Shift cannot take it. Use a function of (0, score).")
        return on_lists(normalizer)

    def _chosen_normalizer(self) -> object:
        return self._make_normalizer and self._make_normalizer()

    def _predictor(self) -> Callable[[Any], Any]:
        return lambda item: self._answer_from(self._raw_row(item), item)

    def _predict_in_any_mode(self, item: In) -> Any:
        mode = current.mode
        if mode.predicting is None:
            return self._predict(item)
        current.mode = mode.predicting
        try:
            return self._predict(item)
        finally:
            current.mode = mode

    def _batch(self, items: Iterable[In], positions: Sequence[int] | None) -> list[Out]:
        return self._each(self._predict if current.mode.predicting is None else self._compute, items, positions)

    def _in_batches(self, items: Iterable[In], size: int) -> list[Out]:
        results: list[Out] = []
        remaining = self._gathered(items)
        while chunk := list(itertools.islice(remaining, size)):
            try:
                with modes.predicting():
                    results += map(self._answer_from, self._raw_rows(chunk), chunk)
            except Exception as error:
                blame(error, self.name, chunk)
                raise
        return results

    def _answer_from(self, raw: Row, item: In) -> Any:
        return self._best_of(self._finished(raw, item, self._normalizer)) if self._has_labels else raw[1][0]

    def local(self, item: In, /) -> Out:
        """The plain prediction, for use inside a constraint."""
        try:
            result: Out = self._predict_in_any_mode(item)
        except Exception as error:
            blame(error, self.name, item)
            raise
        return result

    def _report_calls(self) -> None:
        """From now on, tell the rules that call it. Only a classifier that rules name pays for the check."""
        self._compute = self._predict_for_rules

    def _predict_for_rules(self, item: In) -> Any:
        if (rules := current.rules) is not None:
            rules.note_call(self)
        elif current.mode.predicting is None:
            return self._predict(item)
        return self._predict_in_any_mode(item)

    def _check_trained(self) -> None:
        """Raise NotTrained if its own scores mean nothing."""

    def scores(self, item: In, /) -> dict[Any, float]:
        """The score of each label that this object may get."""
        if not self._has_labels:
            raise LbjError(f"{self.name} predicts a number, so it has no labels to score.")
        self._check_trained()
        try:
            with modes.predicting():
                labels, scores = self._finished(self._raw_row(item), item, self._normalizer)
        except Exception as error:
            blame(error, self.name, item)
            raise
        scored = zip(labels.values, scores[1::2] if self._is_multi else scores, strict=True)
        return {label: score for label, score in scored if score != IMPOSSIBLE}

    def top(self, item: In, /, k: int = 1) -> list[tuple[Any, float]]:
        """The `k` best labels with their scores, best first."""
        if not is_count(k, 0):
            raise LbjError(f"{self.name}.top needs k to be a whole number, 0 or more, not {brief(k)}.")
        return sorted(self.scores(item).items(), key=lambda pair: -pair[1])[:k]

    def value_of(self, item: In, /, allowed: Iterable[Value] | None) -> Out:
        """The best label among `allowed`."""
        scores = self.scores(item)
        labels = Labels(scores)
        among = [labels.values[index] for index in self._among(labels, allowed, at_least_one=True)]
        return cast("Out", max(among, key=scores.__getitem__))

    def _finished(self, raw: Row, item: In, normalizer: OnLists | None) -> Row:
        """The row with `allowed` and the normalizer applied."""
        labels, scores = raw
        permitted = None if self._allowed is None else self._permitted(labels, item)
        if self._is_multi:
            pairs = [[0.0, score] for score in _restricted(scores, permitted)]
            return labels, [score for pair in pairs for score in self._normalized(pair, normalizer)]
        if normalizer is None and permitted is None:
            return raw
        if permitted is None:
            return labels, self._normalized(scores, normalizer)
        scores = _restricted(self._normalized(scores, normalizer), permitted)
        if max(scores) == IMPOSSIBLE:
            raise LbjError(f"{self.name} has no label to give: every one is impossible once normalized.")
        return labels, scores

    def _normalized(self, scores: list[float], normalizer: OnLists | None) -> list[float]:
        if normalizer is None:
            return scores
        result = normalizer(scores)
        if IMPOSSIBLE in scores:
            result = [IMPOSSIBLE if old == IMPOSSIBLE else new for old, new in zip(scores, result, strict=True)]
        if not sum(result) < math.inf or max(result) == IMPOSSIBLE:
            raise LbjError(f"The normalizer of {self.name} turned {brief(scores)} into {brief(result)}.")
        return result

    def _best_of(self, row: Row) -> Any:
        labels, scores = row
        if self._is_multi:
            return frozenset(label for i, label in enumerate(labels.values) if scores[2 * i + 1] > scores[2 * i])
        return labels.values[scores.index(max(scores))]

    def _permitted(self, labels: Labels, item: In) -> Sequence[int]:
        allowed = self._allowed and self._allowed(item)
        if callable(allowed):
            allowed = allowed._as_labels(item) if isinstance(allowed, Classifier) else allowed(item)
        return self._among(labels, allowed, at_least_one=not self._is_multi)

    def _among(self, labels: Labels, allowed: Any, *, at_least_one: bool) -> Sequence[int]:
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


def _restricted(scores: list[float], permitted: Sequence[int] | None) -> list[float]:
    if permitted is None:
        return scores
    restricted = [IMPOSSIBLE] * len(scores)
    for index in permitted:
        restricted[index] = scores[index]
    return restricted
