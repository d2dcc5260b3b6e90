"""What `test` returns."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lbj._features.labels import check_not_mixed
from lbj._features.values import Value, sort_key, text_of
from lbj._metrics.tables import html_table

# A longer table would push all else off a terminal's screen.
_MOST_LISTED, _WORST_LISTED = 30, 10


@dataclass(frozen=True)
class LabelScore:
    """How well one label was predicted."""

    correct: int
    predicted: int
    support: int

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.support if self.support else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.predicted + self.support) if self.correct else 0.0


class Mistake(NamedTuple):
    item: Any
    gold: Any
    predicted: Any


@dataclass(frozen=True)
class Report:
    """A classifier's results on labelled objects. Each of `metrics` is an attribute too."""

    name: str
    count: int
    unlabelled: int
    metrics: Mapping[str, float]
    labels: Mapping[Value, LabelScore] = field(default_factory=dict)
    # With SpanF1, the scores of each type of span.
    spans: Mapping[str, LabelScore] = field(default_factory=dict)
    # With RelationF1, those of each kind of relation.
    relations: Mapping[str, LabelScore] = field(default_factory=dict)

    @property
    def mistakes(self) -> list[Mistake]:
        """Each wrong answer, as `(item, gold, predicted)`, in the order of the data."""
        if "_mistakes" not in vars(self):
            raise AttributeError
        found: list[Mistake] = vars(self)["_mistakes"]
        return found

    def __getstate__(self) -> dict[str, Any]:
        # The objects may be large, or impossible to pickle.
        return {name: value for name, value in vars(self).items() if name != "_mistakes"}

    def __getattr__(self, metric: str) -> float:
        if metric == "mistakes":
            raise AttributeError("Only the report that `test` returned has the mistakes, and not a copy.")
        metrics: Mapping[str, float] = vars(self).get("metrics", {})
        if metric not in metrics:
            raise AttributeError(f"This report has no {metric}. Its metrics are {', '.join(metrics)}.")
        return metrics[metric]

    def __str__(self) -> str:
        figures = ", ".join(f"{metric} {value:.4f}" for metric, value in self.metrics.items())
        tables = [*_table("label", self.labels), *[""] * bool(self.spans), *_table("span", self.spans)]
        tables += [*[""] * bool(self.relations), *_table("relation", self.relations)]
        return "\n".join([*tables, f"{self.name}: {figures} on {self._extent()}"])

    def _repr_html_(self) -> str:
        figures = [f"{value:.4f}" for value in self.metrics.values()]
        return html_table(f"{self.name} on {self._extent()}", list(self.metrics), [figures]) + "".join(
            html_table("", [heading, "precision", "recall", "f1", "support"], map(_cells, scores.items()))
            for heading, scores in (("label", self.labels), ("span", self.spans), ("relation", self.relations))
            if scores
        )

    def _extent(self) -> str:
        return f"{self.count:,} examples" + f" ({self.unlabelled:,} unlabelled skipped)" * bool(self.unlabelled)


def _cells(item: tuple[Any, LabelScore]) -> list[str]:
    label, score = item
    shares = (f"{each:.4f}" for each in (score.precision, score.recall, score.f1))
    return [printable(text_of(label)), *shares, f"{score.support:,}"]


def _table(heading: str, scores: Mapping[Any, LabelScore]) -> list[str]:
    if not scores:
        return []
    rest = []
    if len(scores) > _MOST_LISTED:
        tested = [label for label, score in scores.items() if score.support] or [*scores]
        worst = sorted(tested, key=lambda label: scores[label].f1)[:_WORST_LISTED]
        rest = [f"These are the {len(worst)} worst of {len(scores):,} {heading}s. --json and the report have them all."]
        scores = {label: scores[label] for label in worst}
    names = [printable(text_of(label)) for label in scores]
    width = max(len(heading), *map(len, names))
    return (
        [f"{heading:<{width}}  precision  recall      f1  support"]
        + [
            f"{name:<{width}}  {score.precision:9.4f}  {score.recall:6.4f}  {score.f1:6.4f}  {score.support:7,}"
            for name, score in zip(names, scores.values(), strict=True)
        ]
        + rest
    )


def printable(text: str) -> str:
    """Users' text, such that it cannot move a terminal's cursor or vanish."""
    return text if text.isprintable() and text.strip() else repr(text)


def label_report(name: str, gold: Sequence[Value | None], predicted: Sequence[Value | None], unlabelled: int) -> Report:
    # Counting pairs first leaves little to do for each example. Types keep 1 apart from True.
    pairs = Counter(zip(gold, map(type, gold), predicted, map(type, predicted), strict=True))
    counted = (
        (() if truth is None else (truth,), () if guess is None else (guess,), count)
        for (truth, _, guess, _), count in pairs.items()
    )
    exact, labels = _tally(name, counted)
    metrics = {"accuracy": exact / len(gold), "macro_f1": _macro_f1(labels)}
    return Report(name, len(gold), unlabelled, metrics, labels)


def label_set_report(
    name: str, gold: Sequence[Collection[Value]], predicted: Sequence[Collection[Value]], unlabelled: int
) -> Report:
    exact, labels = _tally(name, ((truth, guess, 1) for truth, guess in zip(gold, predicted, strict=True)))
    metrics = {"accuracy": exact / len(gold), "micro_f1": total_of(labels.values()).f1, "macro_f1": _macro_f1(labels)}
    return Report(name, len(gold), unlabelled, metrics, labels)


def number_report(name: str, gold: Sequence[float], predicted: Sequence[float | None], unlabelled: int) -> Report:
    # An absent real feature has the strength 0.
    errors = [truth - (guess or 0.0) for truth, guess in zip(gold, predicted, strict=True)]
    mean = math.fsum(gold) / len(gold)
    squared = math.fsum(error**2 for error in errors)
    spread = math.fsum((truth - mean) ** 2 for truth in gold)
    metrics = {
        "rmse": math.sqrt(squared / len(gold)),
        "mae": math.fsum(map(abs, errors)) / len(gold),
        "r2": 1 - squared / spread if spread else float(squared == 0),
    }
    return Report(name, len(gold), unlabelled, metrics)


def _tally(
    name: str,
    counted: Iterable[tuple[Collection[Value], Collection[Value], int]],
) -> tuple[int, dict[Value, LabelScore]]:
    """The number of exact matches and each label's counts, from (gold, predicted, how often)."""
    exact = 0
    values: dict[str, Value] = {}
    correct, predicted, support = Counter[str](), Counter[str](), Counter[str]()
    for gold, guess, count in counted:
        truths, guesses = ({text_of(label): label for label in labels} for labels in (gold, guess))
        values |= truths | guesses
        exact += count * (truths.keys() == guesses.keys())
        correct.update(dict.fromkeys(truths.keys() & guesses.keys(), count))
        predicted.update(dict.fromkeys(guesses, count))
        support.update(dict.fromkeys(truths, count))
    by_value: dict[Value, Value] = {}
    for value in values.values():
        check_not_mixed(name, value, by_value.setdefault(value, value))
    ordered = sorted(values, key=lambda text: sort_key(values[text]))
    return exact, {values[text]: LabelScore(correct[text], predicted[text], support[text]) for text in ordered}


def total_of(scores: Collection[LabelScore]) -> LabelScore:
    return LabelScore(
        correct=sum(score.correct for score in scores),
        predicted=sum(score.predicted for score in scores),
        support=sum(score.support for score in scores),
    )


def _macro_f1(labels: Mapping[Value, LabelScore]) -> float:
    return math.fsum(score.f1 for score in labels.values()) / len(labels) if labels else 0.0
