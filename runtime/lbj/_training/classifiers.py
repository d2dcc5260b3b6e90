"""Training a learned classifier."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbj import _grids as grids
from lbj._classifiers import pilots
from lbj._classifiers.base import Tested, none_labelled
from lbj._classifiers.dataset import Dataset, check_label_count
from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.model import Model, Signature
from lbj._classifiers.normalizers import Shift, layers_of
from lbj._errors import LbjError, TrainingError
from lbj._features.examples import Examples, Rows, Task
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._features.merging import kinds_in, kinds_to_force, with_kinds
from lbj._features.scratch import Content
from lbj._features.soft_labels import likeliest
from lbj._learners import library
from lbj._learners.base import Fit, Progress, ignore_progress
from lbj._learners.soft_targets import as_weighted
from lbj._metrics import measures
from lbj._metrics.measures import Metric
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.declaration import FOLD
from lbj._packages.package import Unbuilt
from lbj._parameters import spelled
from lbj._storage.calibration import Calibration
from lbj._training.classifier_shards import merged_dataset
from lbj._training.descriptions import Described, descriptions_of, with_descriptions
from lbj._training.overlap import Digests
from lbj._training.pruning import Pruning
from lbj._training.recipes import Recipe
from lbj._training.trainer import (
    Counting,
    Extent,
    Extraction,
    Fitted,
    Fitting,
    HeldOut,
    Scores,
    Trainer,
    Voters,
    check_same_again,
)

_ROWS_AT_A_TIME = 8192
_ROWS_CHECKED = 20


class ClassifierTrainer(Trainer):
    core: LearnedCore
    unit = "examples"

    def _completed(self, recipe: Recipe) -> Recipe:
        core, spelling = self.core, None
        with self.blaming("prune"):
            if pruning := (Pruning(*core.clauses.prune()) if core.clauses.prune else None):
                pruning.check(core.task)
        with self.blaming("normalizer"):
            if core.make_normalizer is not None:
                reached = grids.current().reached
                before = len(reached)
                core.on_lists(normalizer := core.make_normalizer())
                spelling = spelled(normalizer) if len(reached) > before else None
        return replace(recipe, pruning=pruning, normalizer=spelling)

    def tuning_metric(self) -> Metric:
        with self.blaming("metric"):
            return self.core.metric or measures.default_metric(self.core.returns)

    def extract(
        self, recipes: Sequence[Recipe], counting: Counting, objects: Iterable[Any] | None = None
    ) -> Extraction:
        dataset, facts = self._extracted(recipes, counting, objects, Lexicon())
        with self.blaming("train_on"):
            dataset = self.core.completed(dataset)
        summary, whole = self.summed_up({"": facts})
        return Extraction(dataset.to_bytes(), summary, whole | {"digests": facts["digests"]})

    def _extracted(
        self, recipes: Sequence[Recipe], counting: Counting, objects: Iterable[Any] | None, lexicon: Lexicon
    ) -> tuple[Dataset, dict[str, Any]]:
        core, learners = self.core, [recipe.learner for recipe in recipes]
        with self.blaming("descriptions"):
            descriptions = None if core.clauses.descriptions is None else descriptions_of(core, learners)
        with self.blaming("train_on"):
            items, gold, voters = self._training_objects(objects)
            with counting(items) as counted:
                passing = map((digests := Digests()).passing, counted)
                dataset = core.partial_dataset(passing, learners, lexicon, None, gold, descriptions)
        self.check_tokenizer(dataset.conventions)
        examples, ids = dataset.examples, dataset.examples.labels.ids
        facts: dict[str, Any] = {"examples": len(examples), "unlabelled": dataset.unlabelled, "voters": voters}
        facts |= {"features": examples.feature_count, "labels": dataset.labels.values, "kinds": kinds_in(lexicon)}
        facts["extremes"] = [dataset.labels.values[each] for each in ((ids.min(), ids.max()) if len(ids) else ())]
        facts["described"] = (
            (len(descriptions.examples), descriptions.examples.feature_count) if descriptions else (0, 0)
        )
        return dataset, facts | {"digests": digests.packed()}

    def _reading(self) -> AbstractContextManager[None]:
        return modes.entered(modes.Mode(training=self.core))

    def _has_votes(self) -> bool:
        return self.core.clauses.voters is not None

    def extract_part(self, recipes: Sequence[Recipe], objects: Iterable[Any], demands: Any) -> Extraction:
        dataset, facts = self._extracted(recipes, nullcontext, objects, with_kinds(Lexicon(), demands or ()))
        return Extraction(dataset.to_bytes(), "", facts)

    def demands(self, facts: Sequence[Any]) -> list[Any]:
        everywhere = {kind for each in facts for kind in each["kinds"]}
        return [kinds_to_force(each["kinds"], everywhere) or None for each in facts]

    def summed_up(self, parts: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        core, every = self.core, list(parts.values())
        count, unlabelled, features = (
            sum(each[key] for each in every) for key in ("examples", "unlabelled", "features")
        )
        (texts, their_features), extremes = (
            every[0]["described"],
            {label for each in every for label in each["extremes"]},
        )
        with self.blaming("train_on"):
            labels = (core.declared or Labels()).joined(
                core.name, (label for each in every for label in each["labels"])
            )
            if not texts:
                core.check_learnable(count, len(labels) or core.task is Task.NUMBER, unlabelled)
        # To count the features of several parts would take a merge, which only training needs.
        said = [f"{count:,} examples", *[f"{features:,} features"] * (len(every) == 1)]
        said += [f"{len(labels):,} labels"] * bool(labels) + [f"{texts:,} descriptions"] * bool(texts)
        said += [f"{unlabelled:,} unlabelled skipped"] * bool(unlabelled)
        only_label = repr(*extremes) if core.task is Task.LABEL and not texts and len(extremes) == 1 else None
        facts = {"features": features + their_features, "only_label": only_label, "labels": labels.values}
        return ", ".join(said), {**facts, "voters": every[0]["voters"]}

    def merged(self, shards: Sequence[Content], facts: Mapping[str, Any]) -> Content:
        with self.blaming("train_on"):
            return self.core.completed(merged_dataset(shards, self.core.declared or Labels(facts["labels"]))).to_bytes()

    def _training_objects(self, given: Iterable[Any] | None = None) -> tuple[Iterable[Any], Any, Voters]:
        """The training objects; the function for their gold values, if it is not the labeler; and the voters."""
        with self._reading():
            items = self.core.objects("from") if given is None else given
            if self.core.clauses.voters is None:
                return items, None, {}
            # Most builds have no votes, and need not load all that solves rules.
            from lbj._training.weak_golds import voted_golds

            return voted_golds(self.core, items)

    def train_afresh(self, recipe: Recipe, objects: Sequence[Any], golds: Sequence[Any] | None) -> None:
        """Train a new model on these objects alone, as a build would. `golds` replace the labeler's values."""
        core, remaining = self.core, iter(golds or ())
        recipe.learner.check_available()
        with core.store.standing_in(None):
            dataset = core.dataset(objects, [recipe.learner], gold=None if golds is None else lambda _: next(remaining))
        examples = _without_rare(dataset.examples, recipe.pruning) if recipe.pruning else dataset.examples
        start = recipe.learner.new_fit(examples.vocabulary)
        (fit,) = start.trained(as_weighted(examples, recipe.learner), [recipe.rounds], ignore_progress)
        model = Model(
            core.signature, examples.vocabulary.lexicon, dataset.labels, fit, recipe.point, dataset.conventions
        )
        estimate = pilots.estimated(start, fit, examples, recipe.rounds, dataset.sentence_starts)
        model.calibration = Calibration(estimate=estimate)
        core.store.replace(model)

    def check_labels(self, recipes: Sequence[Recipe], labels: Sequence[Any]) -> None:
        """Refuse a learner or a normalizer that does not suit the labels that were extracted."""
        core = self.core
        with self.blaming("learner"):
            for recipe in recipes:
                check_label_count(core.name, recipe.learner, Labels(labels))
        with self.blaming("normalizer"):
            for layer in layers_of(core.make_normalizer()) if core.make_normalizer else ():
                if (
                    isinstance(layer, Shift)
                    and len(layer.amounts) != len(labels)
                    and not recipes[0].learner.adds_labels
                ):
                    raise LbjError(f"Shift needs an amount for each of {', '.join(map(repr, labels))}, in that order.")

    def extent(self, content: Content) -> Extent:
        dataset = Dataset.from_bytes(content)
        return Extent(len(dataset.examples), dataset.fold_starts.tolist(), dataset.sentence_starts.tolist())

    def _can_use_rows(self, dataset: Dataset, recipes: Sequence[Recipe]) -> bool:
        """Whether predicting from extracted rows must give what calling it would."""
        adds_labels = any(each.learner.adds_labels for each in recipes)
        return not (
            dataset.depends_on_mode
            or dataset.descriptions
            or self.core.clauses.voters
            or adds_labels
            or self.core.allowed
            or self.core.make_normalizer
        )

    def _labelled(self, items: Iterable[Any]) -> Tested:
        objects = list(labelled := self.core.labelled(items))
        return Tested(labelled.golds, [], objects, labelled.unlabelled)

    def _own_examples(self, content: Content, recipes: Sequence[Recipe]) -> HeldOut:
        dataset = Dataset.from_bytes(content)
        by_rows = self._can_use_rows(dataset, recipes)
        objects = self.own_objects(content) if not by_rows or self.tuning_metric().needs_objects else []
        return HeldOut(objects, dataset.examples.golds(), by_rows=by_rows)

    def own_objects(self, content: Content) -> list[Any]:
        return [item for _, item in self.numbered_objects(content)]

    def numbered_objects(self, content: Content) -> list[tuple[int, Any]]:
        """The labelled objects, each with its index among all that `from` gives."""
        core, stored = self.core, Dataset.from_bytes(content).examples.golds()
        items, gold_of, _ = self._training_objects()
        with modes.entered(modes.Mode(training=core)):
            objects = [each for each in refusing_reuse(items, "`cval` keeps the objects of `from`") if each is not FOLD]
            golds = core.each(gold_of or core.gold(), objects, None)
        again = [likeliest(each) for each in golds if each is not None]
        check_same_again(again == stored or [*map(str, again)] == [*map(str, stored)])
        return [(index, item) for index, item in enumerate(objects) if golds[index] is not None]

    def held_out(self, content: Content, recipes: Sequence[Recipe], objects: Sequence[Any]) -> HeldOut:
        core, dataset, rows = self.core, Dataset.from_bytes(content), None
        with modes.entered(modes.Mode()):
            found = self._labelled(objects)
            if not found.gold:
                raise LbjError(f"{core.name} has nothing to be tuned on: {none_labelled(found.unlabelled)}.")
            try:
                # With the model withheld, a feature that calls this classifier raises Unbuilt, so no rows are kept.
                with core.store.standing_in(None):
                    if self._can_use_rows(dataset, recipes):
                        keeps_firsts = dataset.examples.features.firsts is not None
                        rows = core.extractors[dataset.conventions.word_rule].rows(
                            found.objects, dataset.lexicon, keeps_firsts
                        )
            except Unbuilt as error:
                if error.name != core.name:
                    raise
        return HeldOut(found.objects, found.gold, by_rows=rows is not None, rows=rows)

    def fitting(self, held_out: HeldOut | None, **settings: Any) -> Fitting:
        recipe: Recipe = settings.pop("recipe")
        with self.blaming("learner"):
            recipe.learner.check_available()
            # The spec's own class may have been defined afresh since the recipe was made.
            learner = recipe.learner if library.is_built_in(recipe.learner) else self.core.learner_at(recipe.point)
        by_rows, rows = (held_out.by_rows, held_out.rows) if held_out else (False, None)
        recipe = replace(recipe, learner=learner)
        return _Fitting(recipe=recipe, signature=self.core.signature, predicts=by_rows, rows=rows, **settings)

    def score(self, held_out: HeldOut, metric: Metric | None, predictions: list[Any] | None = None) -> Scores:
        if predictions is None:
            tested = self.core.tested(held_out.objects, keeps_objects=True)
        else:
            tested = Tested(list(held_out.gold), predictions, list(held_out.objects))
        metric = metric or self.tuning_metric()
        with self.blaming("metric"):
            return {(self.core.name, metric.name): tested.score(metric)}


@dataclass(frozen=True, kw_only=True)
class _Fitting(Fitting):
    signature: Signature
    # Whether the fitting gives predictions: for `rows`, or else for the examples that it leaves out.
    predicts: bool
    rows: Rows | None

    def _fit(self, content: Content, progress: Progress) -> Iterator[Fitted]:
        dataset, recipe, rows = Dataset.from_bytes(content), self.recipe, self.rows
        examples, learner = dataset.examples, recipe.learner
        if self.left_out is not None:
            rows = examples.features.select(np.flatnonzero(self.left_out)) if rows is None else rows
            examples = examples.select(np.flatnonzero(~self.left_out))
        if not self.is_final:
            examples = recipe.pruning.kept(examples) if recipe.pruning else examples
            features = examples.used_features()
            rows = None if rows is None else rows.within(features, examples.feature_count)
            examples = examples.within(features)
        described = None
        if dataset.descriptions is not None:
            examples, texts = with_descriptions(examples, dataset.descriptions)
            described = Described(learner.new_fit(examples.vocabulary), texts)
        start = described or learner.new_fit(examples.vocabulary)
        for rounds, fit in zip(
            self.rounds, start.trained(as_weighted(examples, learner), self.rounds, progress), strict=True
        ):
            if self.predicts and rows is not None:
                yield Fitted(predictions=_predictions(fit, rows, examples))
                continue
            lexicon = examples.vocabulary.lexicon
            model = Model(self.signature, lexicon, dataset.labels, fit, recipe.point, dataset.conventions)
            model.with_prototypes(described.prototypes(fit, examples) if described else ())
            if self.is_final:
                model.calibration = self.calibration or Calibration(
                    estimate=pilots.estimated(start, fit, examples, rounds, dataset.sentence_starts)
                )
            is_users = self.is_final and not library.is_built_in(learner)
            if is_users:
                _check_restores(model, examples if len(examples) else texts)
            yield Fitted(model.to_bytes(recipe.run if is_users else None))


def _check_restores(model: Model, examples: Examples) -> None:
    """Check that a user's learner gives the same scores after it is stored and restored."""
    rows, fit = examples.features.select(np.linspace(0, len(examples) - 1, _ROWS_CHECKED, dtype=np.int64)), model.fit
    restored = fit.learner.restored_fit(replace(examples.vocabulary, labels=model.labels.values), fit.arrays())
    if not np.allclose(restored.score_rows(rows), fit.score_rows(rows), rtol=1e-4, atol=1e-6):
        raise TrainingError(
            f"{fit.learner.name} gives other scores once it is stored and restored. "
            "Its `state` must return all that it learned, and its `restore` must take that back."
        )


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


def _without_rare(examples: Examples, pruning: Pruning) -> Examples:
    kept = pruning.kept(examples)
    return kept.within(kept.used_features())


def pruned(content: Content, pruning: Pruning) -> Extraction:
    dataset = Dataset.from_bytes(content)
    examples, before = _without_rare(dataset.examples, pruning), dataset.examples.feature_count
    summary = f"{examples.feature_count:,} of {before:,} features kept"
    facts = {"has_lost_all": before > 0 == examples.feature_count}
    return Extraction(replace(dataset, examples=examples).to_bytes(), summary, facts)
