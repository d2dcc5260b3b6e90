"""Merging the examples that a classifier's parts gave."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lbj._classifiers.dataset import Dataset
from lbj._features import scratch
from lbj._features.examples import Examples, Rows, RowWriter, Vocabulary
from lbj._features.labels import Labels
from lbj._features.merging import Merger
from lbj._features.scratch import Content
from lbj._storage import bundles
from lbj._storage.conventions import Conventions


def merged_conventions(each: Sequence[tuple[int, Conventions]]) -> Conventions:
    """Merge pairs of a part's size and its conventions. The majority of examples decides the scheme of tags."""
    total, names = sum(size for size, _ in each), {name for _, own in each for name in own.iob1}
    iob1 = frozenset(name for name in names if 2 * sum(size for size, own in each if name in own.iob1) > total)
    tokenizers = frozenset().union(*(own.tokenizers for _, own in each))
    return Conventions(each[0][1].word_rule, tokenizers, iob1, max(own.longest for _, own in each))


def merged_dataset(shards: Sequence[Content], labels: Labels) -> Dataset:
    """One dataset from all the shards. `labels` has every shard's labels."""
    stored = [bundles.unpack(each)[1] for each in shards]
    features = Merger([bundles.extent_of(each, "features") for each in stored])
    count = sum(len(each["features bounds"]) - 1 for each in stored)
    golds = RowWriter(count, sum(len(each["labels ids"]) for each in stored), has_strengths=False)
    soft = None
    if any("soft bounds" in each for each in stored):
        soft = RowWriter(
            count, sum(len(each.get("soft strengths", each["labels ids"])) for each in stored), has_strengths=True
        )
    folds, sentences, conventions, depends_on_mode = [], [], [], False
    for part in map(Dataset.from_bytes, shards):
        examples, indexes = part.examples, np.array([*map(labels.find, part.labels.values)], np.int32)
        folds.append(part.fold_starts + features.count)
        sentences.append(part.sentence_starts + features.count)
        conventions.append((len(examples), part.conventions))
        features.add(part.lexicon, examples.features)
        golds.add(examples.labels, indexes)
        if soft is not None:
            soft.add(examples.labels if examples.soft is None else examples.soft, indexes)
        depends_on_mode |= part.depends_on_mode
    lexicon, rows = features.merged()
    numbers, weights = (_joined(each.get(name) for each in stored) for name in ("numbers", "weights"))
    vocabulary, own = Vocabulary(examples.vocabulary.task, lexicon, labels.values), golds.rows()
    own = Rows(own.bounds[: golds.count + 1], own.ids)
    examples = Examples(vocabulary, rows, own, numbers, weights, None if soft is None else soft.rows())
    starts: dict[str, Any] = {"fold_starts": np.concatenate(folds), "sentence_starts": np.concatenate(sentences)}
    whole = replace(part, examples=examples, labels=labels, **starts)
    return replace(whole, depends_on_mode=depends_on_mode, conventions=merged_conventions(conventions))


def _joined(arrays: Iterable[Any]) -> Any:
    return scratch.concatenated(given, np.float64) if (given := [each for each in arrays if each is not None]) else None
