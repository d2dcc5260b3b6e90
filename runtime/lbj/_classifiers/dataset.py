"""Gathering labelled objects into examples."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._blame import blame
from lbj._classifiers.model import Signature
from lbj._errors import TrainingError
from lbj._features.examples import Examples, Rows, Task, Vocabulary
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels, check_not_mixed
from lbj._features.lexicon import Lexicon, RowBuffer
from lbj._features.sink import Sink
from lbj._features.values import Value, text_of
from lbj._learners.base import Algorithm
from lbj._packages.declaration import FOLD
from lbj._storage import bundles
from lbj.data import Token


@dataclass(frozen=True)
class Dataset:
    examples: Examples
    labels: Labels
    # Where the reader marked a new fold, and where each run of tokens from one sentence starts.
    fold_starts: NDArray[np.int64]
    sentence_starts: NDArray[np.int64]
    # Whether any code asked if it was training, so that an object's features may differ in prediction.
    depends_on_mode: bool = False
    unlabelled: int = 0

    @property
    def lexicon(self) -> Lexicon:
        return self.examples.vocabulary.lexicon

    def to_bytes(self) -> bytes:
        examples, (keys, key_sizes) = self.examples, self.lexicon.arrays()
        arrays = {**vars(examples.features), "label_bounds": examples.labels.bounds, "labels": examples.labels.ids}
        arrays |= {"numbers": examples.numbers, "folds": self.fold_starts, "sentences": self.sentence_starts}
        header = [examples.vocabulary.task.value, self.labels.values, self.labels.declared, self.depends_on_mode]
        return bundles.pack(header, {**arrays, "keys": keys, "key_sizes": key_sizes})

    @staticmethod
    def from_bytes(content: bytes) -> Dataset:
        (task, values, declared, depends_on_mode), arrays = bundles.unpack(content)
        vocabulary = Vocabulary(Task(task), Lexicon.from_arrays(arrays["keys"], arrays["key_sizes"]), tuple(values))
        features = Rows(arrays["bounds"], arrays["ids"], arrays.get("strengths"), arrays.get("firsts"))
        examples = Examples(vocabulary, features, Rows(arrays["label_bounds"], arrays["labels"]), arrays["numbers"])
        return Dataset(
            examples, Labels(values, declared=declared), arrays["folds"], arrays["sentences"], depends_on_mode
        )


class DatasetBuilder:
    def __init__(self, signature: Signature, learners: Sequence[Algorithm], lexicon: Lexicon, labels: Labels) -> None:
        """The examples must suit each of `learners`."""
        self._unlabelled = self._position = 0
        self._signature, self._learners, self._lexicon, self._known = signature, learners, lexicon, labels
        self._rows = RowBuffer(lexicon, keeps_firsts=any(each.reads_firsts for each in learners))
        self._fold_starts, self._sentence_starts = array("q"), array("q")
        self._numbers = array("d")
        # Labels are numbered as they are met, and renumbered once all are known.
        self._met: list[Value] = []
        self._met_by_value: dict[Value, int] = {}
        self._met_by_text: dict[str, int] = {}
        self._label_ids = array("i")
        self._label_bounds = array("q", [0])
        self._add_gold: Callable[[Any], None] = {
            Task.LABEL: self._add_label,
            Task.LABEL_SET: self._add_label_set,
            Task.NUMBER: self._numbers.append,
        }[signature.task]

    def add(self, sink: Sink, gold: Any) -> None:
        self._add_gold(gold)
        self._rows.append(sink)

    def add_all(self, items: Iterable[Any], gold_of: Callable[[Any], Any], extractor: Extractor) -> None:
        extractor.extend(self._rows, self._labelled(items, gold_of), lambda index: self._position)

    def _labelled(self, items: Iterable[Any], gold_of: Callable[[Any], Any]) -> Iterator[Any]:
        """The objects that have gold values, which it keeps."""
        add_gold, sentence, count = self._add_gold, None, len(self._rows)
        for self._position, item in enumerate(items):
            if item is FOLD:
                self._fold_starts.append(count)
                continue
            try:
                if (gold := gold_of(item)) is None:
                    self._unlabelled += 1
                    continue
                add_gold(gold)
            except Exception as error:
                blame(error, self._signature.name, item, self._position)
                raise
            if isinstance(item, Token) and item.sentence is not sentence:
                sentence = item.sentence
                self._sentence_starts.append(count)
            count += 1
            yield item

    def _add_label(self, gold: Any) -> None:
        number = self._met_by_value.get(gold)
        if number is None or type(gold) is not type(self._met[number]):
            number = self._meet(gold)
        self._label_ids.append(number)

    def _add_label_set(self, gold: Any) -> None:
        self._label_ids.extend({self._meet(label) for label in gold})
        self._label_bounds.append(len(self._label_ids))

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
        for learner in self._learners:
            if learner.most_labels is not None:
                check_label_count(name, learner, self._known.extended([*self._met, label]))

    def finish(self, *, depends_on_mode: bool) -> Dataset:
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
        examples = Examples(self._signature.vocabulary(self._lexicon, labels), features, Rows(bounds, ids), numbers)
        starts = (np.array(each, np.int64) for each in (self._fold_starts, self._sentence_starts))
        return Dataset(examples, labels, next(starts), next(starts), depends_on_mode, self._unlabelled)


def check_label_count(name: str, learner: Algorithm, labels: Labels) -> None:
    if learner.most_labels is not None and len(labels) > learner.most_labels:
        kind = type(getattr(learner, "base", learner)).__name__
        raise TrainingError(
            f"{kind} tells two labels apart, but {name} has {', '.join(map(repr, labels.values))}. "
            f"Use SparseNetworkLearner({kind}()) or MulticlassPerceptron()."
        )
