"""Classifiers that are learned from data."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lbj import _grids as grids
from lbj._blame import blame
from lbj._classifiers import weighing
from lbj._classifiers.base import Sense, none_labelled, strengths_by_name
from lbj._classifiers.dataset import Dataset, DatasetBuilder, check_label_count
from lbj._classifiers.model import Model, Signature
from lbj._classifiers.scoring import Scorer
from lbj._errors import LbjError, ModelError, NotTrained, TrainingError, brief
from lbj._features.examples import Task
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._features.names import key_of
from lbj._features.sink import Sink
from lbj._features.values import Value
from lbj._grids import Point
from lbj._joint.tables import WeightTable
from lbj._kernels.threads import each_run
from lbj._learners import library
from lbj._learners.base import Algorithm, Row, ignore_progress
from lbj._learners.linear.batches import LinearScores, objects_in_a_job
from lbj._learners.outside.custom import Learner, UsersAlgorithm
from lbj._learners.soft_targets import as_weighted, is_expanded
from lbj._packages import modes
from lbj._packages.declaration import FOLD, Extractors
from lbj._packages.package import Unbuilt
from lbj._packages.store import Change, Store
from lbj._parameters import is_count
from lbj._storage.calibration import Calibration
from lbj._storage.conventions import Conventions
from lbj.data._span import Span
from lbj.data._survey import TokenizerSurvey
from lbj.data._tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DEFAULT_ROUNDS = 10


class LearnedCore(Scorer):
    """Its model is loaded at its first use, and can go on learning."""

    store: Store[Model]

    def __init__(
        self,
        *head: Any,
        extract: Sense,
        weight: Callable[[Any], object] | None = None,
        has_features: bool = False,
        **more: Any,
    ) -> None:
        """`has_features` is given only for one that has no labeler."""
        super().__init__(*head, **more)
        self.can_learn = has_features or self.labeler is not None or self.clauses.voters is not None
        self._weight = weight
        self.extractors = Extractors(self.package, self.name, extract)
        self.signature = Signature(self.name, self.task, self.declared)
        self.store = Store(
            self.package, self.name, self._from_bytes, None if self.clauses.train_on else self._untrained
        )
        if self._is_plain and not self.is_cached and self.clauses.train_on is not None:
            self.compute = self._best_in_any_mode
        # The learner that tuning chose and its point, once its model is forgotten.
        self._tuned: tuple[Algorithm, Point] | None = None

    def chosen_normalizer(self) -> object:
        with grids.at(self.store.load().point if self.clauses.is_tuned else {}):
            return super().chosen_normalizer()

    @property
    def extractor(self) -> Extractor:
        """The extractor for its model's word rule, or for the package's if the model is not loaded yet."""
        model = self.store.state
        return self.extractors[self.package.word_rule] if model is None else self._extractor_of(model)

    def _extractor_of(self, model: Model) -> Extractor:
        model.extractor = self.extractors[model.conventions.word_rule]
        return model.extractor

    def tokenizer(self) -> Tokenizer | None:
        trainer = self.trainer()
        found: Tokenizer | None = self.own_tokenizer if trainer is None else trainer.tokenizer()
        return found

    def conventions(self) -> Conventions | None:
        if (trainer := self.trainer()) is not None:
            found: Conventions | None = trainer.objective.conventions_of(self)
            return found
        return self.store.load().conventions

    # Prediction

    @property
    def _is_plain(self) -> bool:
        return self.task is Task.LABEL and not (self.allowed or self.make_normalizer or self.promise)

    def _predictor(self) -> Callable[[Any], Any]:
        predict = self._best if self._is_plain else super()._predictor()

        def checked(item: object) -> Any:
            self.check_trained()
            return predict(item)

        return checked if self.clauses.train_on is None else predict

    def trainer(self) -> Any:
        """The inference that has trained it, if nothing else has."""
        if self.clauses.train_on is not None or self.store.revision is not None or not self.can_learn:
            return None
        return next((each for each in self.others() if each.weighs(self)), None)

    def check_trained(self) -> None:
        if (trainer := self.trainer()) is not None:
            raise NotTrained(
                f"{self.name} has no model of its own: {trainer.name} trained it, and keeps the weights. Declare "
                f"`{self.returns} Best(...) <- {trainer.name}({self.name})`, and call Best(x) or Best.local(x)."
            )

    def _best(self, item: object) -> Value:
        model = self.store.state or self.store.load()
        return model.predictor.best(model.extractor or self._extractor_of(model), item)

    def _best_in_any_mode(self, item: object) -> Any:
        """An application's call takes about a microsecond, so each Python frame counts."""
        model, current = self.store.state, modes.current
        if model is None or current.rules is not None or current.mode.predicting is not None:
            return self._predict_in_any_mode(item)
        return model.predictor.best(model.extractor or self._extractor_of(model), item)

    def own_row(self, item: object) -> Row:
        model = self.store.state or self.store.load()
        return model.predictor.row(model.extractor or self._extractor_of(model), item)

    def own_rows(self, items: Sequence[Any]) -> list[Row]:
        model = self.store.load()
        extractor = self._extractor_of(model)
        if extractor.batch_size is None or model.predictor.batch_size:
            return model.predictor.rows(extractor, items)
        return [model.predictor.row(extractor, item) for item in extractor.ahead(items)]

    @property
    def own_batch_size(self) -> int | None:
        return (self.store.state and self.store.state.predictor.batch_size) or self.extractor.batch_size

    def own_batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int) -> list[Any]:
        self.check_trained()
        model = None if self.is_cached else self.store.load()
        if model is not None and model.predictor.batch_size is not None:
            return self.in_batches(items, model.predictor.batch_size)
        if model is None or not self._is_plain or model.predictor.weights is None or modes.current.mode.predicting:
            return super().own_batch(self.extractor.ahead(items), positions, threads)
        answers: list[Any] = []
        for scores in each_run(self._score_jobs(model, items, positions or int), threads):
            answers += scores.best_labels(model.labels.values)
        return answers

    def own_probabilities(self, items: Iterable[Any], threads: int) -> Iterator[NDArray[np.float64]]:
        model = self.store.load()
        if self.is_multi or self.allowed or self.make_normalizer or model.predictor.weights is None:
            return super().own_probabilities(items, threads)
        jobs = each_run(self._score_jobs(model, items, int), threads)
        return (self.own_temperature.probabilities(each.array()) for each in jobs)

    def _score_jobs(self, model: Model, items: Iterable[Any], where: Callable[[int], int]) -> Iterator[LinearScores]:
        assert model.predictor.weights is not None
        extractor = self._extractor_of(model)
        size = extractor.batch_size or 1
        size *= max(objects_in_a_job(len(model.labels)) // size, 1)
        remaining = None if isinstance(items, list) else iter(items)
        for start in itertools.count(0, size):
            chunk = items[start : start + size] if isinstance(items, list) else itertools.islice(remaining or (), size)
            job = LinearScores(
                extractor, model.lexicon, model.predictor.weights, chunk, _offset_positions(start, where)
            )
            yield job
            if len(job) < size:
                return

    @property
    def is_free(self) -> bool:
        return not self.can_learn and self.store.revision is None

    def labels(self) -> tuple[Any, ...]:
        rules = modes.current.rules
        labels = self.declared or (rules.labels_of(self) if rules else None)
        if labels is None and (trainer := self.trainer()) is not None:
            labels = trainer.objective.labels(self)
        return (self.store.load().labels if labels is None else labels).values

    def features(self, item: object) -> dict[str, float]:
        trainer = self.trainer()
        # An inference that has not loaded its model has its package's word rule, as this classifier does.
        is_loaded = trainer is not None and trainer.store.state is not None
        with modes.predicting():
            sink = (trainer.objective.extractor_of(self) if is_loaded else self.extractor).sensed(item)
        if sink.has_numbers_or_strengths() and (lexicon := self._lexicon()) is not None:
            sensed, sink = lexicon.items(sink), Sink()
            sink.extend(sensed)
        return strengths_by_name(sink)

    def has_met(self, feature: str) -> bool:
        """Whether its model knows a feature, as `features` names it."""
        return (lexicon := self._lexicon()) is None or lexicon.find(key_of(feature)) is not None

    def _lexicon(self) -> Lexicon | None:
        """The trained lexicon, which says whether each number is discrete or real. None before or during training."""
        if modes.current.mode.training is self:
            return None
        if (trainer := self.trainer()) is not None:
            table: WeightTable | None = trainer.objective.own_table(self)
            return None if table is None else table.lexicon
        try:
            return self.store.load().lexicon
        except Unbuilt:
            raise
        except NotTrained:
            return None

    # Training

    def learn(self, item: object) -> None:
        # The user's code runs first, since it may itself change the model.
        with modes.entered(modes.Mode(training=self)):
            try:
                if item is FOLD or (gold := self.gold()(item)) is None:
                    return
            except Exception as error:
                blame(error, self.name, item)
                raise
            sink = self.extractor.sensed(item)
        with self.store.changing():
            model = self._present()
            known = len(model.lexicon)
            try:
                builder = DatasetBuilder(self.signature, [model.learner], model.lexicon, model.labels)
                dataset = builder.of_one(sink, gold)
                fit = model.fit.learn(dataset.examples)
            except BaseException:
                model.lexicon.truncate(known)
                raise
            conventions = model.conventions
            if not conventions.tokenizers:
                (survey := TokenizerSurvey()).note_tokens([item])
                conventions = replace(conventions, tokenizers=survey.marks())
            if type(item) is Span:
                conventions = replace(conventions, longest=max(conventions.longest, len(item.tokens)))
            self.store.replace(model.with_fit(fit, model.lexicon, dataset.labels, conventions))

    def train(self, items: Iterable[Any], rounds: int) -> None:
        check_rounds(self.name, rounds)
        self.check_may_change()
        with self.store.training:
            model, revision = self._present(), self.store.revision
            if not model.learner.goes_on and len(model.lexicon):
                raise TrainingError(
                    f"{model.learner.name} cannot go on training: it would drop what {self.name} has learned. "
                    f"To start afresh, call {self.name}.forget(), and then train on the old objects and the new."
                )
            dataset = self.dataset(items, [model.learner], model)
            self.store.check_unchanged(revision)
            (fit,) = model.fit.trained(as_weighted(dataset.examples, model.learner), [rounds], ignore_progress)
            trained = model.with_fit(fit, dataset.lexicon, dataset.labels, dataset.conventions)
            trained.calibration = _recalibrated(model, trained, dataset, rounds)
            self.store.replace(trained)

    def forget(self) -> None:
        with self.store.changing():
            if self.clauses.is_tuned:
                with contextlib.suppress(ModelError):
                    self._tuned = self.store.load().learner, self.store.load().point
            self.store.untrained = self._untrained
            self.store.replace(None)

    def dataset(
        self,
        items: Iterable[Any],
        learners: Sequence[Algorithm],
        model: Model | None = None,
        gold: Callable[[Any], Any] | None = None,
        descriptions: Dataset | None = None,
    ) -> Dataset:
        """Examples that suit each of `learners`, with ids that go on from the model's. `gold` replaces the labeler."""
        lexicon = model.lexicon.copy() if model else Lexicon()
        return self.completed(self.partial_dataset(items, learners, lexicon, model, gold, descriptions))

    def partial_dataset(
        self,
        items: Iterable[Any],
        learners: Sequence[Algorithm],
        lexicon: Lexicon,
        model: Model | None,
        gold: Callable[[Any], Any] | None,
        descriptions: Dataset | None,
    ) -> Dataset:
        """Examples from what may be only a part of the data, so the checks of `completed` are not yet made."""
        labels, mode = model.labels if model else self.declared or Labels(), modes.Mode(training=self)
        builder = DatasetBuilder(self.signature, learners, lexicon, labels)
        before = model.conventions if model else Conventions(self.package.word_rule)
        if descriptions is not None:
            builder.expect(descriptions.labels.values)
            # With no labeler it has no `from` either.
            gold = gold or (None if self.labeler else lambda item: None)
        with modes.entered(mode):
            dataset = builder.of_all(items, gold or self.soft_gold(), self.extractors[before.word_rule], self._weight)
        conventions = before.joined(dataset.conventions)
        return replace(dataset, depends_on_mode=mode.was_asked, conventions=conventions, descriptions=descriptions)

    def completed(self, dataset: Dataset) -> Dataset:
        """Check that the examples of all the data can be learned from, and settle their weights."""
        if dataset.descriptions is None:
            self.check_learnable(len(dataset.examples), dataset.examples.label_count, dataset.unlabelled)
        return replace(dataset, examples=weighing.settled(self.name, dataset.examples))

    def check_learnable(self, examples: int, labels: int, unlabelled: int) -> None:
        if not examples:
            raise TrainingError(f"{self.name} has nothing to learn from: {none_labelled(unlabelled)}.")
        if not labels:
            raise TrainingError(f"{self.name} has nothing to learn from: no example has a label.")

    def blank_model(self) -> Model:
        learner, point = self._tuned or (self.learner_at({}), {})
        lexicon, labels = Lexicon(), self.declared or Labels()
        fit = learner.new_fit(self.signature.vocabulary(lexicon, labels))
        return Model(self.signature, lexicon, labels, fit, point, Conventions(self.package.word_rule))

    def learner_at(self, point: Point) -> Algorithm:
        with grids.at(point):
            return self.chosen_learner()

    def chosen_learner(self) -> Algorithm:
        if self.clauses.learner is None:
            return library.default_for(self.task)
        return self.checked_learner(self.clauses.learner())

    def checked_learner(self, learner: Any) -> Algorithm:
        learner = learner() if isinstance(learner, type) and issubclass(learner, Algorithm | Learner) else learner
        learner = UsersAlgorithm(learner) if isinstance(learner, Learner) else learner
        if not isinstance(learner, Algorithm):
            advice = " Wrap it: Sklearn(...)." if hasattr(learner, "get_params") else ""
            raise TrainingError(f"{self.name}'s `with` clause gives {brief(learner)}, which is not a learner.{advice}")
        if self.task not in learner.tasks:
            raise TrainingError(
                f"{learner.name} cannot learn {self.name}, which returns {self.returns}. "
                f"Use {library.default_for(self.task).name}(), which is the default."
            )
        check_label_count(self.name, learner, self.declared or Labels())
        return learner

    # Storage

    def _from_bytes(self, content: bytes, origin: str) -> Model:
        return Model.from_bytes(content, self.signature, origin, self.learner_at)

    def adopt(self, change: Change) -> None:
        if change[1] is None and change[0] != self.store.revision:
            self.forget()
        super().adopt(change)

    def _untrained(self) -> Model:
        if self.declared is None:
            raise NotTrained(
                f"{self.name} has not been trained. Call {self.name}.train(objects) or {self.name}.load(path), "
                "or give it a `from` clause and build again."
            )
        return self.blank_model()

    def _present(self) -> Model:
        """The model to go on from, which is blank if there is none yet."""
        try:
            return self.store.load()
        except NotTrained:
            return self.blank_model()

    def model_or_blank(self) -> Model:
        """The model, or a blank one if there is none and the build does not train one."""
        return self._present() if self.store.untrained else self.store.load()


def _offset_positions(start: int, where: Callable[[int], int]) -> Callable[[int], int]:
    return lambda index: where(start + index)


def _recalibrated(before: Model, after: Model, dataset: Dataset, rounds: int) -> Calibration:
    """The calibration after more training. The model may have seen these objects, so an old one is rescaled."""
    # Most applications only predict.
    from lbj._classifiers import pilots

    if is_expanded(dataset.examples, after.learner):
        return Calibration()
    if before.calibration != Calibration():
        return before.calibration.for_scale(pilots.width_ratio(before.fit, after.fit, dataset.examples))
    return Calibration(
        estimate=pilots.estimated(before.fit, after.fit, dataset.examples, rounds, dataset.sentence_starts)
    )


def check_rounds(name: str, rounds: object) -> None:
    if not is_count(rounds):
        raise LbjError(f"{name}'s rounds must be a whole number, 1 or more, not {brief(rounds)}.")
