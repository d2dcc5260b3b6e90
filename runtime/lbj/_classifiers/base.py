"""What all classifiers can do."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeAlias

from lbj._blame import blame
from lbj._classifiers.labelled import Labelled
from lbj._errors import LbjError
from lbj._features.examples import Task
from lbj._features.extractor import Extractor
from lbj._features.labels import Values
from lbj._features.names import name_of
from lbj._features.sink import Sink
from lbj._metrics import measures, report
from lbj._packages import modes
from lbj._packages.ahead import unrefilled
from lbj._packages.declaration import Declaration, core_of

Sense: TypeAlias = Callable[[Any, Sink], None]


@dataclass
class Tested:
    """The gold value and the prediction for each labelled object."""

    gold: list[Any] = field(default_factory=list)
    predicted: list[Any] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)
    unlabelled: int = 0

    def score(self, metric: measures.Metric) -> float:
        return metric(self.gold, self.predicted, self.objects)


class ClassifierCore(Declaration):
    # The result for an object, and its features. Subclasses set both to the fastest that serve.
    compute: Callable[[Any], Any]
    sense: Sense
    # Whether its calls in a formula are variables.
    has_variables = False

    def __init__(
        self,
        *head: Any,
        returns: str,
        values: Values | None = None,
        labeler: Callable[[], Any] | None = None,
        **more: Any,
    ) -> None:
        """Declarations come in any order, so one names its labeler through a function."""
        super().__init__(*head, **more)
        self.returns, self.labeler = returns, labeler
        self.declared = None if values is None else values.labels

    def checked_objects(self, items: Iterable[Any], method: str) -> Iterable[Any]:
        if isinstance(items, str | PurePath) and os.path.isfile(items):  # noqa: PTH113 (never raises)
            raise LbjError(f"{self.name}.{method} takes an iterable of objects, such as read_csv(path), not a path.")
        return items

    def gathered(self, items: Iterable[Any]) -> Iterator[Any]:
        return unrefilled(items, f"{self.name}.batch reads ahead")

    def batch(self, items: Iterable[Any], positions: Callable[[int], int] | None) -> list[Any]:
        """`positions` gives an object's place in the user's data from its index, if some were skipped."""
        return self.each(self.compute, items, positions)

    def each(
        self, compute: Callable[[Any], Any], items: Iterable[Any], positions: Callable[[int], int] | None
    ) -> list[Any]:
        results: list[Any] = []
        for item in items:
            try:
                results.append(compute(item))
            except Exception as error:
                blame(error, self.name, item, len(results) if positions is None else positions(len(results)))
                raise
        return results

    def features(self, item: object) -> dict[str, float]:
        return strengths_by_name(Extractor(self.name, self.sense).sensed(item))

    def labels(self) -> tuple[Any, ...]:
        if self.declared is None:
            raise LbjError(f'{self.name} has no list of labels. Declare one: discrete{{"a", "b"}}.')
        return self.declared.values

    def test(self, items: Iterable[Any], metric: measures.Metric | None) -> report.Report:
        tested = self.tested(items, keeps_objects=metric is not None and metric.needs_objects)
        return self.measured(self.name, tested, metric)

    def tested(self, items: Iterable[Any], *, keeps_objects: bool) -> Tested:
        with modes.entered(modes.Mode()):
            labelled = self.labelled(items)
            given, objects = itertools.tee(labelled) if keeps_objects else (labelled, iter(()))
            predicted = self.results_to_test(given, labelled.position)
        if not labelled.golds:
            raise LbjError(f"{self.name} has nothing to be tested on: {none_labelled(labelled.unlabelled)}.")
        return Tested(labelled.golds, predicted, list(itertools.islice(objects, len(predicted))), labelled.unlabelled)

    def labelled(self, items: Iterable[Any]) -> Labelled:
        return Labelled(self.name, items, self.gold(), lambda gold: frozenset(gold) if isinstance(gold, list) else gold)

    @cached_property
    def metric(self) -> measures.Metric | None:
        """What its `testingMetric` clause gives."""
        clause = self.clauses.metric
        return None if clause is None else measures.metric_for(self.name, Task(self.returns), clause())

    def measured(self, name: str, tested: Tested, metric: measures.Metric | None) -> report.Report:
        plain = _REPORTS[self.returns](name, tested.gold, tested.predicted, tested.unlabelled)
        if metric is None:
            return plain
        return replace(plain, metrics={**plain.metrics, metric.name: tested.score(metric)})

    def results_to_test(self, items: Iterable[Any], positions: Callable[[int], int]) -> list[Any]:
        return self.batch(items, positions)

    def gold(self) -> Callable[[Any], Any]:
        """The function that gives an object's gold value, or None if it is unlabelled."""
        if self.labeler is None:
            raise LbjError(f"{self.name} has no gold values. Name a labeler after `learn` or `labeledby`.")
        labeler = core_of(self.labeler())
        gold: Callable[[Any], Any] = labeler.as_labels if self.returns == Task.LABEL_SET.value else labeler.compute
        return gold

    def as_labels(self, item: Any) -> Any:
        """The result as a collection of labels, or None for an unlabelled object."""
        value: Any = self.compute(item)
        return value if value is None or isinstance(value, list | frozenset) else [value]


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
