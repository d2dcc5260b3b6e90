"""Running the built models on their test data, and keeping each object with its gold value and its prediction."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lbj._classifiers.base import Classifier, Tested
from lbj._classifiers.dataset import FOLD
from lbj._classifiers.scoring import Row, Scoring
from lbj._inference.audit import InferenceReport
from lbj._inference.constrained import Constrained
from lbj._inference.inference import Inference
from lbj._inference.objective import Objective
from lbj._metrics.measures import Metric
from lbj._metrics.report import Report
from lbj._packages import modes
from lbjc.builder.events import Observer
from lbjc.builder.sources import objects_of


@dataclass(frozen=True)
class Run:
    classifier: Classifier[Any, Any]
    # Where the objects came from, in words.
    data: str
    metric: Metric | None
    tested: Tested
    # Under an inference: what the classifier would have said without it, and where its scores come from.
    without: Tested | None = None
    inference: Inference[Any] | None = None

    def report(self, tested: Tested) -> Report:
        return self.classifier._measured(self.classifier.name, tested, self.metric)

    def rows(self, items: Sequence[Any]) -> list[Row] | None:
        """The scores that the predictions were made from, if there are any."""
        classifier = getattr(self.classifier, "_unconstrained", self.classifier)
        if not isinstance(classifier, Scoring):
            return None
        with modes.entered(modes.Mode()):
            return list(_rows(classifier, items, self.inference._objective if self.inference else None))


@dataclass(frozen=True)
class InferenceRun:
    heads: Sequence[Any]
    report: InferenceReport
    runs: Sequence[Run]


def _rows(classifier: Scoring[Any, Any], items: Sequence[Any], objective: Objective | None) -> Iterator[Row]:
    is_owned = objective is not None and objective.is_owned(classifier)
    size = classifier._batch_size
    for start in range(0, len(items), size or 1):
        chunk = items[start : start + (size or 1)]
        raws = classifier._raw_rows(chunk) if size and not is_owned else [None] * len(chunk)
        for item, raw in zip(chunk, raws, strict=True):
            if objective is None:
                yield classifier._finished(raw or classifier._raw_row(item), item, classifier._normalizer)
            else:
                yield objective.row(classifier, item, raw)


def read(owner: Any, clause: str) -> list[Any]:
    """The objects of a `testFrom` or `tuneOn` clause."""
    with modes.entered(modes.Mode()):
        given = objects_of(owner.name, clause, owner._tune_on if clause == "tuneOn" else owner._test_on)
        return [each for each in given if each is not FOLD]


def run_classifier(classifier: Classifier[Any, Any], objects: Iterable[Any], data: str, observer: Observer) -> Run:
    with observer.counting(f"{classifier.name}: test", objects) as counted:
        tested = classifier._tested(counted, keeps_objects=True)
    if not isinstance(classifier, Constrained):
        return Run(classifier, data, classifier._metric, tested)
    with modes.entered(modes.Mode()):
        without = dataclasses.replace(tested, predicted=classifier._each(classifier.local, tested.objects, None))
    return Run(classifier, data, classifier._metric, tested, without, classifier._inference)


def run_inference(inference: Inference[Any], observer: Observer) -> InferenceRun:
    heads = read(inference, "testFrom")
    with observer.counting(f"{inference.name}: test", heads) as counted:
        report = inference._audited(counted, inference._metric, keeps_pairs=True)
    data = f"the testFrom data of {inference.name}"
    runs = [
        Run(classifier, data, inference._metric or classifier._metric, tested, without, inference)
        for classifier, (without, tested) in report._pairs.items()
    ]
    return InferenceRun(heads, report, runs)
