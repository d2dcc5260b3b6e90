"""Everything that one learned classifier has learned."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lbj._errors import LbjError, ModelError
from lbj._features.examples import Task
from lbj._features.lexicon import Lexicon
from lbj._learners import library
from lbj._learners.base import Arrays, Fit, Learner
from lbj._models import file
from lbj._models.labels import Labels


@dataclass(frozen=True)
class Signature:
    """What a model must agree on with the classifier that uses it."""

    name: str
    task: Task
    declared: Labels | None

    def outputs(self, labels: Labels) -> int:
        return 1 if self.task is Task.NUMBER else len(labels)


class Model:
    def __init__(self, signature: Signature, learner: Learner, lexicon: Lexicon, labels: Labels, fit: Fit) -> None:
        self.signature, self.learner = signature, learner
        self.lexicon, self.labels, self.fit = lexicon, labels, fit
        # Bound now, so that a thread which holds this model never sees labels that were added later.
        self.choose, self.score = fit.chooser(), fit.scorer()

    def to_bytes(self) -> bytes:
        keys, key_sizes = self.lexicon.arrays()
        header = {
            "kind": "classifier",
            "name": self.signature.name,
            "returns": self.signature.task.value,
            "labels": self.labels.values,
            "learner": library.describe(self.learner),
        }
        return file.pack(header, {"keys": keys, "key_sizes": key_sizes, **self.fit.arrays()})

    @staticmethod
    def from_bytes(content: bytes, signature: Signature, origin: str) -> Model:
        header, arrays = file.unpack(content, origin)
        try:
            return _restore(header, arrays, signature, origin)
        except ModelError:
            raise
        except (LbjError, KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise ModelError(f"{origin} is damaged: {error!r}") from None


def _restore(header: Any, arrays: Arrays, signature: Signature, origin: str) -> Model:
    if (header["kind"], header["name"]) != ("classifier", signature.name):
        raise ModelError(f"{origin} is the model of {header['name']}, not of {signature.name}.")
    if header["returns"] != signature.task.value:
        raise ModelError(
            f"{origin} is a {header['returns']} model, but {signature.name} returns {signature.task.value}."
        )
    if not all(isinstance(label, str | int) for label in header["labels"]):
        raise ValueError("a label is not a discrete value")
    labels = Labels(header["labels"])
    if signature.declared is not None:
        if labels.values != signature.declared.values:
            raise ModelError(
                f"{origin} has the labels {list(labels.values)}, "
                f"but {signature.name} declares {list(signature.declared.values)}."
            )
        labels = signature.declared
    learner = library.from_description(header["learner"])
    if signature.task not in learner._tasks or not signature.outputs(labels):
        raise ValueError("its learner does not fit its labels")
    lexicon = Lexicon.from_arrays(arrays["keys"], arrays["key_sizes"])
    return Model(signature, learner, lexicon, labels, learner._restore(signature.outputs(labels), arrays))
