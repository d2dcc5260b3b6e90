"""The members that `MultiAspect` adds to the classifiers that it trains."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from lbj._aspects.fit import AspectFit
from lbj._aspects.rules import RuleTable
from lbj._classifiers.learned import LearnedCore
from lbj._errors import LbjError, brief
from lbj._features.values import Value, as_discrete
from lbj._packages import modes
from lbj._parameters import is_count


class AspectMembers:
    def __init__(self, classifier: LearnedCore) -> None:
        self._classifier = classifier

    @property
    def _fit(self) -> AspectFit:
        return cast("AspectFit", self._classifier.store.load().fit)

    def aspects(self, item: Any, /) -> dict[str, Value | None]:
        """The aspects of the predicted label. A null one is None."""
        return self._fit.aspects(self._classifier.public(item))

    def aspect_scores(self, item: Any, /) -> dict[str, dict[Value | None, float]]:
        """For each aspect, the probability of each of its values, before inference."""
        model = self._classifier.store.load()
        learned = cast("AspectFit", model.fit).learned
        with modes.predicting():
            scores = learned.weights.score_array(model.lexicon, self._classifier.extractor.sensed(item))[:-1]
        shares = iter(np.exp(learned.decoder.logarithms(scores)).tolist())
        return {name: dict(zip(values, shares, strict=False)) for name, values in learned.decoder.space.values.items()}

    def partial(self, item: Any, /, n: int) -> dict[str, Value | None]:
        """The `n` aspects that it is surest of before inference, surest first."""
        if not is_count(n, 0):
            raise LbjError(f"{self._classifier.name}.partial needs n to be a whole number, 0 or more, not {brief(n)}.")
        surest = sorted(self.aspect_scores(item).items(), key=lambda pair: -max(pair[1].values()))
        return {name: max(scores, key=scores.__getitem__) for name, scores in surest[:n]}

    @property
    def rules(self) -> RuleTable:
        """The rules between aspects. It is a list, and prints as a table."""
        return RuleTable(self._fit.learned.decoder.rules)

    def add_label(self, label: Value, /) -> None:
        """Let it predict one more label, in this process, with no retraining."""
        name, store = self._classifier.name, self._classifier.store
        store.check_may_change()
        with store.training:
            model, value = store.load(), as_discrete(f"{name}.add_label", label)
            if value is None:
                raise LbjError("None is not a label.")
            model.labels.joined(name, [value])
            store.replace(model.with_fit(self._fit.with_label(value), model.lexicon, model.labels))
