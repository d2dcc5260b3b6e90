"""What all classifiers can do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from lbj._classifiers import modes
from lbj._classifiers.declared import Declared
from lbj._classifiers.package import Package, blame
from lbj._errors import LbjError
from lbj._features.examples import Task
from lbj._features.names import name_of
from lbj._features.sink import Sink
from lbj._features.values import Value
from lbj._metrics import report
from lbj._models.labels import Values

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out")

Sense: TypeAlias = Callable[[Any, Sink], None]
# Declarations come in any order, so one names another through a function.
Labeler: TypeAlias = "Callable[[], Classifier[Any, Any]]"


class Classifier(Declared, Generic[In, Out]):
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
    ) -> None:
        super().__init__(package, name, doc)
        self._returns, self._labeler = returns, labeler
        self._declared = None if values is None else values.labels

    def __repr__(self) -> str:
        return f"<{self._returns} classifier {self._package.module}.{self.name}>"

    def __call__(self, item: In, /) -> Out:
        try:
            return self._compute(item)
        except Exception as error:
            blame(error, self.name, item)
            raise

    def batch(self, items: Iterable[In], /) -> list[Out]:
        """The result for each object."""
        return self._batch(items, None)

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
    def labels(self) -> tuple[Value, ...]:
        """The values that this classifier can return."""
        if self._declared is None:
            raise LbjError(f'{self.name} has no list of labels. Declare one: discrete{{"a", "b"}}.')
        return self._declared.values

    @property
    def is_training(self) -> bool:
        """Whether this classifier's training examples are being extracted, in this thread."""
        return modes.current.mode.training is self

    def test(self, items: Iterable[In], /) -> report.Report:
        """Score the predictions for these objects against their gold values."""
        gold_of = self._gold()
        golds: list[Any] = []
        positions: list[int] = []
        seen = 0

        def labelled() -> Iterator[In]:
            nonlocal seen
            for seen, item in enumerate(items, 1):
                try:
                    gold = gold_of(item)
                except Exception as error:
                    blame(error, self.name, item, seen - 1)
                    raise
                if gold is not None:
                    golds.append(gold)
                    positions.append(seen - 1)
                    yield item

        with modes.entered(modes.Mode()):
            results = self._results_to_test(labelled(), positions)
        if not golds:
            raise LbjError(f"{self.name} has nothing to be tested on: {none_labelled(seen)}.")
        return self._report(self.name, golds, results, seen - len(golds))

    def _results_to_test(self, items: Iterable[In], positions: Sequence[int]) -> list[Any]:
        return self._batch(items, positions)

    def _report(self, name: str, golds: list[Any], results: list[Any], unlabelled: int) -> report.Report:
        return _REPORTS[self._returns](name, golds, results, unlabelled)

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
