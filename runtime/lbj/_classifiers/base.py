"""What all classifiers can do."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from lbj._classifiers.dataset import FOLD
from lbj._errors import LbjError
from lbj._features.examples import Task
from lbj._features.labels import Values
from lbj._features.names import name_of
from lbj._features.sink import Sink
from lbj._metrics import measures, report
from lbj._packages import modes
from lbj._packages.calls import Function
from lbj._packages.declaration import Declared
from lbj._packages.package import Package, blame
from lbj._packages.snapshots import Snapshot

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out")

Sense: TypeAlias = Callable[[Any, Sink], None]
# Declarations come in any order, so one names another through a function.
Labeler: TypeAlias = "Callable[[], Classifier[Any, Any]]"


@dataclass
class Tested:
    """The gold value and the prediction for each labelled object."""

    gold: list[Any] = field(default_factory=list)
    predicted: list[Any] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)
    unlabelled: int = 0

    def score(self, metric: measures.Metric) -> float:
        return metric(self.gold, self.predicted, self.objects)


class Classifier(Declared, Function, Generic[In, Out]):
    """A function from an object to features, declared in a spec."""

    # The result for an object, and its features. Subclasses set both to the fastest that serve.
    _compute: Callable[[Any], Out]
    _sense: Sense

    def __init__(
        self,
        package: Package,
        name: str,
        *,
        returns: str,
        doc: str | None = None,
        values: Values | None = None,
        labeler: Labeler | None = None,
        test_on: Callable[[], Iterable[In]] | None = None,
    ) -> None:
        super().__init__(package, name, doc)
        self._returns, self._labeler, self._test_on = returns, labeler, test_on
        self._declared = None if values is None else values.labels

    def __repr__(self) -> str:
        return f"<{self._returns} classifier {self._package.module}.{self.name}>"

    if TYPE_CHECKING:

        def __call__(self, item: In, /) -> Out: ...

    def batch(self, items: Iterable[In], /) -> list[Out]:
        """The result for each object."""
        return self._batch(self._objects(items, "batch"), None)

    def _objects(self, items: Iterable[In], method: str) -> Iterable[In]:
        if isinstance(items, str | PurePath) and os.path.isfile(items):  # noqa: PTH113 (never raises)
            raise LbjError(f"{self.name}.{method} takes an iterable of objects, such as read_csv(path), not a path.")
        return items

    def _gathered(self, items: Iterable[In]) -> Iterator[In]:
        """The objects, for a caller that reads ahead. One that is refilled as it is read would answer for them all."""
        if isinstance(items, list | tuple):
            yield from items
            return
        last = None
        for item in items:
            if last is not None and last.subject is item and not last.is_unchanged():
                raise LbjError(
                    f"{self.name}.batch reads ahead, so it cannot take one {type(item).__name__} that is refilled "
                    "for each object. Give it a copy each time."
                )
            last = Snapshot(item) if isinstance(item, dict | list) else None
            yield item

    def _batch(self, items: Iterable[In], positions: Sequence[int] | None) -> list[Out]:
        """`positions` are the objects' places in the user's data, if some were skipped."""
        return self._each(self._compute, items, positions)

    def _each(self, compute: Callable[[In], Any], items: Iterable[In], positions: Sequence[int] | None) -> list[Any]:
        results: list[Any] = []
        for item in items:
            try:
                results.append(compute(item))
            except Exception as error:
                blame(error, self.name, item, len(results) if positions is None else positions[len(results)])
                raise
        return results

    def features(self, item: In, /) -> dict[str, float]:
        """Each feature's readable name, with its strength."""
        return strengths_by_name(self._sensed(self._sense, item))

    @property
    def labels(self) -> tuple[Any, ...]:
        """The values that this classifier can return."""
        if self._declared is None:
            raise LbjError(f'{self.name} has no list of labels. Declare one: discrete{{"a", "b"}}.')
        return self._declared.values

    @property
    def is_training(self) -> bool:
        """Whether this classifier's training examples are being extracted, in this thread."""
        return modes.learner_in_training() is self

    def test(self, items: Iterable[In], /, metric: Callable[..., float] | None = None) -> report.Report:
        """Score the predictions for these objects against their gold values. `metric` adds a figure."""
        measure = self._metric if metric is None else measures.metric_for(self.name, Task(self._returns), metric)
        tested = self._tested(self._objects(items, "test"), keeps_objects=measure is not None and measure.needs_objects)
        return self._measured(self.name, tested, measure)

    def _tested(self, items: Iterable[In], *, keeps_objects: bool) -> Tested:
        tested, positions = Tested(), list[int]()
        with modes.entered(modes.Mode()):
            tested.predicted = self._results_to_test(self._labelled(items, tested, positions, keeps_objects), positions)
        if not tested.gold:
            raise LbjError(f"{self.name} has nothing to be tested on: {none_labelled(tested.unlabelled)}.")
        return tested

    def _labelled(self, items: Iterable[In], tested: Tested, positions: list[int], keeps_objects: bool) -> Iterator[In]:
        """The objects that have gold values. Those go to `tested`, and their places to `positions`."""
        gold_of = self._gold()
        for position, item in enumerate(items):
            if item is FOLD:
                continue
            try:
                gold = gold_of(item)
            except Exception as error:
                blame(error, self.name, item, position)
                raise
            if gold is None:
                tested.unlabelled += 1
                continue
            tested.gold.append(frozenset(gold) if isinstance(gold, list) else gold)
            positions.append(position)
            if keeps_objects:
                tested.objects.append(item)
            yield item

    @property
    def _metric(self) -> measures.Metric | None:
        """What its `testingMetric` clause gives."""
        return None

    def _measured(self, name: str, tested: Tested, metric: measures.Metric | None) -> report.Report:
        plain = _REPORTS[self._returns](name, tested.gold, tested.predicted, tested.unlabelled)
        if metric is None:
            return plain
        return replace(plain, metrics={**plain.metrics, metric.name: tested.score(metric)})

    def _results_to_test(self, items: Iterable[In], positions: Sequence[int]) -> list[Any]:
        return self._batch(items, positions)

    def _gold(self) -> Callable[[Any], Any]:
        """The function that gives an object's gold value, or None if it is unlabelled."""
        if self._labeler is None:
            raise LbjError(f"{self.name} has no gold values. Name a labeler after `learn` or `labeledby`.")
        labeler = self._labeler()
        return labeler._as_labels if self._returns == Task.LABEL_SET.value else labeler._compute

    def _as_labels(self, item: Any) -> Any:
        """The result as a collection of labels, or None for an unlabelled object."""
        value: Any = self._compute(item)
        return value if value is None or isinstance(value, list | frozenset) else [value]

    def _sensed(self, sense: Sense, item: object) -> Sink:
        sink = Sink()
        try:
            sense(item, sink)
        except Exception as error:
            blame(error, self.name, item)
            raise
        return sink


_REPORTS: dict[str, Callable[[str, Any, Any, int], report.Report]] = {
    Task.LABEL.value: report.label_report,
    Task.LABEL_SET.value: report.label_set_report,
    Task.NUMBER.value: report.number_report,
}


def strengths_by_name(sink: Sink) -> dict[str, float]:
    strengths: dict[str, float] = {}
    for key, strength in sink.items():
        name = name_of(key)
        strengths[name] = strengths.get(name, 0.0) + strength
    return strengths


def none_labelled(count: int) -> str:
    return f"its labeler returned None for all {count:,} objects" if count else "the data has no objects"
