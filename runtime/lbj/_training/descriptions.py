"""`describedby`: a text for each label, which counts as an example and places the label among the vectors.

Few examples give poor weights, but a good mean. So each label's *centre*, the mean of its examples' vectors and its
description's, is added to its weights, and counts for less as examples grow. The numbers here were chosen on
development data.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.dataset import Dataset, DatasetBuilder
from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.prototypes import Centres, Prototypes, dimensions_of, unit, vectors_in
from lbj._errors import TrainingError, brief
from lbj._features.examples import Examples, Task
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._features.values import as_discrete
from lbj._learners.base import Algorithm, Fit, Progress
from lbj._learners.linear.fit import LinearFit
from lbj._packages import modes
from lbj._plans.linking import of_encoded_text
from lbj._plans.vectors import ahead

# In a centre, a description counts as so many examples.
_DESCRIPTION_WEIGHT = 1.5
# With so many examples of each label, the centres count as much as the weights.
_EXAMPLES_FOR_EQUAL_WEIGHT = 4
# With no examples, a score is this times a cosine.
_SHARPNESS = 20
# A described label is rare if the usual example's label has this many times its examples.
_RARE = 4
# A description lies less far from its label's examples than their own spread suggests, by this share.
_CLOSER = 0.15
_SAMPLE, _AT_A_TIME = 2000, 4096


def descriptions_of(core: LearnedCore, learners: Sequence[Algorithm]) -> Dataset:
    """An example for each text, with those features that read what the classifier's first vector reads."""
    assert core.clauses.descriptions is not None
    pairs, sense = _pairs(core.name, core.clauses.descriptions()), core.extractors[core.package.word_rule].sense
    expression = getattr(sense, "expression", None)
    if (found := expression and of_encoded_text(expression)) is None:
        raise TrainingError(
            f"{core.name} has no encoder to read its descriptions. Add `Embedding(TEXT, MODEL)`, or a `vector` "
            "of a text, to the features after `using`."
        )
    node, needs = found
    texts, labels = [text for text, _ in pairs], iter([[label] if core.is_multi else label for _, label in pairs])
    builder = DatasetBuilder(core.signature, learners, Lexicon(), core.declared or Labels())
    with modes.entered(modes.Mode(training=core)):
        ready = ahead(needs, texts, len(texts), core.name)
        return builder.of_all(ready, lambda _: next(labels), Extractor(core.name, node), None)


def _pairs(name: str, given: object) -> list[tuple[str, Any]]:
    if not isinstance(given, Mapping) or not given:
        raise TrainingError(f"{name}'s `describedby` gives {brief(given)}, but it needs a mapping of label to text.")
    pairs = []
    for key, own in given.items():
        label, texts = as_discrete(f"{name}'s `describedby`", key), own if isinstance(own, list | tuple) else [own]
        if label is None or not texts or not all(isinstance(text, str) and text.strip() for text in texts):
            raise TrainingError(f"{name}'s `describedby` has {brief(own)} for {brief(key)}. Each label needs a text.")
        pairs += [(text, label) for text in texts]
    return pairs


class Described:
    """Wraps a blank fit, and trains it on the descriptions too. They must have the examples' vocabulary."""

    def __init__(self, start: Fit, descriptions: Examples) -> None:
        self._start, self._descriptions = start, descriptions
        self._dimensions = dimensions_of(descriptions.vocabulary.lexicon)
        self._has_centres = descriptions.vocabulary.task is Task.LABEL and len(self._dimensions) > 0

    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Fit]:
        has_centres = self._has_centres and isinstance(self._start, LinearFit)
        if has_centres and not len(examples):
            centres = self._centres(examples)[0]
            size = np.linalg.norm(vectors_in(self._descriptions.features, self._dimensions), axis=1).mean()
            yield from [self._with(self._start, centres * _SHARPNESS / (size or 1))] * len(rounds)
            return
        for fit in self._start.trained(Examples.joined([examples, self._descriptions]), rounds, progress):
            if has_centres:
                centres, counts = self._centres(examples)
                share = _EXAMPLES_FOR_EQUAL_WEIGHT * np.count_nonzero(counts) / len(examples)
                fit = self._with(fit, centres * share * self._scale(fit, examples, centres, is_unit=False))
            yield fit

    def prototypes(self, fit: Fit, examples: Examples) -> Prototypes:
        """What the model needs if some described labels have far fewer examples than the rest."""
        if not self._has_centres or not len(examples) or fit.learner.adds_labels:
            return ()
        sums, counts = self._sums(examples)
        described = np.bincount(self._descriptions.labels.ids, minlength=len(counts))
        rare = np.flatnonzero((described > 0) & (_RARE * counts <= (counts**2).sum() / counts.sum()))
        if not len(rare):
            return ()
        # The mean cosine of two examples of one label.
        pairs = (counts * (counts - 1)).sum()
        alike = ((sums**2).sum() - counts.sum()) / pairs if pairs else 0.5
        alike = max(1 - (1 - _CLOSER) * (1 - alike), 0.1)
        # A mean of few vectors lies off the true centre, which shrinks all its cosines. Dividing undoes that.
        sizes = np.maximum(counts + described, 1)
        centres = self._centres(examples)[0] / np.sqrt(sizes * alike / (1 + (sizes - 1) * alike))[:, None]
        centres *= self._scale(fit, examples, centres, is_unit=True)
        return (Centres(self._dimensions, centres.astype(np.float32), rare.astype(np.int32)),)

    def _sums(self, examples: Examples) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The sum of each label's unit vectors, and their number."""
        sums = np.zeros((examples.label_count, len(self._dimensions)))
        for start in range(0, len(examples), _AT_A_TIME):
            some = examples.select(np.arange(start, min(start + _AT_A_TIME, len(examples))))
            np.add.at(sums, some.labels.ids, unit(vectors_in(some.features, self._dimensions)))
        return sums, np.bincount(examples.labels.ids, minlength=examples.label_count)

    def _centres(self, examples: Examples) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
        sums, counts = self._sums(examples)
        return unit(sums + _DESCRIPTION_WEIGHT * self._sums(self._descriptions)[0]), counts

    def _scale(self, fit: Fit, examples: Examples, centres: Any, *, is_unit: bool) -> float:
        """The factor that spreads the products with the centres as widely as the fit's scores."""
        rows = examples.features.select(np.unique(np.linspace(0, len(examples) - 1, _SAMPLE, dtype=np.int64)))
        vectors, met = vectors_in(rows, self._dimensions), centres.any(1)
        products = np.einsum("ij,kj->ik", unit(vectors) if is_unit else vectors, centres[met])
        spread = float(products.std(1).mean()) if met.any() else 0
        return float(fit.score_rows(rows)[:, met].std(1).mean()) / spread if spread > 0 else 0

    def _with(self, fit: Any, added: Any) -> Fit:
        result: LinearFit = fit.copy()
        for label, row in enumerate(added.tolist()):
            for feature, weight in zip(self._dimensions.tolist(), row, strict=True):
                result.weights.set(feature, label, result.weights.get(feature, label) + weight)
        return result


def with_descriptions(examples: Examples, descriptions: Dataset) -> tuple[Examples, Examples]:
    """The examples and the descriptions, with one lexicon. The examples already have the descriptions' labels."""
    own, vocabulary = descriptions.examples, replace(examples.vocabulary, lexicon=examples.vocabulary.lexicon.copy())
    ids = vocabulary.lexicon.add_all(descriptions.lexicon)
    labels = np.array([*map(Labels(vocabulary.labels).find, descriptions.labels.values)], np.int32)
    moved = Examples(vocabulary, own.features.renumbered(ids), own.labels.renumbered(labels), own.numbers)
    return replace(examples, vocabulary=vocabulary), moved
