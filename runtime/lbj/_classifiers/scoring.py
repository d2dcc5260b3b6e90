"""Classifiers that score each label, and predict from the scores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from lbj._classifiers import modes
from lbj._classifiers.base import Classifier, In, Out
from lbj._classifiers.caching import remembering
from lbj._classifiers.modes import current
from lbj._classifiers.package import Package, blame
from lbj._classifiers.written import sense_result
from lbj._errors import LbjError, brief
from lbj._features.examples import Task
from lbj._features.values import Value, as_discrete
from lbj._models.labels import Labels


class Scoring(Classifier[In, Out], ABC):
    def __init__(
        self,
        package: Package,
        name: str,
        *,
        returns: str,
        allowed: Callable[[In], object] | None = None,
        cached: bool = False,
        field: str | None = None,
        **declaration: Any,
    ) -> None:
        super().__init__(package, name, returns=returns, **declaration)
        self._task = Task(returns)
        self._allowed = allowed
        self._predict = remembering(name, self._predictor(), cached, field)
        self._compute = self._predict_in_any_mode
        self._sense = sense_result(name, returns, self._compute)

    @abstractmethod
    def _raw_scores(self, item: In) -> tuple[Labels, list[float]]:
        """The labels, and the score of each. The mode is already one of prediction."""

    def _predictor(self) -> Callable[[Any], Any]:
        if self._task is Task.NUMBER:
            return lambda item: self._raw_scores(item)[1][0]
        if self._task is Task.LABEL_SET:
            return lambda item: frozenset(label for label, score in self._scores(item).items() if score > 0)
        return lambda item: self._best_of(self._scores(item))

    def _predict_in_any_mode(self, item: In) -> Any:
        mode = current.mode
        if mode.predicting is None:
            return self._predict(item)
        current.mode = mode.predicting
        try:
            return self._predict(item)
        finally:
            current.mode = mode

    def batch(self, items: Iterable[In], /) -> list[Out]:
        """The prediction for each object."""
        if current.mode.predicting is None:
            return self._each(self._predict, items)
        return super().batch(items)

    def local(self, item: In, /) -> Out:
        """The plain prediction, for use inside a constraint."""
        return self(item)

    def scores(self, item: In, /) -> dict[Value, float]:
        """The score of each label that this object may get."""
        if self._task is Task.NUMBER:
            raise LbjError(f"{self.name} predicts a number, so it has no labels to score.")
        try:
            with modes.predicting():
                return self._scores(item)
        except Exception as error:
            blame(error, self.name, item)
            raise

    def top(self, item: In, /, k: int = 1) -> list[tuple[Value, float]]:
        """The `k` best labels with their scores, best first."""
        if k < 0:
            raise LbjError(f"{self.name}.top needs k to be 0 or more, not {k}.")
        return sorted(self.scores(item).items(), key=lambda pair: -pair[1])[:k]

    def value_of(self, item: In, /, allowed: Iterable[Value] | None) -> Value:
        """The best label among `allowed`."""
        scores = self.scores(item)
        labels = Labels(scores)
        return self._best_of({labels.values[i]: scores[labels.values[i]] for i in self._among(labels, allowed)})

    def _scores(self, item: In) -> dict[Value, float]:
        labels, scores = self._raw_scores(item)
        return {labels.values[index]: scores[index] for index in self._permitted(labels, item)}

    def _permitted(self, labels: Labels, item: In) -> Iterable[int]:
        allowed = None if self._allowed is None else self._allowed(item)
        if isinstance(allowed, Classifier):
            return self._among(labels, allowed._as_labels(item))
        return self._among(labels, allowed(item) if callable(allowed) else allowed)

    def _among(self, labels: Labels, allowed: Any) -> Iterable[int]:
        """The indexes, ascending, of the labels that `allowed` holds."""
        if allowed is None:
            return range(len(labels))
        wanted = list(allowed) if isinstance(allowed, Iterable) and not isinstance(allowed, str) else [allowed]
        values = (as_discrete(f"{self.name}'s `allowed`", value) for value in wanted)
        found = {labels.find(value) for value in values if value is not None}
        indexes = sorted(index for index in found if index is not None)
        if not indexes and self._task is Task.LABEL:
            raise LbjError(
                f"{self.name} has no label to give: {brief(wanted)} are allowed, "
                f"and it has {brief(list(labels.values))}. None allows them all."
            )
        return indexes

    @staticmethod
    def _best_of(scores: dict[Value, float]) -> Value:
        return max(scores, key=scores.__getitem__)
