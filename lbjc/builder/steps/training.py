"""The steps of a learned classifier or an inference: extract, tune, prune and train."""

from __future__ import annotations

import dataclasses
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from lbj._tools import LAYOUT, Algorithm, Fitted, Parts, Recipe, Trainer, current, describe, is_built_in, pruned
from lbjc.builder.steps.calibration import CalibrationSteps
from lbjc.builder.steps.guidance import Guiding, cycle_table
from lbjc.builder.steps.parts import Extracted, PartSteps, content_for
from lbjc.builder.steps.plan import plan_step
from lbjc.builder.steps.session import Part, Session, StepResult, Work
from lbjc.builder.steps.tuning import Tuning
from lbjc.builder.steps.votes import review_votes
from lbjc.builder.tracking.fingerprints import Place, plain_text
from lbjc.builder.tracking.inputs import digest
from lbjc.builder.tracking.planning import PENDING
from lbjc.builder.tracking.shortcut import lbjc_identity
from lbjc.builder.workers import Job
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code

# Raise these when the same spec and data would give other examples, or the same examples another model.
EXTRACTION_VERSION = 11
TRAINING_VERSION = 9

# Whether a model can be trained before this declaration's.
ComesFirst: TypeAlias = Callable[[Place], bool]


_Trainer = TypeVar("_Trainer", bound=Trainer)


class Steps(ABC, Generic[_Trainer]):
    _trainer_class: type[_Trainer]
    # Whether tuning and extraction read the gold values of the classifiers that it names.
    _reads_gold = False

    def __init__(self, session: Session, name: str, place: Span, clauses: nodes.LearnClauses) -> None:
        self._session, self._name, self._place, self._clauses = session, name, place, clauses
        self._learner_place = clauses.learner.span if clauses.learner else place
        self.is_trained = clauses.has_data
        # Each clause's code, under the name that the trainer uses to blame it for an error.
        self._codes = {**vars(clauses), "prune": next(iter(clauses.prune), None), "validation": clauses.folds}

    @abstractmethod
    def _trees(self) -> dict[str, object]:
        """The syntax trees that decide the examples, apart from the `from` clause."""

    @abstractmethod
    def _extraction_needs(self, upstream: list[Place]) -> tuple[dict[str, str], list[Place]]:
        """The ingredients that the recipes add to extraction, and the upstream models that extraction needs."""

    @abstractmethod
    def _training_ingredients(self) -> dict[str, str]:
        """The ingredients that decide the model, apart from the examples and the recipe."""

    @abstractmethod
    def _review(self, facts: Mapping[str, Any]) -> None:
        """Warn of what extraction found."""

    @property
    def _trainer(self) -> _Trainer:
        return self._trainer_class(self._session.core(self._name), self._blaming)

    def _blaming(self, clause: str) -> AbstractContextManager[None]:
        code = self._codes.get(clause)
        reads_objects = clause in ("train_on", "tune_on", "unlabelled")
        return self._session.faults.reported(
            code.span if code else self._place, for_example=self._place if reads_objects else None
        )

    def ingredients(self) -> tuple[dict[str, str], list[Place]]:
        trees = {**self._trees(), "own:`from` clause": self._clauses.train_on}
        trees |= {"own:`tokenizedby` clause": self._clauses.tokenizer} if self._clauses.tokenizer else {}
        return self._session.fingerprints.of(self._session.program, trees, with_gold=self._reads_gold)

    def check(self) -> None:
        """Find faults in the clauses before anything is trained."""
        trainer, by_key = self._trainer, dict[str, Recipe]()
        for recipe in trainer.grid(_identities(self._session, self._clauses)):
            by_key.setdefault(recipe.key, recipe)
        self._recipes, self._metric = list(by_key.values()), trainer.tuning_metric()
        trainer.check_tokenizer()
        self._validation, self._depends = trainer.validation(), dict(self._session.depends(self._name))

    def make(self, part: Part | None = None) -> StepResult:
        """Extract the examples, or those of one part; or only list the parts. Another process may be asked to."""
        trainer, title = self._trainer, f"{self._name}: extract"
        given = trainer.given()
        if not isinstance(given, Parts):
            found = trainer.extract(self._recipes, partial(self._session.observer.counting, title), given)
        elif part is None:
            with self._blaming("train_on"):
                return StepResult(b"", "", {"parts": given.names(), "are_files": given.are_files})
        else:
            found = trainer.extract_part(self._recipes, trainer.objects_of(given, part.name), part.demands)
        return StepResult(found.content, found.summary, found.facts)

    def train(
        self, ingredients: Mapping[str, str], reached: list[Place], comes_first: ComesFirst, guiding: Guiding | None
    ) -> Work[bytes | None]:
        """Run the declaration's steps, and return its model.

        Without `guiding`, stop after training on labelled data.
        """
        if self._clauses.has_examples:
            examples = yield from self._extract(ingredients, list(filter(comes_first, reached)))
            recipe = (yield from self._tune(examples, comes_first)) if self._clauses.is_validated else self._recipes[0]
            if recipe is not None and recipe.point:
                self._session.points[self._name] = recipe.point
            kept = (yield from self._prune(examples, recipe)) if self._clauses.prune else examples
            model = yield from self._fit(kept, recipe)
        else:
            examples, recipe, kept, model = Extracted.of(StepResult(b"", "")), self._recipes[0], None, b""
        if guiding is None:
            return model or None
        if self._clauses.unlabelled is not None:
            own = {**ingredients, **self._made_from(examples), "own:model": PENDING if model is None else digest(model)}
            model = yield from guiding(
                model or None, lambda more, upstream: self._guide(examples, recipe, model, {**own, **more}, upstream)
            )
        if self._clauses.calibrate_on is None:
            return model
        calibration = CalibrationSteps(self._session, self._name)
        ingredients, reached = calibration.ingredients()
        upstream = self._extraction_needs(list(filter(comes_first, reached)))[1]
        return (yield from calibration.run(model, ingredients, upstream, kept if self._clauses.abstain else None))

    def _extract(self, ingredients: Mapping[str, str], reached: list[Place]) -> Work[Extracted | None]:
        session, (more, upstream) = self._session, self._extraction_needs(reached)
        version = {"tool:lbjc's extraction": f"{EXTRACTION_VERSION} {digest(LAYOUT)}"}
        step = yield from plan_step(
            session, self._name, "extract", {**ingredients, **more, **self._depends, **version}, upstream
        )
        step.delegate()
        yield None
        result = yield from step.result(self.make)
        if result is not None and "parts" in result.facts:
            parts = PartSteps(step, lambda: self._trainer, self.make)
            examples = yield from parts.extract(result.facts["parts"], result.facts["are_files"])
        else:
            step.tell(result and result.summary)
            examples = result and Extracted.of(result)
        if examples is not None:
            session.digests[self._name] += examples.facts["digests"]
            review_votes(session, self._place, examples.facts["voters"])
            self._review(examples.facts)
        return examples

    def _made_from(self, examples: Extracted | None) -> dict[str, str]:
        own = {"own:examples": examples.digest if examples else PENDING, "tool:lbjc's training": str(TRAINING_VERSION)}
        return own | self._depends | self._training_ingredients()

    def _tune(self, examples: Extracted | None, comes_first: ComesFirst) -> Work[Recipe | None]:
        session, clauses = self._session, self._clauses
        trees = {
            "own:labeler": self._trees().get("own:labels"),
            "own:`tuneOn` clause": clauses.tune_on or clauses.train_on,
            "own:metric": clauses.metric,
        }
        ingredients, reached = session.fingerprints.of(
            session.program, trees, names=[self._name], with_gold=self._reads_gold
        )
        _, upstream = self._extraction_needs(list(filter(comes_first, reached)))
        tuning = Tuning(session, self._name, self._learner_place, self._recipes, self._validation, self._metric)
        return (
            yield from tuning.best(ingredients | self._made_from(examples), upstream, lambda: self._trainer, examples)
        )

    def _prune(self, examples: Extracted | None, recipe: Recipe | None) -> Work[Extracted | None]:
        def make() -> StepResult:
            assert recipe and recipe.pruning
            with self._blaming("prune"):
                found = pruned(content, recipe.pruning)
            return StepResult(found.content, found.summary, found.facts)

        ingredients = self._made_from(examples) | {"own:pruning": str(recipe.pruning) if recipe else PENDING}
        step = yield from plan_step(self._session, self._name, "prune", ingredients)
        content = yield from content_for(step, examples)
        kept = yield from step.finish(make, runs_users_code=False)
        if kept is not None and kept.facts["has_lost_all"]:
            self._session.warn(Problem.ALL_PRUNED.at(self._clauses.prune[-1].span, name=self._name))
        return kept and Extracted.of(kept)

    def _final(self, recipe: Recipe) -> Recipe:
        """The recipe to store.

        It keeps its grid point only if loading the model must evaluate the spec's clauses again.
        """
        keeps_point = _has_users_learner(recipe) or recipe.normalizer or (self._reads_gold and recipe.learner)
        return dataclasses.replace(recipe, point=recipe.point if keeps_point else {})

    def _fit(self, examples: Extracted | None, recipe: Recipe | None) -> Work[bytes | None]:
        session, settings = self._session, dict.fromkeys(["own:learner", "own:rounds"], PENDING)
        is_users = recipe is not None and _has_users_learner(recipe)
        if recipe is not None:
            recipe = dataclasses.replace(self._final(recipe), pruning=None)
            settings = {"own:learner": repr([recipe.run, recipe.point]), "own:rounds": str(recipe.rounds)}
        step = yield from plan_step(session, self._name, "train", self._made_from(examples) | settings)
        content = yield from content_for(step, examples)

        def start() -> Job[list[Fitted]]:
            assert recipe is not None
            fitting = self._trainer.fitting(None, recipe=recipe, rounds=[recipe.rounds], is_final=True)
            return session.job(fitting, content, is_alone=True)

        def make() -> StepResult:
            with session.observer.working(f"{self._name}: train") as progress:
                (fitted,) = session.result(early or start(), self._learner_place, progress)
            summary = ", ".join(filter(None, [str(recipe), *fitted.remarks])) or "nothing to set"
            return StepResult(fitted.model, summary, fitted.warnings)

        early = start() if step.will_run and session.runs_beside_others else None
        yield None
        result = yield from step.finish(make, runs_users_code=is_users)
        for message in result.facts if result else ():
            session.warn(Problem.LEARNER_WARNING.at(self._learner_place, message=message))
        return result and result.output

    def _guide(
        self,
        examples: Extracted | None,
        recipe: Recipe | None,
        model: bytes | None,
        ingredients: Mapping[str, str],
        upstream: list[Place],
    ) -> Work[bytes | None]:
        session, recipe = self._session, recipe and self._final(recipe)
        own = {"own:learner": repr([recipe.key, recipe.point]) if recipe else PENDING, "tool:lbjc": lbjc_identity()}
        step = yield from plan_step(session, self._name, "guide", {**ingredients, **own}, upstream)
        content = yield from content_for(step, examples)

        def make() -> StepResult:
            from lbj._tools import guided

            assert recipe is not None and model is not None
            with session.observer.working(f"{self._name}: guide") as progress:
                fitted, cycles, digests = guided(self._trainer, content, recipe, model, progress)
            summary = f"{len(cycles)} cycle{'s' * (len(cycles) != 1)}"
            labels = getattr(self._trainer.core.store.decode(fitted.model, "the model"), "labels", None)
            facts = {
                "cycles": cycles,
                "warnings": fitted.warnings,
                "digests": digests,
                "remarks": [] if cycles else fitted.remarks,
                "labels": labels and labels.values,
            }
            return StepResult(fitted.model, summary, facts)

        result = yield from step.finish(make)
        for message in result.facts["warnings"] if result else ():
            session.warn(Problem.LEARNER_WARNING.at(self._learner_place, message=message))
        session.outcome.reports += (f"{self._name}: {each}" for each in (result.facts["remarks"] if result else ()))
        if result and result.facts["cycles"]:
            session.digests[self._name] += result.facts["digests"]
            session.labels |= {self._name: result.facts["labels"]} if result.facts["labels"] else {}
            session.outcome.reports.append(cycle_table(self._name, result.facts["cycles"]))
        return result and result.output


def _has_users_learner(recipe: Recipe) -> bool:
    learner = recipe.learner
    return not is_built_in(learner) if isinstance(learner, Algorithm) else _is_users_joint_learner(learner)


def _is_users_joint_learner(learner: object) -> bool:
    from lbj._tools import UsersJointAlgorithm

    return isinstance(learner, UsersJointAlgorithm)


def _identities(session: Session, clauses: nodes.LearnClauses) -> Callable[[Any], str]:
    """A function that gives the identity of a learner that the `with` clause has just made.

    One that the spec defines is known by its code, and by the clause with each set's value in its place.
    """
    own = "own:`with` clause"
    code, _ = session.fingerprints.of(session.program, {own: (clauses.learner, clauses.settings)})
    whole = code.pop(own)
    frames = [(name, _outside_sets(each)) for name, each in (("", clauses.learner), *clauses.settings) if each]

    def identity(learner: Any) -> str:
        if not isinstance(learner, Algorithm) and not _is_users_joint_learner(learner):
            return repr(learner)
        if isinstance(learner, Algorithm) and is_built_in(learner):
            return json.dumps(describe(learner))
        walk = current()
        values = plain_text(walk.values, session.program.folder)
        return digest(repr([sorted(code.items()), (frames, values) if values else (whole, walk.reached)]))

    return identity


def _outside_sets(code: Code) -> str:
    text = code.span.text
    for each in code.sets:
        start, end = each.span.start - code.span.start, each.span.end - code.span.start
        text = text[:start] + "\0" * (end - start) + text[end:]
    return re.sub("\0+", "\0", text)
