"""What a report says, as plain data. Nothing here knows how it was found, or how it is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lbj import LabelScore
from lbj._tools import StatementCounts


@dataclass(frozen=True)
class Missing:
    """Stands for a part that could not be made."""

    reason: str


@dataclass(frozen=True)
class Figure:
    metric: str
    value: float
    # Without the inference's own rules, where there is an inference.
    without: float | None


@dataclass(frozen=True)
class LabelRow:
    label: str
    score: LabelScore
    without: LabelScore | None


@dataclass(frozen=True)
class Confusion:
    labels: Sequence[str]
    # By the places of the gold label and of the predicted one. Cells of 0 are left out.
    counts: Mapping[tuple[int, int], int]
    # Gold, predicted and count, most frequent first.
    commonest: Sequence[tuple[str, str, int]]
    # How many labels share the last row and column, if there were too many.
    merged: int
    is_multi: bool


@dataclass(frozen=True)
class Scatter:
    """Gold and predicted numbers: all of them, or an even sample."""

    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Mistake:
    # What comes before the object, the object, and what comes after. Only a token has a context.
    shown: tuple[str, str, str]
    gold: str
    predicted: str
    without: str | None
    confidence: float | None


@dataclass(frozen=True)
class Mistakes:
    total: int
    worst: Sequence[Mistake]
    # What they are ranked by, if anything: "lead" or "error".
    measure: str | None


@dataclass(frozen=True)
class Stretch:
    """Some words, with the type of their span if they are one, and whether the other side has just that span."""

    text: str
    label: str | None = None
    is_shared: bool = True
    # In place of the text, if other spans lie inside it.
    inner: Sequence[Stretch] = ()


@dataclass(frozen=True)
class Spans:
    types: Sequence[LabelRow]
    # How many sentences have a wrong span. Then some of those: each with its gold spans, and with those predicted.
    wrong: int
    sentences: Sequence[tuple[Sequence[Stretch], Sequence[Stretch]]]
    # For relations, which are listed and not marked: the words of each of those sentences.
    texts: Sequence[str] = ()


@dataclass(frozen=True)
class Confidence:
    # For each tenth of the confidences that has answers: their mean confidence, their accuracy and their number.
    bins: Sequence[tuple[float, float, int]]
    error: float
    # At some thresholds, from the highest: the share answered, the precision of those answers, and the threshold.
    curve: Sequence[tuple[float, float, float]]
    # The same, at its own threshold.
    chosen: tuple[float, float, float] | None
    has_calibrate_on: bool


@dataclass(frozen=True)
class Evaluation:
    data: str
    count: int
    unlabelled: int
    figures: Sequence[Figure]
    labels: Sequence[LabelRow]
    confusion: Confusion | Scatter
    confusion_without: Confusion | Scatter | None
    mistakes: Mistakes | Missing
    confidence: Confidence | Missing | None
    spans: Spans | None
    relations: Spans | None


@dataclass(frozen=True)
class TopFeatures:
    # For each label, its features with their weights.
    rows: Sequence[tuple[str, Sequence[tuple[str, float]]]]
    label_count: int
    feature_count: int
    is_relative: bool


@dataclass(frozen=True)
class Series:
    name: str
    metric: str
    # Each point is a number of rounds, or of training examples, and a score.
    by_rounds: Sequence[tuple[int, float]]
    by_size: Sequence[tuple[int, float]]
    built: float


@dataclass(frozen=True)
class Curves:
    data: str
    settings: str
    unit: str
    total: int
    series: Sequence[Series]
    # Why there is no curve by rounds, which points are lacking, and the like.
    remarks: Sequence[str]


@dataclass(frozen=True)
class Candidate:
    recipe: str
    score: float | None
    interval: tuple[float, float] | None
    failure: str | None


@dataclass(frozen=True)
class Tuning:
    metric: str
    # 0 for a development set.
    folds: int
    best: Sequence[Candidate]
    total: int


@dataclass(frozen=True)
class Suspects:
    total: int
    # As `lbjc audit --json` gives them, with the labels as text.
    worst: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class RuleCounts:
    heads: int
    methods: str
    infeasible: int
    unproved: int
    statements: Sequence[StatementCounts]


@dataclass(frozen=True)
class Part:
    """One classifier, alone or under an inference. Here and in `Section`, None is for what does not apply."""

    name: str
    anchor: str
    evaluation: Evaluation | Missing | None
    features: TopFeatures | Missing | None


@dataclass(frozen=True)
class Section:
    name: str
    anchor: str
    kind: str
    doc: str | None
    parts: Sequence[Part]
    rules: RuleCounts | Missing | None
    curves: Curves | Missing | None
    tuning: Tuning | Missing | None
    # For each classifier's name, its voters as the build's `--json` gives them.
    voters: Mapping[str, Sequence[Mapping[str, Any]]] | None = None
    suspects: Suspects | Missing | None = None


@dataclass(frozen=True)
class Node:
    name: str
    kind: str
    uses: Sequence[str]


@dataclass(frozen=True)
class Findings:
    spec: str
    package: str
    staleness: str | None
    graph: Sequence[Node] | Missing
    sections: Sequence[Section]
    # For a declaration's name, the anchor of the place that says most about it.
    anchors: Mapping[str, str]
