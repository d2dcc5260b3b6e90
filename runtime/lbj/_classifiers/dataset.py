"""Gathering labelled objects into examples."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.labelled import Labelled
from lbj._classifiers.model import Signature
from lbj._classifiers.weighing import Weighing
from lbj._errors import TrainingError
from lbj._features import scratch
from lbj._features.examples import Examples, Rows, Task, Vocabulary
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels, check_not_mixed
from lbj._features.lexicon import Lexicon
from lbj._features.row_buffer import RowBuffer
from lbj._features.scratch import Content
from lbj._features.sink import Sink
from lbj._features.soft_labels import SoftLabel, SoftSet
from lbj._features.values import Value, text_of
from lbj._learners.base import Algorithm
from lbj._metrics.tags import SchemeVotes
from lbj._records import record
from lbj._storage import bundles
from lbj._storage.conventions import Conventions


@record
class Dataset:
    examples: Examples
    labels: Labels
    # Where the reader marked a new fold, and where each run of tokens from one sentence starts.
    fold_starts: NDArray[np.int64]
    sentence_starts: NDArray[np.int64]
    # Whether any code asked if it was training, so that an object's features may differ in prediction.
    depends_on_mode: bool = False
    unlabelled: int = 0
    conventions: Conventions = field(default_factory=Conventions)
    # The texts of `describedby`, with a lexicon of their own.
    descriptions: Dataset | None = None

    @property
    def lexicon(self) -> Lexicon:
        return self.examples.vocabulary.lexicon

    def to_bytes(self) -> Content:
        examples = self.examples
        arrays = bundles.arrays_of(examples.features, "features") | bundles.arrays_of(examples.labels, "labels")
        if examples.vocabulary.task is not Task.LABEL_SET:
            # Each row has one label.
            del arrays["labels bounds"]
        arrays |= {} if examples.soft is None else bundles.arrays_of(examples.soft, "soft")
        arrays |= {"numbers": examples.numbers, "folds": self.fold_starts, "sentences": self.sentence_starts}
        arrays["descriptions"] = self.descriptions and np.frombuffer(self.descriptions.to_bytes(), np.uint8)
        header = [examples.vocabulary.task.value, self.labels.values, self.labels.declared, self.depends_on_mode]
        return bundles.pack(
            [*header, self.conventions.header()], {**arrays, "weights": examples.weights, **self.lexicon.arrays()}
        )

    @staticmethod
    def from_bytes(content: Content) -> Dataset:
        (task, values, declared, depends_on_mode, text), arrays = bundles.unpack(content)
        vocabulary = Vocabulary(Task(task), Lexicon.from_arrays(arrays, is_trusted=True), tuple(values))
        if "labels bounds" not in arrays:
            arrays["labels bounds"] = scratch.counting(len(arrays["labels ids"]) + 1)
        features, labels = (bundles.rows_in(content, arrays, each) for each in ("features", "labels"))
        soft = bundles.rows_in(content, arrays, "soft") if "soft bounds" in arrays else None
        examples = Examples(vocabulary, features, labels, arrays["numbers"], arrays.get("weights"), soft)
        known, starts = Labels(values, declared=declared), (arrays["folds"], arrays["sentences"])
        described = Dataset.from_bytes(arrays["descriptions"].tobytes()) if "descriptions" in arrays else None
        return Dataset(examples, known, *starts, depends_on_mode, 0, Conventions.in_header(text), described)


class _Soft(NamedTuple):
    """A gold value with its probabilities, by the numbers of labels."""

    likeliest: Any
    probabilities: dict[int, float]


class DatasetBuilder:
    def __init__(self, signature: Signature, learners: Sequence[Algorithm], lexicon: Lexicon, labels: Labels) -> None:
        """The examples must suit each of `learners`."""
        self._signature, self._learners, self._lexicon, self._known = signature, learners, lexicon, labels
        self._rows = RowBuffer(lexicon, keeps_firsts=any(each.reads_firsts for each in learners))
        # Labels are numbered as they are met, and renumbered once all are known.
        self._met: list[Value] = []
        self._met_by_value: dict[Value, int] = {}
        self._met_by_text: dict[str, int] = {}
        converters: dict[Task, Callable[[Any], object]] = {
            Task.LABEL: self._number_of,
            Task.LABEL_SET: self._numbers_of,
            Task.NUMBER: float,
        }
        self._convert, self._is_soft = converters[signature.task], False

    def expect(self, labels: Iterable[Value]) -> None:
        """Add these labels, even if no example has them."""
        for label in labels:
            self._meet(label)

    def of_one(self, sink: Sink, gold: Any) -> Dataset:
        golds = [self._convert(gold)]
        self._rows.append(sink)
        return self._finished(golds)

    def of_all(
        self,
        items: Iterable[Any],
        gold_of: Callable[[Any], Any],
        extractor: Extractor,
        weight_of: Callable[[Any], object] | None,
    ) -> Dataset:
        labelled = Labelled(self._signature.name, items, gold_of, self._convert)
        weighing = weight_of and Weighing(self._signature.name, weight_of)
        extractor.extend(self._rows, weighing.each(labelled) if weighing else labelled, labelled.position)
        dataset = self._finished(labelled.golds)
        return replace(
            dataset,
            examples=replace(dataset.examples, weights=weighing.weights() if weighing else None),
            fold_starts=np.array(labelled.fold_starts, np.int64),
            sentence_starts=np.array(labelled.sentence_starts, np.int64),
            unlabelled=labelled.unlabelled,
            conventions=Conventions(
                tokenizers=labelled.tokenizers.marks(), iob1=self._if_iob1(labelled), longest=labelled.longest
            ),
        )

    def _if_iob1(self, labelled: Labelled) -> frozenset[str]:
        """A set with the classifier's name, if its examples are tokens with IOB1 tags; or else an empty set."""
        votes = SchemeVotes()
        if self._signature.task is Task.LABEL:
            for start, stop in itertools.pairwise([*labelled.sentence_starts, len(labelled.golds)]):
                votes.add(map(self._met.__getitem__, labelled.golds[start:stop]))
                if votes.is_decided:
                    break
        return frozenset([self._signature.name] if votes.is_iob1 else [])

    def _number_of(self, gold: Any) -> int | _Soft:
        if type(gold) is SoftLabel:
            return self._soft(self._meet(gold.likeliest), gold)
        number = self._met_by_value.get(gold)
        return self._meet(gold) if number is None or type(gold) is not type(self._met[number]) else number

    def _numbers_of(self, gold: Any) -> tuple[int, ...] | _Soft:
        if type(gold) is SoftSet:
            return self._soft(tuple(map(self._meet, gold.likeliest)), gold)
        return tuple({*map(self._meet, gold)})

    def _soft(self, likeliest: Any, probabilities: Mapping[Value, float]) -> _Soft:
        self._is_soft = True
        numbered = {self._meet(label): each for label, each in probabilities.items()}
        return _Soft(likeliest, {number: each for number, each in numbered.items() if each > 0})

    def _soft_rows(self, golds: list[Any], indexes: NDArray[np.int32]) -> Rows:
        """The examples' probabilities as rows. Each soft value in `golds` is replaced by its likeliest."""
        rows = [
            each.probabilities if type(each) is _Soft else dict.fromkeys(each if type(each) is tuple else [each], 1.0)
            for each in golds
        ]
        golds[:] = [each.likeliest if type(each) is _Soft else each for each in golds]
        numbers = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        probabilities = np.fromiter(itertools.chain.from_iterable(map(dict.values, rows)), np.float32)
        return Rows(np.cumsum([0, *map(len, rows)], dtype=np.int64), numbers, probabilities).renumbered(indexes)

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

    def _finished(self, golds: list[Any]) -> Dataset:
        features, task = Rows(*self._rows.arrays()), self._signature.task
        labels = self._known.extended(self._met)
        if self._met and all(isinstance(label, bool) for label in labels.values):
            labels = labels if labels.declared else self._known.extended([False, True])
        indexes = np.array([labels.index(self._signature.name, label) for label in self._met], np.int32)
        soft = self._soft_rows(golds, indexes) if self._is_soft else None
        if task is Task.LABEL_SET:
            ids = indexes[np.fromiter(itertools.chain.from_iterable(golds), np.int32)]
            bounds = np.cumsum([0, *map(len, golds)], dtype=np.int64)
            ids = ids[np.lexsort((ids, np.repeat(np.arange(len(features)), np.diff(bounds))))]
        else:
            ids = np.fromiter(map(indexes.tolist().__getitem__, golds), np.int32, len(golds) * (task is Task.LABEL))
            bounds = scratch.counting(len(ids) + 1)
        numbers = np.fromiter(golds if task is Task.NUMBER else (), np.float64)
        vocabulary = self._signature.vocabulary(self._lexicon, labels)
        examples = Examples(vocabulary, features, Rows(bounds, ids), numbers, soft=soft)
        return Dataset(examples, labels, np.zeros(0, np.int64), np.zeros(0, np.int64))


def check_label_count(name: str, learner: Algorithm, labels: Labels) -> None:
    if learner.most_labels is not None and len(labels) > learner.most_labels:
        kind = type(getattr(learner, "base", learner)).__name__
        raise TrainingError(
            f"{kind} tells two labels apart, but {name} has {', '.join(map(repr, labels.values))}. "
            f"Use SparseNetworkLearner({kind}()) or MulticlassPerceptron()."
        )
