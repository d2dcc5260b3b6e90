"""The work that can be sent to a worker. A task takes a dataset's bytes, and needs no file."""

from __future__ import annotations

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._classifiers.dataset import Dataset
from lbj._classifiers.model import Model, Signature
from lbj._errors import TrainingError
from lbj._features.examples import Examples, Rows, Task
from lbj._features.labels import Labels
from lbj._grids import Point
from lbj._learners import library
from lbj._learners.base import Algorithm, Fit, Progress
from lbjc.training.pruning import Pruning

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ROWS_AT_A_TIME = 8192
_ROWS_CHECKED = 20


@contextlib.contextmanager
def warnings_told() -> Iterator[list[str]]:
    """Fills a list with what is said through `warnings`."""
    told: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        yield told
    told += dict.fromkeys(" ".join(str(each.message).split()) for each in caught)


@dataclass(frozen=True)
class Training:
    signature: Signature
    learner: Algorithm
    point: Point
    rounds: int
    code: str | None

    def __call__(self, content: bytes, progress: Progress) -> tuple[bytes, list[str], list[str]]:
        """The model, no remarks, and the learner's warnings."""
        dataset = Dataset.from_bytes(content)
        with warnings_told() as told:
            (fit,) = _fits(self.learner, dataset.examples, [self.rounds], progress)
        if not library.is_built_in(self.learner):
            _check_restores(fit, dataset.examples)
        return Model(self.signature, dataset.lexicon, dataset.labels, fit, self.point).to_bytes(self.code), [], told


def _check_restores(fit: Fit, examples: Examples) -> None:
    """Storing is up to the user's code, and the application must get what was trained."""
    rows = examples.features.select(np.linspace(0, len(examples) - 1, _ROWS_CHECKED, dtype=np.int64))
    labels = (fit.own_labels() or Labels(examples.vocabulary.labels)).values
    restored = fit.learner.restored_fit(dataclasses.replace(examples.vocabulary, labels=labels), fit.arrays())
    if not np.allclose(restored.score_rows(rows), fit.score_rows(rows), rtol=1e-4, atol=1e-6):
        raise TrainingError(
            f"{type(fit.learner).__name__} gives other scores once it is stored and restored. "
            "Its `state` must return all that it learned, and its `restore` must take that back."
        )


@dataclass(frozen=True)
class Trial:
    """One run of training, tested after each of several numbers of rounds."""

    signature: Signature
    learner: Algorithm
    point: Point
    rounds: Sequence[int]
    pruning: Pruning | None
    is_held_out: NDArray[np.bool_] | None
    # What to predict, if not the held-out examples.
    rows: Rows | None
    # Where the features depend on the model or the mode, only the spec's own code can predict.
    wants_models: bool

    def __call__(self, content: bytes, progress: Progress) -> list[Any]:
        """For each number of rounds, the predictions or the model; or if training failed, the error."""
        dataset = Dataset.from_bytes(content)
        examples, rows = dataset.examples, self.rows
        if self.is_held_out is not None:
            rows = examples.features.select(np.flatnonzero(self.is_held_out))
            examples = examples.select(np.flatnonzero(~self.is_held_out))
        examples = self.pruning.kept(examples) if self.pruning else examples
        features = examples.used_features()
        rows = None if rows is None else rows.within(features, examples.feature_count)
        examples = examples.within(features)
        results: list[Any] = []
        try:
            with warnings_told():
                for fit in _fits(self.learner, examples, self.rounds, progress):
                    if self.wants_models or rows is None:
                        model = Model(self.signature, examples.vocabulary.lexicon, dataset.labels, fit, self.point)
                        results.append(model.to_bytes())
                    else:
                        results.append(_predictions(fit, rows, examples))
        except TrainingError as error:
            results += [TrainingError(str(error))] * (len(self.rounds) - len(results))
        return results


def _fits(learner: Algorithm, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Fit]:
    return learner.new_fit(examples.vocabulary).trained(examples, rounds, progress)


def _predictions(fit: Fit, rows: Rows, examples: Examples) -> list[Any]:
    task, labels = examples.vocabulary.task, examples.vocabulary.labels
    predicted: list[Any] = []
    for start in range(0, len(rows), _ROWS_AT_A_TIME):
        scores = fit.score_rows(rows.select(np.arange(start, min(start + _ROWS_AT_A_TIME, len(rows)))))
        if task is Task.NUMBER:
            predicted += scores[:, 0].tolist()
        elif task is Task.LABEL:
            predicted += [labels[index] for index in scores.argmax(axis=1).tolist()]
        else:
            predicted += [frozenset(labels[index] for index in np.flatnonzero(row > 0).tolist()) for row in scores]
    return predicted


def pruned(content: bytes, pruning: Pruning) -> tuple[Dataset, int]:
    """The dataset without its rare features, and how many it had."""
    dataset = Dataset.from_bytes(content)
    kept = pruning.kept(dataset.examples)
    return dataclasses.replace(dataset, examples=kept.within(kept.used_features())), kept.feature_count
