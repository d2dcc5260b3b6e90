"""Classifiers that are written by hand, or composed of others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from lbj._classifiers.base import ClassifierCore, Sense, strengths_by_name
from lbj._classifiers.labelled import Likeliest
from lbj._errors import FeatureError
from lbj._features.names import quoted
from lbj._features.sink import Sink, check_senseall, limited
from lbj._features.soft_labels import SoftSet, checked_probabilities
from lbj._features.values import Value, as_discrete, as_real, text_of
from lbj._packages.caching import Cache, remembering


class ValuedCore(ClassifierCore):
    """A classifier of one value or of an array, which `compute` returns.

    Its features are that value under its own name, unless `sense` gives others.
    """

    def __init__(
        self,
        *head: Any,
        returns: str,
        compute: Callable[[Any], Any],
        sense: Callable[[Any, Sink], None] | None = None,
        cached: bool = False,
        field: str | None = None,
        is_labeler: bool = False,
        **declaration: Any,
    ) -> None:
        super().__init__(*head, returns=returns, **declaration)
        self.compute = lookup = remembering(self.instance, self.name, compute, cached, field)
        if is_labeler:
            self.compute = lookup = Likeliest(lookup)
        if cached and returns.endswith("[]"):
            self.compute = lambda item: lookup(item).copy()
        if sense is None:
            self.sense = sense_result(self.name, returns, lookup)
        else:
            self.sense = _remembering_features(self, sense) if cached or field else sense

    def soft_labeler(self, is_multi: bool) -> Callable[[Any], Any] | None:
        return self.compute.labeler if isinstance(self.compute, Likeliest) and not is_multi else None

    @property
    def gave_probabilities(self) -> bool:
        return isinstance(self.compute, Likeliest) and self.compute.gave_probabilities


class GeneratorCore(ClassifierCore):
    """A classifier of any number of named features, which `sense` adds to a sink."""

    def __init__(
        self,
        *head: Any,
        sense: Callable[[Any, Sink], None],
        cached: bool = False,
        **declaration: Any,
    ) -> None:
        super().__init__(*head, **declaration)
        self.uncached_sense, self._gave_probabilities = sense, False
        self.sense = _remembering_features(self, sense) if cached else sense
        self.compute = self._strengths

    def _strengths(self, item: Any) -> dict[str, float]:
        sink = Sink()
        self.sense(item, sink)
        own = f"{self.name}:"
        return {name.removeprefix(own): strength for name, strength in strengths_by_name(sink).items()}

    def results_to_test(self, items: Iterable[Any], positions: Callable[[int], int]) -> list[Any]:
        return self.each(lambda item: frozenset(self.as_labels(item) or ()), items, positions)

    def as_labels(self, item: Any) -> list[Value] | None:
        found = self._soft_labels(item)
        return found.likeliest if isinstance(found, SoftSet) else found

    def soft_labeler(self, is_multi: bool) -> Callable[[Any], Any] | None:
        return self._soft_labels

    @property
    def gave_probabilities(self) -> bool:
        return self._gave_probabilities

    def _soft_labels(self, item: Any) -> list[Value] | SoftSet | None:
        sink = _LabelSink()
        self.uncached_sense(item, sink)
        if sink.mark():
            sink.refuse(self.name)
        if sink.probabilities is not None:
            self._gave_probabilities = True
            return SoftSet(sink.probabilities | dict.fromkeys(sink.labels, 1.0))
        return sink.labels if sink.labels or not sink.is_absent else None


class _LabelSink(Sink):
    """Keeps the names that a labeler senses, as they went in."""

    def __init__(self) -> None:
        self.labels: list[Value] = []
        self.probabilities: dict[Value, float] | None = None
        # Whether it gave None, as opposed to no labels.
        self.is_absent = False

    def absent(self) -> None:
        self.is_absent = True

    def flag(self, owner: str, name: object, /) -> None:
        label = as_discrete(owner, name)
        if label is None:
            self.absent()
        else:
            self.labels.append(label)

    discrete = flag

    def all_discrete(self, owner: str, items: Iterable[object] | None, /) -> None:
        if isinstance(items, Mapping):
            self.probabilities = (self.probabilities or {}) | checked_probabilities(owner, items)
            return
        for name in [None] if items is None else each_item(owner, items):
            self.flag(owner, name)

    def refuse(self, owner: str) -> NoReturn:
        raise FeatureError(
            f"{owner} gives labels, so it must sense plain names: `sense label`, or `senseall labels`. "
            "For each label's probability, give senseall a mapping."
        )


def sense_result(name: str, returns: str, compute: Callable[[Any], Any]) -> Sense:
    """The function that senses what `compute` returns, as the features of the classifier `name`."""
    if returns == "discrete":
        return lambda item, sink: sink.discrete(name, compute(item))
    if returns == "real":
        return lambda item, sink: sink.real(name, compute(item))
    if returns == "mixed":
        return lambda item, sink: sink.mixed(name, compute(item))
    if returns == "discrete%":
        return lambda item, sink: sink.all_discrete(name, compute(item))
    if returns == "discrete[]":
        return lambda item, sink: sink.all_discrete(name, dict(enumerate(compute(item))))
    return lambda item, sink: sink.all_real(name, dict(enumerate(compute(item))))


def _remembering_features(classifier: ClassifierCore, sense: Sense) -> Sense:
    def extract(item: object) -> list[tuple[bytes, float]]:
        sink = Sink()
        sense(item, sink)
        return sink.unresolved()

    lookup = Cache(classifier.instance, classifier.name, extract).get
    return lambda item, sink: sink.extend(lookup(item))


def each_item(owner: str, items: Iterable[Any] | None) -> Iterable[Any]:
    """The operand of `senseall`, checked."""
    if items is None:
        return ()
    check_senseall(owner, items)
    return limited(owner, items)


def array_items(owner: str, items: Iterable[Any] | None) -> Iterable[Any]:
    """The operand of `senseall` in an array, checked."""
    if isinstance(items, Mapping | set | frozenset):
        raise FeatureError(f"{owner} names its features by position, so senseall needs a sequence.")
    return each_item(owner, items)


def in_context(owner: str, name: str, sense: Sense) -> Sense:
    """Keeps an imported classifier's features apart from those of a namesake."""
    return lambda item, sink: sink.refer(owner, name, sense, item)


def applied_value(classifier: Callable[[Any], Any], part: object, absent: object = None) -> Any:
    return absent if part is None else classifier(part)


def sense_counts(owner: str) -> Sense:
    """Senses what one of `lbj.text` returned."""
    return lambda found, sink: (sink.vector if hasattr(found, "shape") else sink.all_real)(owner, found)


def conjunction_value(owner: str, *parts: Value | float | None) -> Any:
    """The one value of a conjunction: its real parts multiplied, or if there are none, its texts joined."""
    texts: list[str] = []
    product = None
    for part in parts:
        if part is None:
            return None
        if isinstance(part, float):
            product = part * (1.0 if product is None else product)
        else:
            texts.append(quoted(text_of(part)))
    return " & ".join(texts) if product is None else as_real(owner, product)
