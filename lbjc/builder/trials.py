"""Training on a fold, and scoring it on what was held out, as an application would get it."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from lbj._classifiers.base import Tested, none_labelled
from lbj._classifiers.dataset import FOLD, Dataset
from lbj._classifiers.learned import Learned
from lbj._errors import LbjError
from lbj._features.examples import Rows
from lbj._inference import extraction
from lbj._inference.inference import Inference
from lbj._joint.corpus import Corpus
from lbj._metrics.measures import Metric
from lbj._packages import modes
from lbj._packages.store import Unbuilt
from lbjc.builder.grid import Recipe
from lbjc.builder.session import Session
from lbjc.builder.sources import objects_of
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.training import tasks
from lbjc.training.folds import Validation
from lbjc.training.joint import JointTrial
from lbjc.training.workers import Job


def check_same_again(is_same: bool) -> None:
    if not is_same:
        raise LbjError(
            "`cval` read the `from` clause again, to call each fold's model, and got other examples. "
            "The reader must give the same ones in the same order: seed any shuffling."
        )


class ClassifierTrials:
    """Held-out rows are predicted where they are trained, unless that could differ from calling the classifier."""

    def __init__(
        self,
        session: Session,
        runtime: Learned[Any, Any],
        place: Span,
        clauses: nodes.Clauses,
        content: bytes,
        validation: Validation | None,
        metric: Metric,
        recipes: Sequence[Recipe],
    ) -> None:
        self._session, self._runtime, self._place, self._clauses = session, runtime, place, clauses
        self._content, self._metric = content, metric
        dataset = Dataset.from_bytes(content)
        self._needs_calls = runtime._needs_calls(dataset, [each.learner for each in recipes])
        self._fold_of: Any = None
        self._rows: Rows | None = None
        self._held_out = self._development(dataset) if validation is None else self._folded(dataset, validation)
        self.folds = len(self._held_out)

    def _folded(self, dataset: Dataset, validation: Validation) -> list[Tested]:
        clauses, faults, count = self._clauses, self._session.faults, len(dataset.examples)
        assert clauses.folds is not None and clauses.train_on is not None
        with faults.reported(clauses.folds.span):
            self._fold_of = validation.assign(count, dataset.fold_starts.tolist(), dataset.sentence_starts.tolist())
        gold, objects = dataset.examples.golds(), []
        if self._needs_calls or self._metric.needs_objects:
            with faults.reported(clauses.train_on.span), modes.entered(modes.Mode(training=self._runtime)):
                again = self._labelled("from", self._runtime._train_on)
                check_same_again(again.gold == gold or [*map(str, again.gold)] == [*map(str, gold)])
                objects = again.objects
        folds = (np.flatnonzero(self._fold_of == fold).tolist() for fold in range(validation.folds))
        return [Tested([gold[i] for i in fold], [], [objects[i] for i in fold if objects]) for fold in folds]

    def _development(self, dataset: Dataset) -> list[Tested]:
        assert self._clauses.tune_on is not None
        runtime = self._runtime
        with (
            self._session.faults.reported(self._clauses.tune_on.span, for_example=self._place),
            modes.entered(modes.Mode()),
        ):
            held_out = self._labelled("tuneOn", runtime._tune_on)
            if not held_out.gold:
                raise LbjError(f"{runtime.name} has nothing to be tuned on: {none_labelled(held_out.unlabelled)}.")
            try:
                if not self._needs_calls:
                    keeps_firsts = dataset.examples.features.firsts is not None
                    self._rows = runtime._rows_of(held_out.objects, dataset.lexicon, keeps_firsts)
            except Unbuilt as error:
                if error.name != runtime.name:
                    raise
                self._needs_calls = True
        return [held_out]

    def _labelled(self, keyword: str, evaluate: object) -> Tested:
        runtime, found = self._runtime, Tested()
        found.objects = list(runtime._labelled(objects_of(runtime.name, keyword, evaluate), found, [], False))
        return found

    def start(self, recipe: Recipe, rounds: Sequence[int], fold: int) -> Job[list[Any]]:
        is_held_out = None if self._fold_of is None else self._fold_of == fold
        trial = tasks.Trial(
            self._runtime._signature,
            self._runtime._learner_at(recipe.point),
            recipe.point,
            rounds,
            recipe.pruning,
            is_held_out,
            self._rows,
            self._needs_calls,
        )
        return self._session.job(trial, self._content)

    def score(self, result: Any, recipe: Recipe, fold: int) -> float:
        runtime, held_out, faults = self._runtime, self._held_out[fold], self._session.faults
        if self._needs_calls:
            with faults.reported(self._place):
                model = runtime._from_bytes(result, "a fold's model")
                model.point = recipe.point
                runtime._changed(model)
                tested = runtime._tested(held_out.objects, keeps_objects=True)
        else:
            tested = Tested(held_out.gold, result, held_out.objects)
        with faults.reported(self._clauses.metric.span if self._clauses.metric else self._place):
            return tested.score(self._metric)


class InferenceTrials:
    """Each fold's model solves the held-out heads. The score is the mean over the classifiers that have gold values."""

    def __init__(
        self,
        session: Session,
        runtime: Inference[Any],
        place: Span,
        clauses: nodes.Clauses,
        content: bytes,
        validation: Validation | None,
        metric: Metric,
    ) -> None:
        self._session, self._runtime, self._place, self._content, self._metric = (
            session,
            runtime,
            place,
            content,
            metric,
        )
        clause, faults = clauses.tune_on or clauses.train_on, session.faults
        assert clause is not None
        with faults.reported(clause.span), modes.entered(modes.Mode()):
            given = objects_of(
                runtime.name, "tuneOn" if clauses.tune_on else "from", runtime._tune_on or runtime._train_on
            )
            heads = [head for head in given if head is not FOLD]
        self._fold_of: Any = None
        self._held_out = [heads]
        if validation is not None and clauses.folds is not None:
            corpus = Corpus.from_bytes(content)
            with faults.reported(clause.span):
                check_same_again(len(heads) == len(corpus) and extraction.gives_golds(runtime, heads, corpus))
            with faults.reported(clauses.folds.span):
                self._fold_of = validation.assign(len(corpus), corpus.fold_starts.tolist())
            self._held_out = [
                [heads[i] for i in np.flatnonzero(self._fold_of == fold)] for fold in range(validation.folds)
            ]
        self.folds = len(self._held_out)

    def start(self, recipe: Recipe, rounds: Sequence[int], fold: int) -> Job[list[Any]]:
        is_held_out = None if self._fold_of is None else self._fold_of == fold
        trial = JointTrial(recipe.learner, self._runtime._training_solver, recipe.penalties, rounds, is_held_out)
        return self._session.job(trial, self._content)

    def score(self, result: Any, recipe: Recipe, fold: int) -> float:
        runtime = self._runtime
        with self._session.faults.reported(self._place):
            runtime._changed(runtime._from_bytes(result, "a fold's model"))
            reports = runtime.test(self._held_out[fold], self._metric).constrained.values()
            if not reports:
                raise LbjError(f"{runtime.name} has nothing to be tuned on: no held-out variable has a gold value.")
        return statistics.fmean(each.metrics[self._metric.name] for each in reports)
