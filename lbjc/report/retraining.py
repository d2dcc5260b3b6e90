"""Training a declaration again in memory, on some of its examples, and scoring each model that gives."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from lbj._classifiers.base import Tested
from lbj._classifiers.dataset import Dataset
from lbj._classifiers.learned import Learned, check_has_examples
from lbj._errors import LbjError, TrainingError
from lbj._features.examples import Rows, Task
from lbj._inference.extraction import extract
from lbj._inference.inference import Inference
from lbj._joint.model import JointModel
from lbj._learners.base import Progress
from lbj._metrics.measures import Metric
from lbj._packages import modes
from lbj._packages.store import Stored
from lbjc.builder.events import Observer
from lbjc.builder.grid import Recipe
from lbjc.builder.sources import objects_of
from lbjc.training.joint import JointTrial
from lbjc.training.tasks import Trial

if TYPE_CHECKING:
    from numpy.typing import NDArray

# By the names of a classifier and of its metric.
Scores: TypeAlias = Mapping[tuple[str, str], float]

_DEFAULT_METRICS = {Task.LABEL.value: "accuracy", Task.LABEL_SET.value: "micro_f1", Task.NUMBER.value: "rmse"}


class Retraining(Protocol):
    unit: str
    count: int
    # Where the runs of examples start that belong together.
    unit_starts: Sequence[int]
    # The built model's, on the same held-out data.
    built: Scores

    def train(self, rounds: Sequence[int], is_left_out: NDArray[np.bool_] | None, progress: Progress) -> list[Any]:
        """A result, or a TrainingError, for each number of rounds."""

    def score(self, result: Any) -> Scores: ...


def scores_of(classifier: Any, tested: Tested, metric: Metric | None) -> Scores:
    name = _metric_name(classifier, metric)
    return {(classifier.name, name): classifier._measured(classifier.name, tested, metric).metrics[name]}


def scores_on(objects: Mapping[Any, Sequence[Any]]) -> Scores:
    """Of these classifiers, each on its own objects."""
    found = (scores_of(each, each._tested(own, keeps_objects=True), each._metric) for each, own in objects.items())
    return {key: score for scores in found for key, score in scores.items()}


def scores_under(inference: Inference[Any], heads: Sequence[Any], classifiers: Sequence[Any]) -> Scores:
    by_name, scores = {each.name: each for each in classifiers}, {}
    for name, report in inference.test(heads).constrained.items():
        classifier = by_name.get(name)
        metric = _metric_name(classifier, inference._metric or classifier._metric) if classifier else "accuracy"
        scores[name, metric] = report.metrics[metric]
    if not scores:
        raise LbjError(f"No held-out variable of {inference.name} has a gold value.")
    return scores


def _metric_name(classifier: Any, metric: Metric | None) -> str:
    return metric.name if metric else _DEFAULT_METRICS[classifier._returns]


@contextlib.contextmanager
def _standing_in(owner: Stored[Any], model: object) -> Iterator[None]:
    built, revision = owner._load(), owner._revision
    try:
        owner._changed(model)
        yield
    finally:
        owner._changed(built)
        owner._revision = revision


class ClassifierRetraining:
    unit = "examples"

    def __init__(self, classifier: Learned[Any, Any], recipe: Recipe, held_out: Tested, observer: Observer) -> None:
        """`held_out` has the built model's predictions."""
        self._classifier, self._recipe, self._held_out = classifier, recipe, held_out
        self.built = scores_of(classifier, held_out, classifier._metric)
        with modes.entered(modes.Mode(training=classifier)):
            items = objects_of(classifier.name, "from", classifier._train_on)
        with observer.counting(f"{classifier.name}: extract", items) as counted:
            dataset = classifier._extract_all(counted, None, [recipe.learner])
        check_has_examples(classifier.name, dataset)
        self.count = len(dataset.examples)
        self.unit_starts: Sequence[int] = dataset.sentence_starts.tolist()
        self._content, self._rows = dataset.to_bytes(), self._held_out_rows(dataset)

    def _held_out_rows(self, dataset: Dataset) -> Rows | None:
        """None if predicting from rows could differ from calling the classifier."""
        classifier, learner = self._classifier, self._recipe.learner
        if classifier._needs_calls(dataset, [learner]):
            return None
        with _standing_in(classifier, None), modes.entered(modes.Mode()):
            rows = classifier._rows_of(self._held_out.objects, dataset.lexicon, learner.reads_firsts)
            # If its model has been loaded again, its features read its own predictions.
            return rows if classifier._model is None else None

    def train(self, rounds: Sequence[int], is_left_out: NDArray[np.bool_] | None, progress: Progress) -> list[Any]:
        classifier, recipe, rows = self._classifier, self._recipe, self._rows
        content = self._content
        if is_left_out is not None:
            # A trial would predict the examples that it leaves out, in place of the rows.
            dataset = Dataset.from_bytes(content)
            kept = dataset.examples.select(np.flatnonzero(~is_left_out))
            content = dataclasses.replace(dataset, examples=kept).to_bytes()
        learner = classifier._learner_at(recipe.point)
        trial = Trial(classifier._signature, learner, recipe.point, rounds, recipe.pruning, None, rows, rows is None)
        try:
            return trial(content, progress)
        except Exception as error:
            if is_left_out is None:
                raise
            # The user's own learner may need more examples than a small share has.
            return [TrainingError(f"{type(error).__name__}: {error}")] * len(rounds)

    def score(self, result: Any) -> Scores:
        classifier = self._classifier
        if self._rows is not None:
            return scores_of(classifier, dataclasses.replace(self._held_out, predicted=result), classifier._metric)
        with _standing_in(classifier, classifier._from_bytes(result, "a curve's model")):
            tested = classifier._tested(self._held_out.objects, keeps_objects=True)
        return scores_of(classifier, tested, classifier._metric)


class InferenceRetraining:
    unit = "heads"
    unit_starts: Sequence[int] = ()

    def __init__(
        self, inference: Inference[Any], recipe: Recipe, measure: Callable[[], Scores], observer: Observer
    ) -> None:
        """`measure` scores whichever model the inference has at the time."""
        self._inference, self._recipe, self._measure = inference, recipe, measure
        self.built = measure()
        with contextlib.ExitStack() as bars:
            corpus = extract(
                inference,
                objects_of(inference.name, "from", inference._train_on),
                JointModel(inference.name) if recipe.learner.starts_trained else None,
                is_joint=True,
                counted=lambda heads: bars.enter_context(observer.counting(f"{inference.name}: extract", heads)),
            ).corpus
        self.count, self._content = len(corpus), corpus.to_bytes()

    def train(self, rounds: Sequence[int], is_left_out: NDArray[np.bool_] | None, progress: Progress) -> list[Any]:
        recipe, solver = self._recipe, self._inference._training_solver
        return JointTrial(recipe.learner, solver, recipe.penalties, rounds, is_left_out)(self._content, progress)

    def score(self, result: Any) -> Scores:
        with _standing_in(self._inference, self._inference._from_bytes(result, "a curve's model")):
            return self._measure()
