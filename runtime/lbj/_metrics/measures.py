"""What `testingMetric` takes: functions of the gold values, the predictions and the objects."""

from __future__ import annotations

import inspect
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from lbj._errors import LbjError, brief
from lbj._features.examples import Task
from lbj._features.values import Value, text_of
from lbj._metrics import report
from lbj._metrics.report import LabelScore
from lbj._parameters import Parameters, check_among, check_number

_LABELS = frozenset({Task.LABEL, Task.LABEL_SET})


class Metric(Parameters, ABC):
    tasks: ClassVar[frozenset[Task]] = _LABELS
    lower_is_better: ClassVar[bool] = False
    needs_objects: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float: ...

    @property
    def name(self) -> str:
        """Its key among a report's metrics."""
        return type(self).__name__.lower()


def _is_sets(gold: Sequence[Any]) -> bool:
    return isinstance(gold[0], set | frozenset | list | tuple)


def _label_report(gold: Sequence[Any], predicted: Sequence[Any]) -> report.Report:
    if not len(gold):
        raise LbjError("A metric needs at least one example.")
    return (report.label_set_report if _is_sets(gold) else report.label_report)("a metric", gold, predicted, 0)


@dataclass(frozen=True)
class Accuracy(Metric):
    """The share of examples whose label, or whole set of labels, is right."""

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        return _label_report(gold, predicted).accuracy


@dataclass(frozen=True)
class F1(Metric):
    """Over the labels that are gold or predicted, and not ignored. A `beta` above 1 favours recall."""

    average: str = "micro"
    _: KW_ONLY
    ignore: Collection[Value] | Value = ()
    beta: float = 1.0

    def __post_init__(self) -> None:
        check_among(self, "average", ["micro", "macro", "samples"])
        check_number(self, "beta", above=0)

    @property
    def ignored(self) -> set[str]:
        return {*map(text_of, [self.ignore] if isinstance(self.ignore, str | int) else self.ignore)}

    @property
    def name(self) -> str:
        # The plain averages are in every report, and these must not pass for them.
        is_plain = self.average != "macro" or self.ignore == ()
        return f"{'' if self.average == 'micro' else self.average + '_'}f{self.beta:g}{'' if is_plain else '_ignoring'}"

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        ignored = self.ignored
        if self.average == "samples":
            pairs = ([_texts(each) - ignored for each in pair] for pair in zip(gold, predicted, strict=True))
            scores = [LabelScore(len(truth & guess), len(guess), len(truth)) for truth, guess in pairs]
        else:
            by_label = _label_report(gold, predicted).labels
            scores = [score for label, score in by_label.items() if text_of(label) not in ignored]
        scores = [report.total_of(scores)] if self.average == "micro" else scores
        weight = self.beta**2
        parts = [
            (1 + weight) * each.correct / (each.predicted + weight * each.support) for each in scores if each.correct
        ]
        return math.fsum(parts) / len(scores) if scores else 0.0


def _texts(labels: Any) -> set[str]:
    return {*map(text_of, labels if _is_sets([labels]) else [] if labels is None else [labels])}


@dataclass(frozen=True)
class SpanF1(Metric):
    """The F1 of whole spans in BIO, BIOES or BILOU tags, as the CoNLL scorer counts them.

    A span ends where the objects' `.sentence` changes.
    """

    tasks = frozenset({Task.LABEL})
    needs_objects = True
    name = "span_f1"

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        sentences = [getattr(each, "sentence", None) for each in objects]
        breaks = {place for place in range(1, len(sentences)) if sentences[place] != sentences[place - 1]}
        truths, guesses = set(_spans(gold, breaks)), set(_spans(predicted, breaks))
        return LabelScore(len(truths & guesses), len(guesses), len(truths)).f1


def _spans(tags: Sequence[Any], breaks: Collection[int]) -> Iterator[tuple[int, int, str]]:
    meanings = {tag: _meaning(tag) for tag in dict.fromkeys([*tags, "O"])}
    start, open_kind = 0, None
    for place, (kind, begins, ends) in enumerate(map(meanings.__getitem__, [*tags, "O"])):
        if begins or kind != open_kind or place in breaks:
            if open_kind is not None:
                yield start, place, open_kind
            start, open_kind = place, kind
        if ends and kind is not None:
            yield start, place + 1, kind
            open_kind = None


def _meaning(tag: object) -> tuple[str | None, bool, bool]:
    """Its span's kind, and whether the span must begin, and end, here."""
    if tag == "O":
        return None, False, False
    prefix, dash, kind = str(tag)[:1], str(tag)[1:2], str(tag)[2:]
    if not prefix or prefix not in "BIELSU" or dash not in "-_":
        raise LbjError(f'SpanF1 takes tags such as "B-NP", "I-NP" and "O", not {brief(tag)}.')
    return kind, prefix in "BSU", prefix in "ELSU"


@dataclass(frozen=True)
class _OfNumbers(Metric):
    tasks = frozenset({Task.NUMBER})

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        return report.number_report("a metric", gold, predicted, 0).metrics[self.name]


class RMSE(_OfNumbers):
    """The root of the mean squared error. Tuning picks the lowest."""

    lower_is_better = True


class MAE(_OfNumbers):
    """The mean absolute error. Tuning picks the lowest."""

    lower_is_better = True


class R2(_OfNumbers):
    """The share of the variance that is explained."""


@dataclass(frozen=True)
class _Function(Metric):
    function: Callable[..., Any]

    tasks = frozenset(Task)
    needs_objects = True

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        # It must not pass for a figure that every report has.
        is_taken = name in ("accuracy", "macro_f1", "micro_f1", "rmse", "mae", "r2")
        return f"own_{name}" if is_taken else name if name.isidentifier() else "score"

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        given = [list(gold), list(predicted), list(objects)]
        try:
            inspect.signature(self.function).bind(*given)
        except TypeError:
            given.pop()
        score = self.function(*given)
        if not isinstance(score, numbers.Real) or not math.isfinite(score):
            raise LbjError(f"The metric {self.name} must return a finite number, not {brief(score)}.")
        return float(score)


_DEFAULTS: dict[Task, Metric] = {Task.LABEL: Accuracy(), Task.LABEL_SET: F1(), Task.NUMBER: RMSE()}


def default_metric(returns: str) -> Metric:
    return _DEFAULTS[Task(returns)]


def metric_for(owner: str, task: Task, given: object) -> Metric:
    """What a `testingMetric` clause gave, checked."""
    given = given() if isinstance(given, type) and issubclass(given, Metric) else given
    if not callable(given):
        raise LbjError(f"{brief(given)} is not a metric, such as F1(), or a function of (gold, predicted, objects).")
    metric = given if isinstance(given, Metric) else _Function(given)
    if task not in metric.tasks:
        raise LbjError(
            f"{type(metric).__name__} cannot score {owner}, which returns {task.value}. "
            f"Use {type(_DEFAULTS[task]).__name__}(), which is the default."
        )
    return metric
