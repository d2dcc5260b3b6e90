"""Multinomial naive Bayes.

A feature's log probability is `log(1 + count / smoothing)`, which is sparse, plus a part that all features share.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lbj._errors import TrainingError
from lbj._features.examples import Examples, Task, Vocabulary
from lbj._features.values import LARGEST
from lbj._learners.linear import kernels
from lbj._learners.linear.fit import BIAS_ID, NEVER, BatchLearner, LinearFit, LinearLearner
from lbj._parameters import check_number
from lbj._storage.checks import checked
from lbj._storage.file import Arrays


class _Counts(LinearFit):
    """The tally holds each feature's count with each label."""

    def __init__(self, learner: LinearLearner) -> None:
        super().__init__(learner)
        # For each label, the sum of its counts, and the part that its features share.
        self.totals = self.common = np.zeros(0)

    def arrays(self) -> Arrays:
        return {**super().arrays(), "totals": self.totals, "common": self.common}

    def restore(self, vocabulary: Vocabulary, arrays: Arrays) -> Self:
        super().restore(vocabulary, arrays)
        if len(arrays["totals"]):
            self.totals = checked(arrays, "totals", np.float64, vocabulary.outputs, least=0)
            self.common = checked(arrays, "common", np.float64, vocabulary.outputs, least=-LARGEST, most=LARGEST)
            self.weights.share(self.common)
        return self


@dataclass(frozen=True)
class NaiveBayes(BatchLearner):
    """Scores are `log P(label, features)`. Strengths are counts, to each of which `smoothing` is added."""

    fits_probabilities = True
    smoothing: float = 1.0

    tasks = frozenset({Task.LABEL})
    keeps_tally = True
    _fit_class = _Counts

    def __post_init__(self) -> None:
        check_number(self, "smoothing", above=0)

    def _solve(self, fit: _Counts, examples: Examples) -> None:
        rows, labels = examples.features, examples.label_count
        if rows.strengths is not None and rows.strengths.min(initial=0) < 0:
            name = examples.vocabulary.lexicon.name_at(rows.ids[rows.strengths.argmin()])
            raise TrainingError(f"NaiveBayes takes strengths as counts, but {name} has {rows.strengths.min():g}.")
        kernels.count_features(fit.weights, fit.tally, examples, self.smoothing)
        counts: Any = rows.strengths
        if examples.weights is not None:
            counts = examples.weights[rows.owners] * (1 if counts is None else counts)
        added = np.bincount(examples.labels.ids[rows.owners], counts, labels)
        fit.totals = np.pad(fit.totals, (0, labels - len(fit.totals))) + added
        fit.common = -np.log(fit.totals / self.smoothing + max(examples.feature_count, 1))
        fit.weights.share(fit.common)
        seen = np.array([fit.tally.get(BIAS_ID, label) for label in range(labels)])
        for label, prior in enumerate(np.log(seen / seen.sum(), out=np.full(labels, NEVER), where=seen > 0)):
            fit.weights.set(BIAS_ID, label, prior)

    step_fit = _solve
