"""Classifiers that are learned from data."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from lbj import _grids as recipes
from lbj._classifiers.base import In, Out, none_labelled, strengths_by_name
from lbj._classifiers.dataset import FOLD, Dataset, DatasetBuilder, check_label_count
from lbj._classifiers.model import Model, Signature
from lbj._classifiers.scoring import Row, Scoring
from lbj._classifiers.views import LexiconView, WeightsView, contributions
from lbj._errors import LbjError, ModelError, NotTrained, TrainingError, brief
from lbj._features.examples import Rows, Task
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon, RowBuffer
from lbj._features.sink import Sink
from lbj._features.values import Value, as_discrete
from lbj._grids import Point
from lbj._learners import library
from lbj._learners.base import Algorithm
from lbj._learners.linear.fit import LinearFit
from lbj._metrics.measures import Metric, metric_for
from lbj._packages import modes
from lbj._packages.declaration import Declared
from lbj._packages.package import Package, blame, imported_packages
from lbj._packages.store import Savable
from lbj._parameters import is_count
from lbj.data import Token

if TYPE_CHECKING:
    from lbj._aspects.fit import AspectFit
    from lbj._aspects.rules import RuleTable

DEFAULT_ROUNDS = 10


class NoAspects(LbjError, AttributeError):
    """`hasattr(classifier, "rules")` is then false."""


class Learned(Scoring[In, Out], Savable[Model]):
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
        depends: Callable[[], object] | None = None,
        prune: Callable[[], tuple[Any, Any, Any]] | None = None,
        validation: Callable[[], Mapping[str, Any]] | None = None,
        tune_on: Callable[[], Iterable[In]] | None = None,
        metric: Callable[[], object] | None = None,
        is_tuned: bool = False,
        **declaration: Any,
    ) -> None:
        self._train_on, self._rounds, self._depends = train_on, rounds, depends
        super().__init__(package, name, **declaration)
        self._extract, self._make_learner, self._make_metric = extract, learner, metric
        self._prune, self._validation, self._tune_on, self._is_tuned = prune, validation, tune_on, is_tuned
        self._is_cached = bool(declaration.get("cached") or declaration.get("field"))
        self._signature = Signature(name, self._task, self._declared)
        # The learner that tuning chose and its point, once its model is forgotten.
        self._tuned: tuple[Algorithm, Point] | None = None
        self._start_storage(in_package=train_on is not None)

    @cached_property
    def _metric(self) -> Metric | None:
        return None if self._make_metric is None else metric_for(self.name, self._task, self._make_metric())

    def _chosen_normalizer(self) -> object:
        with recipes.at(self._load().point if self._is_tuned else {}):
            return super()._chosen_normalizer()

    # Prediction

    @property
    def _is_plain(self) -> bool:
        return self._task is Task.LABEL and self._allowed is None and self._make_normalizer is None

    def _predictor(self) -> Callable[[Any], Any]:
        predict = self._best if self._is_plain else super()._predictor()

        def checked(item: In) -> Any:
            self._check_trained()
            return predict(item)

        return checked if self._train_on is None else predict

    def _trainer(self) -> Any:
        """The inference that has trained it, if nothing else has."""
        if self._train_on is not None or self._revision is not None or self._labeler is None:
            return None
        declared = (each for package in imported_packages() for each in list(package.declarations.values()))
        return next((each for each in declared if isinstance(each, Declared) and each._trains(self)), None)

    def _check_trained(self) -> None:
        if (trainer := self._trainer()) is not None:
            raise NotTrained(
                f"{self.name} has no model of its own: {trainer.name} trained it, and keeps the weights. Declare "
                f"`{self._returns} Best(...) <- {trainer.name}({self.name})`, and call Best(x) or Best.local(x)."
            )

    def _best(self, item: In) -> Value:
        model = self._model or self._load()
        sink = Sink()
        self._extract(item, sink)
        if model.has_own_labels:
            return model.fit.predict(model.lexicon, sink)
        return model.labels.values[model.choose(model.lexicon, sink)]

    def _raw_row(self, item: In) -> Row:
        model = self._model or self._load()
        sink = Sink()
        self._extract(item, sink)
        return (
            model.fit.row(model.lexicon, sink)
            if model.has_own_labels
            else (model.labels, model.score(model.lexicon, sink))
        )

    def _raw_rows(self, items: Sequence[In]) -> list[Row]:
        model = self._model or self._load()
        rows = self._rows_of(items, model.lexicon, model.learner.reads_firsts)
        return [(model.labels, scores) for scores in model.fit.score_rows(rows).tolist()]

    def _rows_of(self, items: Iterable[In], lexicon: Lexicon, keeps_firsts: bool) -> Rows:
        rows, sink = RowBuffer(lexicon, grows=False, keeps_firsts=keeps_firsts), Sink()
        for item in items:
            try:
                self._extract(item, sink)
            except Exception as error:
                blame(error, self.name, item)
                raise
            rows.append(sink)
        return Rows(*rows.arrays())

    def _needs_calls(self, dataset: Dataset, learners: Iterable[Algorithm]) -> bool:
        """Whether predicting from extracted rows could differ from calling it."""
        has_own_labels = any(each.adds_labels for each in learners)
        return dataset.depends_on_mode or has_own_labels or bool(self._allowed or self._make_normalizer)

    def _batch(self, items: Iterable[In], positions: Sequence[int] | None) -> list[Out]:
        self._check_trained()
        model = None if self._is_cached else self._load()
        if model is not None and model.fit.batch_size is not None:
            return self._in_batches(items, model.fit.batch_size)
        if model is None or not self._is_plain or not isinstance(model.fit, LinearFit) or modes.current.mode.predicting:
            return super()._batch(items, positions)
        results: list[Out] = []
        failed = model.fit.weights.best_of_each(model.lexicon, self._extract, items, model.labels.values, results)
        if failed is not None:
            blame(failed[0], self.name, failed[1], len(results) if positions is None else positions[len(results)])
            raise failed[0]
        return results

    @property
    def _is_free(self) -> bool:
        return self._labeler is None and self._revision is None

    @property
    def labels(self) -> tuple[Any, ...]:
        """The labels, as declared, or else sorted. Those learned later come last."""
        rules = modes.current.rules
        labels = self._declared or (rules.labels_of(self) if rules else None)
        if labels is None and (trainer := self._trainer()) is not None:
            labels = trainer._labels_of(self)
        return (self._load().labels if labels is None else labels).values

    def features(self, item: In, /) -> dict[str, float]:
        """The features that a prediction reads: each readable name, with its strength."""
        with modes.predicting():
            return strengths_by_name(self._sensed(self._extract, item))

    def explain(self, item: In, /, label: Value | None = None) -> dict[str, float]:
        """What each feature adds to the score of `label`, by default the best one, largest first."""
        if label is None and self._task is not Task.NUMBER:
            if not (best := self.top(item, 1)):
                raise LbjError(f"{self.name} allows this object no label, so say which to explain, with label=.")
            label = best[0][0]
        return contributions(self.weights, label, self.features(item))

    @property
    def weights(self) -> WeightsView:
        """The weights, to read and write as `weights[label, feature]`."""
        return WeightsView(self._load_or_start, self._changed, self._changing)

    @property
    def lexicon(self) -> LexiconView:
        """Each feature met in training: its readable name, with its id."""
        return LexiconView(self._load_or_start().lexicon)

    @property
    def learner(self) -> Any:
        """The algorithm, with its parameters. Your own learner, or an estimator, is the trained one."""
        return self._load_or_start().fit.shown()

    # With MultiAspect

    def aspects(self, item: In, /) -> dict[str, Value | None]:
        """The aspects of the predicted label. A null one is None."""
        return self._aspect_fit(self._load()).aspects(cast("Value", self(item)))

    def aspect_scores(self, item: In, /) -> dict[str, dict[Value | None, float]]:
        """For each aspect, the probability of each of its values, before inference."""
        model = self._load()
        with modes.predicting():
            return self._aspect_fit(model).distributions(model.lexicon, self._sensed(self._extract, item))

    def partial(self, item: In, /, n: int) -> dict[str, Value | None]:
        """The `n` aspects that it is surest of before inference, surest first."""
        if not is_count(n, 0):
            raise LbjError(f"{self.name}.partial needs n to be a whole number, 0 or more, not {brief(n)}.")
        surest = sorted(self.aspect_scores(item).items(), key=lambda pair: -max(pair[1].values()))
        return {name: max(scores, key=scores.__getitem__) for name, scores in surest[:n]}

    @property
    def rules(self) -> RuleTable:
        """The rules between aspects. It is a list, and prints as a table."""
        return self._aspect_fit(self._load()).rules

    def add_label(self, label: Value, /) -> None:
        """Let it predict one more label, in this process, with no retraining."""
        with self._training:
            model, value = self._load(), as_discrete(f"{self.name}.add_label", label)
            if value is None:
                raise LbjError("None is not a label.")
            model.labels.joined(self.name, [value])
            fit = self._aspect_fit(model).with_label(value)
            self._changed(Model(self._signature, model.lexicon, model.labels, fit, model.point))

    def _aspect_fit(self, model: Model) -> AspectFit:
        if not model.has_own_labels:
            raise NoAspects(f"{self.name} has no aspects, since its learner is not MultiAspect.")
        return cast("AspectFit", model.fit)

    # Training

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """For a change that is made in place."""
        with self._training, self._lock:
            yield

    def learn(self, item: In, /) -> None:
        """Take one online step on a labelled object, or skip an unlabelled one. If it fails, the model is as it was."""
        # The user's code runs first, since it may itself change the model.
        sink = Sink()
        with modes.entered(modes.Mode(training=self)):
            try:
                if item is FOLD or (gold := self._gold()(item)) is None:
                    return
                self._extract(item, sink)
            except Exception as error:
                blame(error, self.name, item, 0)
                raise
        with self._changing():
            model = self._present()
            known = len(model.lexicon)
            try:
                builder = DatasetBuilder(self._signature, [model.learner], model.lexicon, model.labels)
                builder.add(sink, gold)
                dataset = builder.finish(depends_on_mode=False)
                fit = model.fit.learn(dataset.examples)
            except BaseException:
                model.lexicon.truncate(known)
                raise
            self._changed(Model(self._signature, model.lexicon, dataset.labels, fit, model.point))

    def train(self, items: Iterable[In], /, rounds: int = DEFAULT_ROUNDS) -> None:
        """Go on training, for `rounds` passes over these objects. The old model serves until that has succeeded."""
        check_rounds(self.name, rounds)
        with self._training:
            model, revision = self._present(), self._revision
            dataset = self._extract_all(self._objects(items, "train"), model, [model.learner])
            check_has_examples(self.name, dataset)
            self._check_unchanged(revision)
            (fit,) = model.fit.trained(dataset.examples, [rounds], lambda share: None)
            self._changed(Model(self._signature, dataset.lexicon, dataset.labels, fit, model.point))

    def forget(self) -> None:
        """Drop all that was learned, in this process. Tuned parameters stay."""
        with self._changing():
            if self._is_tuned:
                with contextlib.suppress(ModelError):
                    self._tuned = self._load().learner, self._load().point
            self._in_package = False
            self._changed(None)

    def _extract_all(self, items: Iterable[In], model: Model | None, learners: Sequence[Algorithm]) -> Dataset:
        gold_of, extract, sink = self._gold(), self._extract, Sink()
        lexicon, labels = (model.lexicon.copy(), model.labels) if model else (Lexicon(), self._declared or Labels())
        builder = DatasetBuilder(self._signature, learners, lexicon, labels)
        add, mode, sentence = builder.add, modes.Mode(training=self), None
        with modes.entered(mode):
            for position, item in enumerate(items):
                if item is FOLD:
                    builder.start_fold()
                    continue
                try:
                    gold = gold_of(item)
                    if gold is None:
                        builder.unlabelled += 1
                        continue
                    if isinstance(item, Token) and item.sentence is not sentence:
                        sentence = item.sentence
                        builder.start_sentence()
                    extract(item, sink)
                    add(sink, gold)
                except Exception as error:
                    blame(error, self.name, item, position)
                    raise
        return builder.finish(depends_on_mode=mode.was_asked)

    def _blank(self) -> Model:
        learner, point = self._tuned or (self._learner_at({}), {})
        lexicon, labels = Lexicon(), self._declared or Labels()
        return Model(
            self._signature, lexicon, labels, learner.new_fit(self._signature.vocabulary(lexicon, labels)), point
        )

    def _learner_at(self, point: Point) -> Algorithm:
        with recipes.at(point):
            return self._chosen_learner()

    def _chosen_learner(self) -> Algorithm:
        if self._make_learner is None:
            return library.DEFAULTS[self._task]
        learner = self._make_learner()
        if isinstance(learner, type) and issubclass(learner, Algorithm):
            learner = learner()
        if not isinstance(learner, Algorithm):
            advice = " Wrap it: Sklearn(...)." if hasattr(learner, "get_params") else ""
            raise TrainingError(f"{self.name}'s `with` clause gives {brief(learner)}, which is not a learner.{advice}")
        if self._task not in learner.tasks:
            raise TrainingError(
                f"{type(learner).__name__} cannot learn {self.name}, which returns {self._returns}. "
                f"Use {type(library.DEFAULTS[self._task]).__name__}(), which is the default."
            )
        check_label_count(self.name, learner, self._declared or Labels())
        return learner

    # Storage

    def _from_bytes(self, content: bytes, origin: str) -> Model:
        model = Model.from_bytes(content, self._signature, origin, self._learner_at)
        self._batch_size = model.fit.batch_size
        return model

    def _adopt(self, changes: Any) -> None:
        revision, content = changes
        if content is None and revision != self._revision:
            self.forget()
        super()._adopt(changes)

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


def check_rounds(name: str, rounds: object) -> None:
    if not is_count(rounds):
        raise LbjError(f"{name}'s rounds must be a whole number, 1 or more, not {brief(rounds)}.")


def check_has_examples(name: str, dataset: Dataset) -> None:
    if not len(dataset.examples):
        raise TrainingError(f"{name} has nothing to learn from: {none_labelled(dataset.unlabelled)}.")
    if not dataset.examples.label_count:
        raise TrainingError(f"{name} has nothing to learn from: no example has a label.")
