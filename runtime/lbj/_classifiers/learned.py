"""Classifiers that are learned from data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from lbj._classifiers import modes
from lbj._classifiers.base import In, Out, none_labelled, strengths_by_name
from lbj._classifiers.inspection import LexiconView, WeightsView, contributions
from lbj._classifiers.package import Package, blame
from lbj._classifiers.scoring import Row, Scoring
from lbj._classifiers.stored import Stored
from lbj._errors import LbjError, NotTrained, TrainingError, brief
from lbj._features.examples import Task
from lbj._features.lexicon import Lexicon
from lbj._features.sink import Sink
from lbj._features.values import Value
from lbj._learners import library
from lbj._learners.base import Learner, Progress
from lbj._models.dataset import Dataset, DatasetBuilder, check_label_count
from lbj._models.labels import Labels
from lbj._models.model import Model, Signature

DEFAULT_ROUNDS = 10


class Learned(Scoring[In, Out], Stored[Model]):
    """A classifier whose model is loaded at its first use, and can go on learning."""

    def __init__(
        self,
        package: Package,
        name: str,
        *,
        extract: Callable[[In, Sink], None],
        learner: Callable[[], object] | None = None,
        train_on: Callable[[], Iterable[In]] | None = None,
        rounds: Callable[[], int] | None = None,
        test_on: Callable[[], Iterable[In]] | None = None,
        depends: Callable[[], object] | None = None,
        **declaration: Any,
    ) -> None:
        super().__init__(package, name, **declaration)
        self._extract, self._make_learner = extract, learner
        self._train_on, self._rounds, self._test_on, self._depends = train_on, rounds, test_on, depends
        self._signature = Signature(name, self._task, self._declared)
        self._start_storage(in_package=train_on is not None)

    # Prediction

    def _predictor(self) -> Callable[[Any], Any]:
        is_plain = self._task is Task.LABEL and self._allowed is None and self._make_normalizer is None
        return self._best if is_plain else super()._predictor()

    def _best(self, item: In) -> Value:
        model = self._model or self._load()
        sink = Sink()
        self._extract(item, sink)
        return model.labels.values[model.choose(model.lexicon, sink)]

    def _raw_row(self, item: In) -> Row:
        model = self._model or self._load()
        sink = Sink()
        self._extract(item, sink)
        return model.labels, model.score(model.lexicon, sink)

    @property
    def _is_free(self) -> bool:
        return self._labeler is None and self._revision is None

    @property
    def labels(self) -> tuple[Value, ...]:
        """The labels, as declared, or else sorted. Those learned later come last."""
        return (self._declared or self._load().labels).values

    def features(self, item: In, /) -> dict[str, float]:
        """The features that a prediction reads: each readable name, with its strength."""
        with modes.predicting():
            return strengths_by_name(self._sensed(self._extract, item))

    def explain(self, item: In, /, label: Value | None = None) -> dict[str, float]:
        """What each feature adds to the score of `label`, by default the best one, largest first."""
        if label is None and self._task is not Task.NUMBER:
            label = self.top(item, 1)[0][0]
        return contributions(self.weights, label, self.features(item))

    @property
    def weights(self) -> WeightsView:
        """The weights, to read and write as `weights[label, feature]`."""
        return WeightsView(self._load_or_start, self._changed, self._lock)

    @property
    def lexicon(self) -> LexiconView:
        """Each feature met in training: its readable name, with its id."""
        return LexiconView(self._load_or_start().lexicon)

    @property
    def learner(self) -> Learner:
        """The algorithm, with its parameters."""
        return self._load_or_start().learner

    # Training

    def learn(self, item: In, /) -> None:
        """Take one online step on a labelled object. An unlabelled one is skipped."""
        with self._lock:
            model = self._present()
            dataset = self._extract_all([item], model)
            if len(dataset.examples):
                model.fit.learn(dataset.examples)
                self._changed(_continued(model, dataset))

    def train(self, items: Iterable[In], /, rounds: int = DEFAULT_ROUNDS) -> None:
        """Go on training, for `rounds` passes over these objects. If it fails, the model is as it was."""
        check_rounds(self.name, rounds)
        with self._lock:
            model = self._present()
            self._changed(self._trained(model, self._extract_all(items, model), rounds, lambda share: None))

    def forget(self) -> None:
        """Drop all that was learned, in this process."""
        with self._lock:
            self._in_package = False
            self._changed(None)

    def _extract_all(self, items: Iterable[In], model: Model) -> Dataset:
        gold_of, extract, sink = self._gold(), self._extract, Sink()
        builder = DatasetBuilder(self._signature, model.learner, model.lexicon, model.labels)
        add = builder.add
        with modes.entered(modes.Mode(training=self)):
            for position, item in enumerate(items):
                try:
                    gold = gold_of(item)
                    if gold is None:
                        builder.unlabelled += 1
                    else:
                        extract(item, sink)
                        add(sink, gold)
                except Exception as error:
                    blame(error, self.name, item, position)
                    raise
        return builder.finish()

    def _trained(self, model: Model, dataset: Dataset, rounds: int, progress: Progress) -> Model:
        check_has_examples(self.name, dataset)
        model.fit.train(dataset.examples, rounds, progress)
        return _continued(model, dataset)

    def _blank(self) -> Model:
        learner = self._chosen_learner()
        labels = self._declared or Labels()
        check_label_count(self.name, learner, labels)
        fit = learner._start(self._signature.outputs(labels))
        return Model(self._signature, learner, Lexicon(), labels, fit)

    def _chosen_learner(self) -> Learner:
        if self._make_learner is None:
            return library.DEFAULTS[self._task]
        learner = self._make_learner()
        if isinstance(learner, type) and issubclass(learner, Learner):
            learner = learner()
        if not isinstance(learner, Learner):
            raise TrainingError(f"{self.name}'s `with` clause gives {brief(learner)}, which is not a learner.")
        if self._task not in learner._tasks:
            raise TrainingError(
                f"{type(learner).__name__} cannot learn {self.name}, which returns {self._returns}. "
                f"Use {type(library.DEFAULTS[self._task]).__name__}(), which is the default."
            )
        return learner

    # Storage

    def _from_bytes(self, content: bytes, origin: str) -> Model:
        return Model.from_bytes(content, self._signature, origin)

    def _untrained(self) -> Model:
        if self._declared is None:
            raise NotTrained(
                f"{self.name} has not been trained. Call {self.name}.train(objects) or {self.name}.load(path), "
                "or give it a `from` clause and build again."
            )
        return self._blank()

    def _present(self) -> Model:
        """The model to go on from, which is blank if there is none yet."""
        try:
            return self._load()
        except NotTrained:
            return self._blank()

    def _load_or_start(self) -> Model:
        return self._load() if self._in_package else self._present()


def _continued(model: Model, dataset: Dataset) -> Model:
    return Model(model.signature, model.learner, dataset.lexicon, dataset.labels, model.fit)


def check_rounds(name: str, rounds: object) -> None:
    if isinstance(rounds, bool) or not isinstance(rounds, int) or rounds < 1:
        raise LbjError(f"{name}'s rounds must be a whole number, 1 or more, not {brief(rounds)}.")


def check_has_examples(name: str, dataset: Dataset) -> None:
    if not len(dataset.examples):
        raise TrainingError(f"{name} has nothing to learn from: {none_labelled(dataset.unlabelled)}.")
    if not dataset.examples.label_count:
        raise TrainingError(f"{name} has nothing to learn from: no example has a label.")
