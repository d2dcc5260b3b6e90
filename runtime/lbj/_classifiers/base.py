"""What all classifiers can do."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeAlias, TypeVar

from lbj._classifiers import modes
from lbj._classifiers.package import Package, blame
from lbj._errors import LbjError, ModelError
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


class Classifier(Generic[In, Out]):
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
        self.name = self.__name__ = name
        self.__doc__ = doc
        self._package, self._returns, self._labeler = package, returns, labeler
        self._declared = None if values is None else values.labels
        package.classifiers[name] = self

    def __repr__(self) -> str:
        return f"<{self._returns} classifier {self._package.module}.{self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker imports the package, so only models that differ from its files need to travel.
        changed = {name: state for name, each in self._package.classifiers.items() if (state := each._changes())}
        return _imported, (self._package.module, self.name, changed)

    def __deepcopy__(self, memo: object) -> Classifier[In, Out]:
        return self

    def __call__(self, item: In, /) -> Out:
        try:
            return self._compute(item)
        except Exception as error:
            blame(error, self.name, item)
            raise

    def batch(self, items: Iterable[In], /) -> list[Out]:
        """The result for each object."""
        return self._each(self._compute, items)

    def _each(self, compute: Callable[[In], Out], items: Iterable[In]) -> list[Out]:
        results: list[Out] = []
        for item in items:
            try:
                results.append(compute(item))
            except Exception as error:
                blame(error, self.name, item, len(results))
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
        results: list[Any] = []
        position = -1
        with modes.entered(modes.Mode()):
            predict = self._as_labels if self._returns == Task.LABEL_SET.value else self._compute
            for position, item in enumerate(items):
                try:
                    gold = gold_of(item)
                    if gold is not None:
                        golds.append(gold)
                        results.append(predict(item))
                except Exception as error:
                    blame(error, self.name, item, position)
                    raise
        if not golds:
            raise LbjError(f"{self.name} has nothing to be tested on: {none_labelled(position + 1)}.")
        return _REPORTS[self._returns](self.name, golds, results, position + 1 - len(golds))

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

    def _changes(self) -> object:
        """What `_adopt` needs to bring a fresh import up to date, if anything."""
        return None

    def _adopt(self, changes: Any) -> None:
        raise ModelError(f"The pickled {self.name} was learned, and this one is not.")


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


def _imported(module: str, name: str, changed: dict[str, object]) -> Classifier[Any, Any]:
    classifier: Classifier[Any, Any] = getattr(importlib.import_module(module), name)
    for changed_name, changes in changed.items():
        classifier._package.classifiers[changed_name]._adopt(changes)
    return classifier
