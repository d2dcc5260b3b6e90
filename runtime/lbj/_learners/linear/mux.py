"""A learner for each value of an example's first feature."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._features.examples import ABSENT, Examples, Rows, Task, Vocabulary
from lbj._learners.base import Algorithm, Fit, Progress, ignore_progress
from lbj._learners.linear.fit import NEVER, LinearFit, LinearLearner
from lbj._learners.linear.perceptrons import MulticlassPerceptron
from lbj._parameters import bad_parameter
from lbj._storage.checks import checked
from lbj._storage.file import Arrays

_PERCEPTRON = MulticlassPerceptron()


@dataclass(frozen=True)
class _Part:
    """A sub-learner. It numbers only the features that it has met, so that its size follows theirs."""

    fit: LinearFit
    features: NDArray[np.int32]
    # The places of `features`, were they sorted.
    order: NDArray[np.intp]

    @staticmethod
    def of(fit: LinearFit, features: NDArray[np.int32]) -> _Part:
        return _Part(fit, features, np.argsort(features))

    def own(self, rows: Rows) -> Rows:
        if not len(self.features):
            return rows.keep(np.zeros(len(rows.ids), bool))
        places = self.order[np.searchsorted(self.features, rows.ids, sorter=self.order).clip(max=len(self.order) - 1)]
        rows = replace(rows, ids=places.astype(np.int32)).keep(self.features[places] == rows.ids)
        ascending = np.lexsort((rows.ids, rows.owners))
        return Rows(rows.bounds, rows.ids[ascending], None if rows.strengths is None else rows.strengths[ascending])

    def meeting(self, examples: Examples) -> tuple[_Part, Examples]:
        part = _Part.of(self.fit, np.append(self.features, np.setdiff1d(examples.features.ids, self.features)))
        vocabulary = replace(examples.vocabulary, lexicon=examples.vocabulary.lexicon.subset(part.features))
        return part, replace(examples, vocabulary=vocabulary, features=part.own(examples.features))


def _groups(firsts: NDArray[np.int32] | None) -> Iterator[tuple[int, NDArray[np.intp]]]:
    assert firsts is not None
    order = np.argsort(firsts, kind="stable")
    values, starts = np.unique(firsts[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=False)


def _split(arrays: Arrays, name: str, count: int) -> list[NDArray[Any]]:
    sizes = checked(arrays, f"{name} sizes", np.int64, count, least=0, most=len(arrays[name]))
    return np.split(arrays[name], sizes.cumsum())


class _MuxFit(Fit):
    learner: MuxLearner

    def __init__(self, learner: MuxLearner, parts: dict[int, _Part]) -> None:
        """Under ABSENT is the sub-learner of all the examples, which serves first features that have none."""
        super().__init__(learner)
        self._parts = parts

    def _shares(self, examples: Examples) -> Iterator[tuple[int, _Part, Examples]]:
        groups = {**dict(_groups(examples.features.firsts)), ABSENT: np.arange(len(examples))}
        for first, indexes in groups.items():
            part = self._parts.get(first) or self.learner.blank_part(examples.vocabulary)
            yield first, *part.meeting(examples.select(indexes))

    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[_MuxFit]:
        stages = [dict(self._parts) for _ in rounds]
        done = 0
        for first, part, own in self._shares(examples):
            for stage, fit in zip(stages, part.fit.trained(own, rounds, ignore_progress), strict=True):
                stage[first] = replace(part, fit=fit)
            done += len(own)
            progress(done / (2 * len(examples)))
        return (_MuxFit(self.learner, stage) for stage in stages)

    def learn(self, examples: Examples) -> _MuxFit:
        # If one step fails, those before it are undone too.
        with contextlib.ExitStack() as steps:
            stepped = {
                first: replace(part, fit=steps.enter_context(part.fit.stepping(own)))
                for first, part, own in self._shares(examples)
            }
        is_wider = stepped[ABSENT].fit.weights.label_count > self._parts[ABSENT].fit.weights.label_count
        # Threads that hold the old model keep its labels.
        fit = _MuxFit(self.learner, dict(self._parts)) if is_wider else self
        fit._parts.update(stepped)  # noqa: SLF001
        return fit

    def score_rows(self, rows: Rows) -> NDArray[np.float32]:
        general = self._parts[ABSENT]
        # A sub-learner that was last trained before a label was met never gives it.
        scores = np.full((len(rows), general.fit.weights.label_count), NEVER, np.float32)
        for first, indexes in _groups(rows.firsts):
            part = self._parts.get(first, general)
            scores[indexes, : part.fit.weights.label_count] = part.fit.score_rows(part.own(rows.select(indexes)))
        return scores

    def arrays(self) -> Arrays:
        parts = sorted(self._parts.items())
        each = [{**part.fit.arrays(), "features": part.features} for _, part in parts]
        joined = {name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]}
        sizes = {f"{name} sizes": np.array([len(arrays[name]) for arrays in each], np.int64) for name in each[0]}
        shapes = np.array([(first, part.fit.weights.label_count) for first, part in parts], np.int32)
        return {**joined, **sizes, "parts": shapes}


@dataclass(frozen=True)
class MuxLearner(Algorithm):
    """The first feature that an object senses picks which `base` learner it gets."""

    base: LinearLearner = _PERCEPTRON

    reads_firsts = True

    def __post_init__(self) -> None:
        if not isinstance(self.base, LinearLearner):
            raise bad_parameter(self, "base", "a linear learner, such as MulticlassPerceptron()")

    @property
    def tasks(self) -> frozenset[Task]:  # type: ignore[override]
        return self.base.tasks

    @property
    def most_labels(self) -> int | None:  # type: ignore[override]
        return self.base.most_labels

    @property
    def takes_rounds(self) -> bool:  # type: ignore[override]
        return self.base.takes_rounds

    @property
    def goes_on(self) -> bool:  # type: ignore[override]
        return self.base.goes_on

    def check_available(self) -> None:
        self.base.check_available()

    def blank_part(self, vocabulary: Vocabulary) -> _Part:
        return _Part.of(self.base.new_fit(vocabulary), np.zeros(0, np.int32))

    def new_fit(self, vocabulary: Vocabulary) -> Fit:
        return _MuxFit(self, {ABSENT: self.blank_part(vocabulary)})

    def restored_fit(self, vocabulary: Vocabulary, arrays: Arrays) -> Fit:
        shapes = checked(arrays, "parts", np.int32, None, 2)
        checked(arrays, "features", np.int32, None, least=0, most=len(vocabulary.lexicon) - 1)
        pieces = {name: _split(arrays, name, len(shapes)) for name in arrays if f"{name} sizes" in arrays}
        parts = {}
        for number, (first, labels) in enumerate(shapes.tolist()):
            own = {name: each[number] for name, each in pieces.items()}
            fit = self.base.restored_fit(replace(vocabulary, labels=vocabulary.labels[:labels]), own)
            part = parts[first] = _Part.of(fit, own["features"])
            if not np.diff(part.features[part.order]).all():
                raise ValueError("a sub-learner repeats a feature")
        if parts[ABSENT].fit.weights.label_count != vocabulary.outputs:
            raise ValueError("its sub-learners do not fit its labels")
        return _MuxFit(self, parts)
