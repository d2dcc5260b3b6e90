"""Gathering labelled objects into examples."""

from __future__ import annotations

import json
from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np

from lbj._errors import TrainingError
from lbj._features.examples import Examples, Rows, Task
from lbj._features.lexicon import Lexicon, RowBuffer
from lbj._features.sink import Sink
from lbj._features.values import Value, text_of
from lbj._learners.base import Learner
from lbj._models.labels import Labels, check_not_mixed
from lbj._models.model import Signature


@dataclass(frozen=True)
class Dataset:
    """Examples, with the lexicon and the labels that their ids stand for."""

    examples: Examples
    lexicon: Lexicon
    labels: Labels
    unlabelled: int

    def to_bytes(self) -> bytes:
        """For the build's cache, which checks it. Equal datasets give equal bytes."""
        examples, features = self.examples, self.examples.features
        keys, key_sizes = self.lexicon.arrays()
        strengths = np.zeros(0, np.float32) if features.strengths is None else features.strengths
        # Widest items first, so that each array is aligned where it lies, and is read without a copy.
        arrays = (
            features.bounds,
            examples.labels.bounds,
            examples.numbers,
            features.ids,
            examples.labels.ids,
            strengths,
            key_sizes,
            keys,
        )
        layout = [(each.dtype.str, len(each)) for each in arrays]
        header = json.dumps([self.labels.values, self.labels.declared, examples.label_count, layout])
        return b"".join([*(each.data for each in arrays), b"\n", header.encode()])

    @staticmethod
    def from_bytes(content: bytes) -> Dataset:
        values, declared, label_count, layout = json.loads(content[content.rindex(b"\n") :])
        arrays: list[Any] = []
        for dtype, count in layout:
            arrays.append(np.frombuffer(content, dtype, count, sum(each.nbytes for each in arrays)))
        bounds, label_bounds, numbers, ids, label_ids, strengths, key_sizes, keys = arrays
        lexicon, features = (
            Lexicon.from_arrays(keys, key_sizes),
            Rows(bounds, ids, strengths if len(strengths) else None),
        )
        examples = Examples(features, len(lexicon), Rows(label_bounds, label_ids), label_count, numbers)
        return Dataset(examples, lexicon, Labels(values, declared=declared), 0)


class DatasetBuilder:
    def __init__(self, signature: Signature, learner: Learner, lexicon: Lexicon, labels: Labels) -> None:
        self.unlabelled = 0
        self._signature, self._learner, self._lexicon, self._known = signature, learner, lexicon, labels
        self._rows = RowBuffer(lexicon)
        self._numbers = array("d")
        # Labels are numbered as they are met, and renumbered once all are known.
        self._met: list[Value] = []
        self._met_by_value: dict[Value, int] = {}
        self._met_by_text: dict[str, int] = {}
        self._label_ids = array("i")
        self._label_bounds = array("q", [0])
        self.add = {
            Task.LABEL: self._add_with_label,
            Task.LABEL_SET: self._add_with_label_set,
            Task.NUMBER: self._add_with_number,
        }[signature.task]

    def _add_with_label(self, sink: Sink, gold: Any) -> None:
        number = self._met_by_value.get(gold)
        if number is None or type(gold) is not type(self._met[number]):
            number = self._meet(gold)
        self._label_ids.append(number)
        self._rows.append(sink)

    def _add_with_label_set(self, sink: Sink, gold: Any) -> None:
        self._label_ids.extend({self._meet(label) for label in gold})
        self._label_bounds.append(len(self._label_ids))
        self._rows.append(sink)

    def _add_with_number(self, sink: Sink, gold: Any) -> None:
        self._numbers.append(gold)
        self._rows.append(sink)

    def _meet(self, label: Value) -> int:
        number = self._met_by_value.get(label, self._met_by_text.get(text_of(label)))
        if number is not None:
            check_not_mixed(self._signature.name, label, self._met[number])
            return number
        self._check_new(label)
        number = self._met_by_value[label] = self._met_by_text[text_of(label)] = len(self._met)
        self._met.append(label)
        return number

    def _check_new(self, label: Value) -> None:
        name = self._signature.name
        if self._known.declared:
            self._known.index(name, label)
            return
        for earlier in self._known.values:
            if earlier == label or text_of(earlier) == text_of(label):
                check_not_mixed(name, label, earlier)
        if self._learner._most_labels is not None:
            check_label_count(name, self._learner, self._known.extended([*self._met, label]))

    def finish(self) -> Dataset:
        features = Rows(*self._rows.arrays())
        labels = self._known.extended(self._met)
        if self._met and all(isinstance(label, bool) for label in labels.values):
            labels = labels if labels.declared else self._known.extended([False, True])
        indexes = np.array([labels.index(self._signature.name, label) for label in self._met], np.int32)
        ids = indexes[np.frombuffer(self._label_ids, np.int32)]
        if self._signature.task is Task.LABEL_SET:
            bounds = np.frombuffer(self._label_bounds, np.int64)
            ids = ids[np.lexsort((ids, np.repeat(np.arange(len(features)), np.diff(bounds))))]
        else:
            bounds = np.arange(len(ids) + 1, dtype=np.int64)
        numbers = np.frombuffer(self._numbers, np.float64)
        outputs = self._signature.outputs(labels)
        examples = Examples(features, len(self._lexicon), Rows(bounds, ids), outputs, numbers)
        return Dataset(examples, self._lexicon, labels, self.unlabelled)


def check_label_count(name: str, learner: Learner, labels: Labels) -> None:
    if learner._most_labels is not None and len(labels) > learner._most_labels:
        kind = type(learner).__name__
        raise TrainingError(
            f"{kind} tells two labels apart, but {name} has {', '.join(map(repr, labels.values))}. "
            f"Use SparseNetworkLearner({kind}()) or MulticlassPerceptron()."
        )
