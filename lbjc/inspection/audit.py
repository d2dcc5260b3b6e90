"""`lbjc audit`: the training labels that are likeliest to be wrong."""

from __future__ import annotations

import contextlib
from functools import partial
from typing import Any

from lbj._tools import (
    ClassifierTrainer,
    ConstrainedCore,
    InferenceCore,
    InferenceTrainer,
    LearnedCore,
    Suspect,
    Trainer,
    label_errors,
)
from lbj.data import Token
from lbjc.builder.events import Observer
from lbjc.builder.tracking.inputs import Inputs, digest
from lbjc.builder.tracking.shortcut import lbjc_identity
from lbjc.inspection.answers import as_json
from lbjc.inspection.built import Built
from lbjc.inspection.recipes import built_recipe
from lbjc.inspection.wording import in_context


def trainer_of(declared: Any) -> Trainer | None:
    """The trainer of the model that gives the declaration's answers. None if it does not learn from labels."""
    if isinstance(declared, ConstrainedCore):
        return trainer_of(
            declared.inference if declared.inference.weighs(declared.unconstrained) else declared.unconstrained
        )
    if isinstance(declared, InferenceCore):
        return InferenceTrainer(declared) if declared.clauses.learner and declared.clauses.train_on else None
    if not isinstance(declared, LearnedCore) or not declared.has_variables:
        return None
    if declared.clauses.train_on is None:
        return trainer_of(declared.trainer())
    return ClassifierTrainer(declared) if declared.labeler or declared.clauses.voters else None


def suspects(built: Built, declared: Any, observer: Observer, *, writes_cache: bool) -> list[dict[str, Any]]:
    """The doubtful labels as JSON, worst first. Call it in the spec's folder."""
    trainer = trainer_of(declared)
    assert trainer is not None
    if trainer.lacks_examples():
        return []
    name, recipe = trainer.core.name, built_recipe(built, trainer)
    with built.with_stored_vectors():
        examples = trainer.extract([recipe], partial(observer.counting, f"{name}: extract"))
        # The result is cached under the `extract` step, so it is removed along with that step.
        step, packages = f"{name} extract", trainer.core.package.companions()
        code = sorted(digest((each.folder / "__init__.py").read_bytes()) for each in packages)
        inputs = [Inputs(built.spec_folder).digest(key) for key in built.changed]
        key = digest(repr([digest(examples.content), examples.facts["digests"], code, inputs, lbjc_identity()]))
        kept = built.cache.read_json(step, "folds")
        kept = kept if kept and kept["key"] == key else {"key": key, "suspects": {}}
        if declared.full_name not in kept["suspects"]:
            with observer.working(f"{name}: folds") as progress:
                found = label_errors(trainer, declared, recipe, examples.content, _upstream(trainer), progress)
            kept["suspects"][declared.full_name] = [
                _as_json(each, isinstance(declared, InferenceCore)) for each in found
            ]
            if writes_cache:
                with contextlib.suppress(OSError):
                    built.cache.write_json(step, "folds", kept)
    return list(kept["suspects"][declared.full_name])


def _upstream(trainer: Trainer) -> dict[Any, Any]:
    """The other trained declarations, any of which it may use, each with the point at which it was trained."""
    trained = (each for each in trainer.core.others() if each.clauses.train_on and each.name in each.package.models)
    return {
        each: {key: value for (owner, key), value in each.package.points.items() if owner == each.name}
        for each in trained
    }


def _as_json(suspect: Suspect, names_classifier: bool) -> dict[str, Any]:
    before, text, after = in_context(suspect.item)
    return {
        "index": suspect.position,
        **({"classifier": suspect.classifier} if names_classifier else {}),
        **({"token": suspect.item.index} if isinstance(suspect.item, Token) else {}),
        "gold": as_json(suspect.gold),
        "predicted": as_json(suspect.predicted),
        "confidence": 1.0 if suspect.rule else 1 - suspect.likelihood,
        **({"rule": suspect.rule} if suspect.rule else {}),
        "object": " ".join(filter(None, [before, f"[{text}]" if before or after else text, after])),
    }
