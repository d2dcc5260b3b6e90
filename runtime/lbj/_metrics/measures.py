"""What `testingMetric` takes: functions of the gold values, the predictions and the objects."""

from __future__ import annotations

import inspect
import itertools
import math
import numbers
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from lbj._errors import LbjError, brief
from lbj._features.examples import Task
from lbj._features.values import Value, text_of
from lbj._metrics import report
from lbj._metrics.annotation import compared_spans, has_annotation
from lbj._metrics.candidates import are_spans, compared_candidates, compared_relations
from lbj._metrics.chosen import NOT_CHOSEN
from lbj._metrics.report import LabelScore
from lbj._metrics.tags import meaning_of, sentence_starts, span_arrays
from lbj._parameters import Parameters, bad_parameter, check_among, check_number, is_count

Metrics: TypeAlias = Callable[..., float] | Sequence[Callable[..., float]]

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
    """Over the labels that are gold or predicted, and not ignored. A `beta` above 1 favours recall.

    `positives` is how many true positives there are in all, with those that never became candidates.
    """

    average: str = "micro"
    _: KW_ONLY
    ignore: Collection[Value] | Value = ()
    beta: float = 1.0
    positives: int | None = None

    def __post_init__(self) -> None:
        check_among(self, "average", ["micro", "macro", "samples"])
        check_number(self, "beta", above=0)
        if self.positives is not None and not is_count(self.positives, 0):
            raise bad_parameter(self, "positives", "a whole number, 0 or more")
        if self.positives is not None and self.average != "micro":
            raise bad_parameter(self, "average", "'micro' when positives is given")

    @property
    def ignored(self) -> set[str]:
        if self.positives is not None and self.ignore == ():
            return {*NOT_CHOSEN}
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
        if self.positives is not None:
            (seen,) = scores
            if seen.support > self.positives:
                raise LbjError(f"F1 was given positives={self.positives}, but the examples have {seen.support:,}.")
            scores = [LabelScore(seen.correct, seen.predicted, int(self.positives))]
        weight = self.beta**2
        parts = [
            (1 + weight) * each.correct / (each.predicted + weight * each.support) for each in scores if each.correct
        ]
        return math.fsum(parts) / len(scores) if scores else 0.0


def _texts(labels: Any) -> set[str]:
    return {*map(text_of, labels if _is_sets([labels]) else [] if labels is None else [labels])}


@dataclass(frozen=True)
class SpanF1(Metric):
    """The F1 of whole spans in BIO, BIOES, BILOU or BMES tags, as the CoNLL scorer counts them; or of candidates.

    A span ends where the objects' `.sentence` changes. A sentence from `read_spans` is scored on its annotation.
    """

    tasks = frozenset({Task.LABEL})
    needs_objects = True
    name = "span_f1"

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        return report.total_of(span_scores(gold, predicted, objects).values()).f1


def span_scores(gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any]) -> dict[str, LabelScore]:
    """By the kind of span."""
    if are_spans(objects):
        return _scores_by_kind(compared_candidates(gold, predicted, objects))
    breaks, names = sentence_starts(objects), dict[str, int]()
    if has_annotation(objects, breaks):
        return _scores_by_kind(compared_spans(gold, predicted, objects, breaks))
    truths, guesses = (span_arrays(tags, "SpanF1", breaks, names) for tags in (gold, predicted))
    _, own, other = np.intersect1d(truths[0], guesses[0], assume_unique=True, return_indices=True)
    right = truths[2][own][(truths[1][own] == guesses[1][other]) & (truths[2][own] == guesses[2][other])]
    counts = np.array([np.bincount(kinds, minlength=len(names)) for kinds in (right, guesses[2], truths[2])])
    return {kind: LabelScore(*counts[:, names[kind]].tolist()) for kind in sorted(names)}


def _scores_by_kind(sentences: Iterable[Any]) -> dict[str, LabelScore]:
    right, given, true = Counter[str](), Counter[str](), Counter[str]()
    for sentence in sentences:
        right.update(span.kind for span in sentence.gold & sentence.predicted)
        given.update(span.kind for span in sentence.predicted)
        true.update(span.kind for span in sentence.gold)
    return {kind: LabelScore(right[kind], given[kind], true[kind]) for kind in sorted({*given, *true})}


@dataclass(frozen=True)
class RelationF1(Metric):
    """The F1 of relations between spans. One is right if its label, and both its spans with their types, are.

    It counts all that were annotated, so a relation whose pair was never a candidate is missed.
    """

    tasks = frozenset({Task.LABEL})
    needs_objects = True
    name = "relation_f1"

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        return report.total_of(relation_scores(gold, predicted, objects, {}).values()).f1


def relation_scores(
    gold: Sequence[Any], predicted: Sequence[Any], pairs: Sequence[Any], types: Mapping[Any, Any]
) -> dict[str, LabelScore]:
    """By the kind of relation."""
    return _scores_by_kind(compared_relations(gold, predicted, pairs, types))


@dataclass(frozen=True)
class ExactMatch(Metric):
    """The share of heads that are wholly right. Outside an inference's test, that of the objects' sentences."""

    needs_objects = True
    name = "exact_match"

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        if not len(gold):
            raise LbjError("A metric needs at least one example.")
        has_sentences = len(objects) and all(hasattr(each, "sentence") for each in objects)
        ends = [0, *sorted(sentence_starts(objects)), len(gold)] if has_sentences else range(len(gold) + 1)
        rights = [*map(is_right, gold, predicted)]
        return sum(all(rights[start:end]) for start, end in itertools.pairwise(ends)) / (len(ends) - 1)


def is_right(gold: Any, predicted: Any) -> bool:
    if type(gold) is type(predicted) is str:
        return gold == predicted
    return bool(gold == predicted) or _texts(gold) == _texts(predicted)


@dataclass(frozen=True)
class MetricGroup(Metric):
    """It acts as the first, and a report has them all."""

    members: tuple[Metric, ...]

    def __call__(self, gold: Sequence[Any], predicted: Sequence[Any], objects: Sequence[Any] = ()) -> float:
        return self.members[0](gold, predicted, objects)

    @property
    def name(self) -> str:
        return self.members[0].name

    @property
    def lower_is_better(self) -> bool:  # type: ignore[override]
        return self.members[0].lower_is_better

    @property
    def needs_objects(self) -> bool:  # type: ignore[override]
        return any(each.needs_objects for each in self.members)


def members_of(metric: Metric | None) -> tuple[Metric, ...]:
    return () if metric is None else metric.members if isinstance(metric, MetricGroup) else (metric,)


def metrics_for_labels(
    metrics: Iterable[Metric], labels: Iterable[Any], *, of_spans: bool, of_pairs: bool
) -> tuple[Metric, ...]:
    """An inference's SpanF1 is for its classifiers of spans and those that have tags, and RelationF1 for its pairs'."""
    suits = {SpanF1: of_spans or (not of_pairs and any(map(meaning_of, labels))), RelationF1: of_pairs}
    return tuple(each for each in metrics if all(does for kind, does in suits.items() if isinstance(each, kind)))


def together(metrics: Iterable[Metric]) -> Metric | None:
    """The first of each name."""
    by_name: dict[str, Metric] = {}
    for each in metrics:
        by_name.setdefault(each.name, each)
    return MetricGroup(tuple(by_name.values())) if len(by_name) > 1 else next(iter(by_name.values()), None)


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
    if isinstance(given, tuple | list) and given:
        members = [metric_for(owner, task, each) for each in given]
        if repeated := [name for name, count in Counter(each.name for each in members).items() if count > 1]:
            raise LbjError(f"Two metrics of {owner} are named {repeated[0]}. Wrap one in a function with its own name.")
        return together(members) or members[0]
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
