"""Running the built models on their test data, and keeping each object with its gold value and its prediction."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from lbj import Report
from lbj._tools import (
    ClassifierCore,
    ConstrainedCore,
    InferenceCore,
    InferenceReport,
    Judged,
    Metric,
    Mode,
    Objective,
    Row,
    Scorer,
    Tested,
    entered,
    judged_as_built,
    run_test,
)
from lbjc.builder.events import Observer


@dataclass(frozen=True)
class Run:
    classifier: ClassifierCore
    # Where the objects came from, in words.
    data: str
    metric: Metric | None
    tested: Tested
    # Under an inference: what the classifier would have said without it, and where its scores come from.
    without: Tested | None = None
    inference: InferenceCore | None = None
    # Its answers with their probabilities, if it has any.
    judged: Callable[[], Judged | None] | None = None

    def report(self, tested: Tested) -> Report:
        return self.classifier.measured(self.classifier.name, tested, self.metric)

    def rows(self, items: Sequence[Any]) -> list[Row] | None:
        """The scores that the predictions were made from, if there are any."""
        classifier = getattr(self.classifier, "unconstrained", self.classifier)
        if not isinstance(classifier, Scorer):
            return None
        with entered(Mode()):
            return list(_rows(classifier, items, self.inference.objective if self.inference else None))


@dataclass(frozen=True)
class InferenceRun:
    heads: Sequence[Any]
    report: InferenceReport
    runs: Sequence[Run]


def _rows(classifier: Scorer, items: Sequence[Any], objective: Objective | None) -> Iterator[Row]:
    is_owned = objective is not None and objective.is_owned(classifier)
    size = classifier.batch_size
    for start in range(0, len(items), size or 1):
        chunk = items[start : start + (size or 1)]
        raws = classifier.raw_rows(chunk) if size and not is_owned else [None] * len(chunk)
        for item, raw in zip(chunk, raws, strict=True):
            if objective is None:
                yield classifier.finished(raw or classifier.raw_row(item), item, classifier.normalizer)
            else:
                yield objective.row(classifier, item, raw)


def run_classifier(classifier: ClassifierCore, objects: Iterable[Any], data: str, observer: Observer) -> Run:
    with observer.counting(f"{classifier.name}: test", objects) as counted:
        tested = classifier.tested(counted, keeps_objects=True)

    def judged() -> Judged | None:
        return judged_as_built(classifier, tested.objects).get(classifier.name)

    if not isinstance(classifier, ConstrainedCore):
        has_labels = isinstance(classifier, Scorer) and classifier.has_variables
        return Run(classifier, data, classifier.metric, tested, judged=judged if has_labels else None)
    with entered(Mode()):
        without = dataclasses.replace(tested, predicted=classifier.without_own_rules(tested.objects))
    return Run(classifier, data, classifier.metric, tested, without, classifier.inference, judged)


def run_inference(inference: InferenceCore, observer: Observer) -> InferenceRun:
    heads = inference.read("testFrom")
    with observer.counting(f"{inference.name}: test", heads) as counted:
        found = run_test(inference, counted, inference.metric, keeps_objects=True)
    data = f"the testFrom data of {inference.name}"
    # One pass over the heads serves all of its classifiers.
    all_judged = cache(partial(judged_as_built, inference, heads))

    def judged(name: str) -> Judged | None:
        return all_judged().get(name)

    runs = [
        Run(each, data, found.metrics[each], tested, without, inference, partial(judged, each.name))
        for each, (without, tested) in found.pairs.items()
    ]
    return InferenceRun(heads, found.report, runs)
