"""Training an inference: its `auto` penalties, and with a joint learner, its classifiers and factors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj import _grids as grids
from lbj._classifiers.learned import check_rounds
from lbj._classifiers.normalizers import on_lists
from lbj._errors import LbjError, TrainingError
from lbj._features.merging import kinds_in
from lbj._features.scratch import Content
from lbj._inference.inference import InferenceCore
from lbj._inference.testing import StatementCounts, run_test
from lbj._joint import learners
from lbj._joint.corpus import Corpus
from lbj._joint.custom import UsersJointAlgorithm
from lbj._joint.learners import JointAlgorithm, JointRun
from lbj._joint.model import JointModel
from lbj._learners.base import Progress, ignore_progress
from lbj._logic import operands
from lbj._metrics import measures
from lbj._metrics.measures import Metric
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.declaration import FOLD
from lbj._packages.store import Store
from lbj._solving.solvers import Solver
from lbj._statements import AUTO, STRUCTURE, Statement
from lbj._storage.calibration import Calibration
from lbj._training import joint_pilots
from lbj._training.corpora import Elsewhere, extract, gives_golds, only_labels
from lbj._training.corpus_builder import Extracted
from lbj._training.drafts import DraftModel
from lbj._training.joint_shards import demands_of, merged_corpus, merged_findings
from lbj._training.objectives import NoLabels
from lbj._training.overlap import Digests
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
    check_same_again,
    standing_in_all,
)
from lbj._training.weak_golds import with_golds

_NO_HEADS: dict[str, Any] = {
    "heads": 0,
    "golds": 0,
    "features": 0,
    "values": {},
    "kinds": {},
    "iob1": [],
    "digests": [],
}


class InferenceTrainer(Trainer):
    core: InferenceCore
    unit = "heads"
    # The heads that were last read, or given to `extract`.
    _heads: Sequence[Any] = ()

    def _completed(self, recipe: Recipe) -> Recipe:
        with self.blaming(""):
            tuned = {key: operands.weight(each.weight()) for key, each in self.core.keyed.items() if each.weight}
        before = len(grids.current().reached)
        with self.blaming("normalizer"):
            spelled = ", ".join(
                f"{key.name if key else 'all'} by {each!r}" for key, each in self.core.normalizers().items()
            )
        return replace(recipe, penalties=tuned, normalizer=spelled if len(grids.current().reached) > before else None)

    def check_clauses(self, recipes: Sequence[Recipe]) -> None:
        with self.blaming("solver"):
            _ = self.core.solver
        with self.blaming("learner"):
            if self.core.clauses.unlabelled is not None and any(
                isinstance(each.learner, UsersJointAlgorithm) for each in recipes
            ):
                raise TrainingError(
                    f"{self.core.name} cannot give `unlabelled` heads to a joint learner of your own, which reads "
                    "gold values from the labelers. Use a built-in learner, or remove that clause."
                )
            voted = [each.name for each in self.core.classifiers if each.clauses.voters and each.can_learn]
            if voted and any(isinstance(each.learner, UsersJointAlgorithm) for each in recipes):
                raise TrainingError(
                    f"{self.core.name} cannot give the votes for {voted[0]} to a joint learner of your own, which "
                    "reads gold values from the labelers. Use a built-in learner."
                )
        with self.blaming("normalizer"):
            for normalizer in self.core.normalizers().values():
                on_lists(normalizer)

    def tuning_metric(self) -> Metric:
        with self.blaming("metric"):
            return self.core.metric or measures.Accuracy()

    def extract(
        self, recipes: Sequence[Recipe], counting: Counting, objects: Iterable[Any] | None = None
    ) -> Extraction:
        content, facts = self._extracted(recipes, counting, objects, None)
        return Extraction(content, self._summary([facts]), facts)

    def _extracted(
        self, recipes: Sequence[Recipe], counting: Counting, objects: Iterable[Any] | None, elsewhere: Elsewhere | None
    ) -> tuple[Content, dict[str, Any]]:
        core, is_joint, digests = self.core, self.core.clauses.learner is not None, Digests()
        start = core.blank_model() if any(each.learner and each.learner.starts_trained for each in recipes) else None
        with self.blaming("train_on"), ExitStack() as bars:
            given = core.objects("from") if objects is None else objects
            heads = [*map(digests.passing, refusing_reuse(given, f"{core.name} keeps its training heads"))]
            self._heads = self._heads if objects is None else heads
            if elsewhere is not None and not digests.count:
                return b"", _NO_HEADS

            def work() -> Extracted:
                return extract(
                    core,
                    heads,
                    start,
                    is_joint=is_joint,
                    counted=partial(_with_new_bar, bars, counting),
                    elsewhere=elsewhere,
                )

            try:
                found, voters = with_golds(core, heads, work)
            except NoLabels as error:
                if elsewhere is None:
                    raise
                return b"", _NO_HEADS | {"refusal": str(error)}
        self.check_tokenizer(found.corpus.conventions)
        return found.corpus.to_bytes(), _facts_of(core, found) | {"voters": voters, "digests": digests.packed()}

    def _summary(self, parts: Sequence[Mapping[str, Any]]) -> str:
        heads, golds, features = (sum(each[key] for each in parts) for key in ("heads", "golds", "features"))
        learned = f", {golds:,} gold values" + f", {features:,} features" * (len(parts) == 1)
        return f"{heads:,} heads" + learned * (self.core.clauses.learner is not None)

    def _has_votes(self) -> bool:
        return self.core.clauses.learner is not None and any(each.clauses.voters for each in self.core.classifiers)

    def extract_part(self, recipes: Sequence[Recipe], objects: Iterable[Any], demands: Any) -> Extraction:
        content, facts = self._extracted(recipes, nullcontext, objects, Elsewhere(*(demands or ({}, {}, None))))
        return Extraction(content, "", facts)

    def demands(self, facts: Sequence[Any]) -> list[Any]:
        with self.blaming("train_on"):
            return demands_of(facts)

    def summed_up(self, parts: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        name, filled = self.core.name, {part: each for part, each in parts.items() if each["heads"]}
        with self.blaming("train_on"):
            for refusal in (each["refusal"] for each in parts.values() if "refusal" in each):
                raise TrainingError(refusal)
            if not filled:
                raise TrainingError(f"{name} has nothing to learn from: the data has no heads.")
            if self.core.clauses.learner is not None and not any(each["golds"] for each in filled.values()):
                raise TrainingError(f"{name} has nothing to learn from: none of its variables has a gold value.")
        return self._summary([*parts.values()]), merged_findings(filled)

    def merged(self, shards: Sequence[Content], facts: Mapping[str, Any]) -> Content:
        with self.blaming("train_on"):
            return merged_corpus([each for each in shards if len(each)]).to_bytes()

    def extent(self, content: Content) -> Extent:
        corpus = Corpus.from_bytes(content)
        return Extent(len(corpus), corpus.fold_starts.tolist())

    def _own_examples(self, content: Content, recipes: Sequence[Recipe]) -> HeldOut:
        return HeldOut(self.own_objects(content))

    def own_objects(self, content: Content) -> list[Any]:
        heads, corpus = self.core.read("from"), Corpus.from_bytes(content)
        check_same_again(self._are_heads_of(corpus, heads))
        return heads

    def fitting(self, held_out: HeldOut | None, **settings: Any) -> Fitting:
        settings |= {"solver": self.core.built_in_solver, "statements": [*map(str, self.core.statements())]}
        settings["structures"] = _structures(self.core)
        if isinstance(settings["recipe"].learner, UsersJointAlgorithm):
            return _UsersFitting(trainer=self, stand_ins=held_out.stand_ins if held_out else {}, **settings)
        return _Fitting(**settings)

    def heads_for(self, learner: str, corpus: Corpus) -> Sequence[Any]:
        """The corpus's heads, for a user's learner. They are read again unless the trainer still has them."""
        with self.blaming("train_on"):
            if not self._are_heads_of(corpus, self._heads):
                self._heads = self.core.read("from")
                if not self._are_heads_of(corpus, self._heads):
                    raise LbjError(
                        f"{self.core.name} read its `from` clause again, to give {learner} the heads, and got others. "
                        "The reader must give the same ones in the same order: seed any shuffling."
                    )
        return self._heads

    def _are_heads_of(self, corpus: Corpus, heads: Sequence[Any]) -> bool:
        return (
            len(heads) == len(corpus)
            and with_golds(self.core, heads, partial(gives_golds, self.core, heads, corpus))[0]
        )

    def score(self, held_out: HeldOut, metric: Metric | None, predictions: list[Any] | None = None) -> Scores:
        metric, scores = metric or self.core.metric, {}
        results = run_test(self.core, held_out.objects, metric)
        for classifier in dict.fromkeys([*results.pairs, *self.core.classifiers]):
            name = (metric or classifier.metric or measures.default_metric(classifier.returns)).name
            if (report := results.report.constrained.get(classifier.name)) and name in report.metrics:
                scores[classifier.name, name] = report.metrics[name]
        if not scores:
            raise LbjError(f"{self.core.name} has nothing to be tuned on: no held-out variable has a gold value.")
        return scores


@dataclass(frozen=True, kw_only=True)
class _Fitting(Fitting):
    solver: Solver
    statements: Sequence[str]
    structures: Sequence[int]

    def _run(self, corpus: Corpus, heads: NDArray[np.int64]) -> JointRun:
        return JointRun(
            corpus, heads, self.solver, self.recipe.penalties, statements=self.statements, structures=self.structures
        )

    def _fit(self, content: Content, progress: Progress) -> Iterator[Fitted]:
        corpus, recipe = Corpus.from_bytes(content), self.recipe
        heads = np.arange(len(corpus)) if self.left_out is None else np.flatnonzero(~self.left_out)
        run = self._run(corpus, heads)
        for rounds, model in zip(self.rounds, learners.models(recipe.learner, run, self.rounds, progress), strict=True):
            if self.is_final:
                model.calibration = self.calibration or _estimated(recipe.learner, run, rounds, model)
            remarks = [f"solved by {' and '.join(sorted(run.methods))}"] if run.methods else []
            remarks += sorted(run.remarks)
            found = {key: weight for key, weight in model.penalties.items() if key not in recipe.penalties}
            remarks += [f"{key.partition('.')[2]} = {weight:.3g}" for key, weight in found.items()]
            stored = replace(model.compacted(), point=recipe.point, conventions=corpus.conventions)
            yield Fitted(stored.to_bytes(), remarks=remarks)


@dataclass(frozen=True, kw_only=True)
class _UsersFitting(_Fitting):
    trainer: InferenceTrainer
    # Replacements for other models that have seen the held-out fold, trained without it.
    stand_ins: Mapping[Store[Any], Any]

    needs_objects = True

    def _run(self, corpus: Corpus, heads: NDArray[np.int64]) -> JointRun:
        objects = self.trainer.heads_for(self.recipe.learner.name, corpus)
        with grids.at(self.recipe.point):
            new_draft = partial(DraftModel, self.trainer.core, self.trainer.core.normalizers(), objects)
        return replace(super()._run(corpus, heads), new_draft=new_draft)

    def __call__(self, content: Content, progress: Progress) -> list[Fitted]:
        with standing_in_all(self.stand_ins), modes.entered(modes.Mode()):
            return super().__call__(content, progress)


def _estimated(learner: JointAlgorithm | None, run: JointRun, rounds: int, model: JointModel) -> Calibration:
    if learner is None or learner.is_calibrated:
        return Calibration()
    return Calibration(estimate=joint_pilots.estimated(learner, run, rounds, model))


def train_further(inference: InferenceCore, heads: Iterable[Any], rounds: int) -> None:
    """An application's `train`, which goes on from the present model."""
    check_rounds(inference.name, rounds)
    inference.check_may_change()
    store, keyed = inference.store, inference.keyed
    with store.training:
        present, revision = store.load(), store.revision
        with grids.at(present.point):
            learner = inference.chosen_learner()
        if learner is None and not any(each.kind == AUTO for each in keyed.values()):
            raise TrainingError(
                f"{inference.name} has no `penalty auto` and no joint learner, so it has nothing to train. "
                "Name one in its `learn` clause."
            )
        if learner is not None and not learner.goes_on and present.tables:
            raise TrainingError(
                f"{learner.name} cannot go on training: it would drop what {inference.name} has learned. "
                "Add the heads to its `learn from`, and build again."
            )
        new_draft = None
        if isinstance(learner, UsersJointAlgorithm):
            heads = [
                each for each in refusing_reuse(heads, f"{inference.name} keeps its training heads") if each is not FOLD
            ]
            new_draft = partial(DraftModel, inference, inference.objective.normalizers, heads)
        corpus = extract(inference, heads, present, is_joint=learner is not None).corpus
        tuned = {key: present.penalties.get(key, 0.0) for key, each in keyed.items() if each.weight}
        run = JointRun(
            corpus,
            np.arange(len(corpus)),
            inference.built_in_solver,
            tuned,
            continues=True,
            statements=[*map(str, inference.statements())],
            structures=_structures(inference),
            new_draft=new_draft,
        )
        (model,) = learners.models(learner, run, [rounds], ignore_progress)
        calibration = present.calibration
        if learner is not None and not learner.is_calibrated and calibration != Calibration():
            calibration = calibration.for_scale(joint_pilots.width_ratio(run, model))
        elif calibration == Calibration():
            calibration = _estimated(learner, run, rounds, model)
        store.check_unchanged(revision)
        tables = present.tables | model.compacted().tables
        trained = replace(present, penalties=model.penalties, tables=tables, calibration=calibration)
        store.replace(replace(trained, conventions=corpus.conventions))


def _structures(inference: InferenceCore) -> list[int]:
    return [place for place, each in enumerate(inference.statements()) if each.kind == STRUCTURE]


def statement_number(inference: InferenceCore, statement: Statement | StatementCounts) -> int | None:
    """The statement's index. Cached facts use it, so that moving a statement to another line reruns nothing.

    It is None for a statement of a constraint that is not invoked by name.
    """
    places = [(each.file, each.line, each.text) for each in inference.statements()]
    place = statement.file, statement.line, statement.text
    return places.index(place) if place in places else None


def _facts_of(core: InferenceCore, found: Extracted) -> dict[str, Any]:
    corpus, classifiers = found.corpus, [each for each in found.corpus.trainees if not each.is_factor]
    counted = zip(core.keyed.values(), corpus.counts[:, :, 1].sum(axis=0), strict=True)
    return {
        "heads": len(corpus),
        "golds": found.golds,
        "features": sum(len(each.table.lexicon) for each in corpus.trainees),
        "breaking": [
            {"statement": statement_number(core, each), **vars(breach)} for each, breach in found.breaches.items()
        ],
        "only_labels": {
            name: repr(label) for name, label in only_labels(corpus).items() if name not in found.out_of_reach
        },
        "unused": [statement_number(core, each) for each, count in counted if each.kind == AUTO and not count],
        "labels": {each.name: list(each.table.labels[0].by_text) for each in classifiers},
        "values": {each.name: list(each.table.labels[0].values) for each in classifiers},
        "kinds": {each.name: kinds_in(each.table.lexicon) for each in corpus.trainees},
        "iob1": sorted(corpus.conventions.iob1),
        "out_of_reach": dict(found.out_of_reach),
    }


def _with_new_bar(bars: ExitStack, counting: Counting, heads: Iterable[Any]) -> Iterable[Any]:
    """Start a progress bar for a pass over the heads, and close that of any earlier pass."""
    bars.close()
    return bars.enter_context(counting(heads))
