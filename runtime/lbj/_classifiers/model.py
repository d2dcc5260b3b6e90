"""Everything that one learned classifier has learned."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from lbj._classifiers.prototypes import PrototypePredictor, Prototypes, arrays_of, prototypes_in
from lbj._errors import ModelError
from lbj._features.examples import Task, Vocabulary
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._grids import Point
from lbj._learners import library
from lbj._learners.base import Algorithm, Fit
from lbj._records import record
from lbj._storage import file
from lbj._storage.calibration import Calibration
from lbj._storage.conventions import Conventions
from lbj._storage.file import Arrays


@record
class Signature:
    """What a model must agree on with the classifier that uses it."""

    name: str
    task: Task
    declared: Labels | None

    def vocabulary(self, lexicon: Lexicon, labels: Labels) -> Vocabulary:
        return Vocabulary(self.task, lexicon, labels.values)


class Model:
    def __init__(
        self,
        signature: Signature,
        lexicon: Lexicon,
        labels: Labels,
        fit: Fit,
        point: Point,
        conventions: Conventions,
    ) -> None:
        """`point` is where tuning left its `{{ }}` sets."""
        self.signature, self.lexicon, self.fit, self.point = signature, lexicon, fit, point
        self.conventions, self.calibration = conventions, Calibration()
        # The extractor for the model's word rule. Its classifier sets this at first use.
        self.extractor: Extractor | None = None
        # For a model that was read from a file, the `code` that `to_bytes` was given.
        self.code: str | None = None
        self.predictor = fit.predictor(lexicon, signature.declared or labels)
        self.labels = self.predictor.labels
        self.prototypes: Prototypes = ()
        if signature.declared is not None and self.labels is not signature.declared:
            for label in self.labels.values:
                signature.declared.index(signature.name, label)

    def with_fit(self, fit: Fit, lexicon: Lexicon, labels: Labels, conventions: Conventions | None = None) -> Model:
        model = Model(self.signature, lexicon, labels, fit, self.point, conventions or self.conventions)
        model.calibration = self.calibration
        return model.with_prototypes(self.prototypes)

    def with_prototypes(self, more: Prototypes) -> Model:
        """Add these prototypes in place, and return the model."""
        if more:
            self.prototypes += more
            self.predictor = PrototypePredictor(self.fit, self.lexicon, self.labels, self.prototypes)
        return self

    @property
    def learner(self) -> Algorithm:
        return self.fit.learner

    def to_bytes(self, code: str | None = None) -> bytes:
        """`code` stands for the user's code that the learner runs, so that a change to it is a change to the model."""
        header = {
            "kind": "classifier",
            "name": self.signature.name,
            "returns": self.signature.task.value,
            "labels": self.labels.values,
            "learner": library.describe(self.learner),
            "point": self.point,
            **self.calibration.header(),
            **self.conventions.header(),
            **({} if code is None else {"code": code}),
        }
        return file.pack(header, {**self.lexicon.arrays(), **self.fit.arrays(), **arrays_of(self.prototypes)})

    @staticmethod
    def from_bytes(
        content: bytes, signature: Signature, origin: str, learner_at: Callable[[Point], Algorithm]
    ) -> Model:
        """`learner_at` evaluates the `with` clause, for a learner that a file can only name."""
        header, arrays = file.unpack(content, origin)
        with file.damage_reported(origin):
            # A user's learner takes every array that it finds for its own.
            own = {name: each for name, each in arrays.items() if not name.startswith(("Centres.", "Scope."))}
            model = _restore(header, own, signature, origin, learner_at)
            model.with_prototypes(prototypes_in(arrays, len(model.labels)))
            model.calibration, model.code = Calibration.in_header(header), header.get("code")
            return model


def _restore(
    header: Any, arrays: Arrays, signature: Signature, origin: str, learner_at: Callable[[Point], Algorithm]
) -> Model:
    if (header["kind"], header["name"]) != ("classifier", signature.name):
        raise ModelError(f"{origin} is the model of {header['name']}, not of {signature.name}.")
    if header["returns"] != signature.task.value:
        raise ModelError(
            f"{origin} is a {header['returns']} model, but {signature.name} returns {signature.task.value}."
        )
    labels = Labels.stored(header["labels"])
    if signature.declared is not None:
        if labels.values != signature.declared.values:
            raise ModelError(
                f"{origin} has the labels {list(labels.values)}, "
                f"but {signature.name} declares {list(signature.declared.values)}."
            )
        labels = signature.declared
    point, described, conventions = file.point_in(header), header["learner"], Conventions.in_header(header)
    vocabulary = signature.vocabulary(Lexicon.from_arrays(arrays), labels)
    kind = library.named(described["name"])
    if kind and (fit := kind.restored_alone(lambda: learner_at(point), vocabulary, arrays)):
        if signature.task not in kind.tasks:
            raise ValueError("its learner does not fit its labels")
        return Model(signature, vocabulary.lexicon, labels, fit, point, conventions)
    try:
        learner = library.from_description(described) if library.is_whole(described) else learner_at(point)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"The learner of {origin} cannot be made again. {error}") from error
    if library.describe(learner)["name"] != described["name"]:
        raise ModelError(f"{origin} was trained by {described['name']}, but the spec gives {learner.name}.")
    if signature.task not in learner.tasks or not 0 < vocabulary.outputs <= (learner.most_labels or math.inf):
        raise ValueError("its learner does not fit its labels")
    return Model(signature, vocabulary.lexicon, labels, learner.restored_fit(vocabulary, arrays), point, conventions)
