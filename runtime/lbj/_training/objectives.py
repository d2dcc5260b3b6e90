"""The objectives under which training heads are grounded, before there are any weights.

Formulas need their variables' labels, and a classifier that only the inference trains has none until its gold values
have been read. So heads may first be run over with no labels at all, to list their variables.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.scoring import Scorer
from lbj._errors import TrainingError
from lbj._features.labels import Labels
from lbj._inference.inference import InferenceCore
from lbj._inference.lookups import PLACEHOLDER
from lbj._inference.objective import Objective, scale_of
from lbj._inference.variables import ScoreSource
from lbj._joint.model import JointModel
from lbj._joint.tables import WeightTable
from lbj._learners.base import Row
from lbj._statements import Statement

_NO_LABELS = Labels()


class NoLabels(TrainingError):
    """A classifier has no gold labels in these heads. Another part of the data may still have some."""


class Untrained(Objective):
    """Scores all that is to be trained as 0."""

    def __init__(self, inference: InferenceCore, start: JointModel | None, is_joint: bool) -> None:
        """Without `start`, training starts from zero. Where it has no weights, the classifier's own are taken."""
        kept = inference.blank_model() if is_joint or start is None else start
        kept = replace(kept, conventions=(start or kept).conventions)
        super().__init__(inference, kept, inference.normalizers())
        self.is_joint = is_joint
        self._start = None if start is None else Objective(inference, start, self.normalizers)
        self.found: dict[Scorer, Labels] = {}
        # By the names of what is trained, the kinds that other parts of the data have given to its numbers.
        self.kinds: Mapping[str, Sequence[int]] = {}

    def is_trained(self, classifier: Scorer) -> bool:
        return self.is_joint and classifier.can_learn and not self.holders(classifier)

    def is_plain(self, classifier: Scorer) -> bool:
        """Whether the classifier is trained here, and each of its variables takes any one of the same labels."""
        is_labelled = self.is_trained(classifier) and classifier.has_gold
        return is_labelled and not (classifier.is_multi or classifier.allowed)

    def lacks_labels(self, classifier: Scorer) -> bool:
        """Whether the classifier's labels are still to be listed. Until then, its variables get a placeholder."""
        return self.is_trained(classifier) and not self.labels(classifier)

    def meet(self, golds: Mapping[Scorer, list[Any]]) -> bool:
        """Add these labels to their classifiers', and say whether any was new."""
        has_grown = False
        for classifier, own in golds.items():
            known = self.labels(classifier) or _NO_LABELS
            typed = dict.fromkeys(zip(map(type, own), own, strict=True))
            self.found[classifier] = known.joined(classifier.name, [label for _, label in typed if label is not None])
            has_grown |= self.found[classifier] is not known
            if not len(self.found[classifier]):
                raise NoLabels(
                    f"{self.owner.name} cannot train {classifier.name}: its labeler returned None for every object."
                )
        self.sources.clear()
        self._scorers.clear()
        self.compiled_rules = None
        return has_grown

    def start_table(self, name: str, classifier: Scorer | None = None) -> WeightTable | None:
        if self._start is None or classifier is None:
            return None if self._start is None else self._start.model.tables.get(name)
        if (
            isinstance(classifier, LearnedCore)
            and classifier.clauses.train_on is None
            and classifier.store.revision is None
        ):
            return self._start.own_table(classifier)
        if (table := self._start.table(classifier)) is None:
            raise TrainingError(f"Joint training cannot start from the model of {name}, which is not linear.")
        self.model.conventions = self._start.conventions_with(classifier, self.model.conventions)
        return table

    def is_owned(self, classifier: Scorer) -> bool:
        return self.is_trained(classifier) or super().is_owned(classifier)

    def batch_size(self, classifier: Scorer) -> int | None:
        return None if self.is_trained(classifier) else super().batch_size(classifier)

    def labels(self, classifier: Scorer) -> Labels | None:
        if not self.is_trained(classifier):
            return super().labels(classifier)
        if classifier not in self.found:
            start = self.start_table(self.name_of(classifier), classifier)
            self.found[classifier] = classifier.declared or (start.labels[0] if start else _NO_LABELS)
        return self.found[classifier]

    def scale(self, classifier: Scorer) -> float:
        if (scale := scale_of(self.normalizer(classifier))) is None:
            raise TrainingError(
                f"{self.owner.name} trains {classifier.name} jointly, so its only normalizer can be Scale(factor). "
                f"Write `{classifier.name} normalizedby Scale(1)`, or normalize in an inference that invokes this one."
            )
        return scale

    def source(self, classifier: Scorer) -> ScoreSource | None:
        if not self.is_trained(classifier):
            return super().source(classifier)
        is_special = classifier.is_multi or classifier.allowed or self.lacks_labels(classifier)
        self.sources[classifier] = None if is_special else ScoreSource(self.labels(classifier) or _NO_LABELS)
        return self.sources[classifier]

    def _scorer(self, classifier: Scorer) -> Callable[[Any, Row | None], Row]:
        if not self.is_trained(classifier):
            return super()._scorer(classifier)
        if self.lacks_labels(classifier):
            return lambda item, raw: PLACEHOLDER
        labels = self.found[classifier]
        return lambda item, raw: classifier.finished((labels, [0.0] * len(labels)), item, None)

    def weight(self, statement: Statement) -> float:
        return 0.0

    def weight_for(self, statement: Statement, item: object) -> float:
        return 0.0 if statement in self.owner.featured else super().weight_for(statement, item)


class Unlabelled(Objective):
    """Gives every variable no labels and every factor no scores, so that a body only lists its variables."""

    is_listing = True

    def __init__(self, real: Objective) -> None:
        super().__init__(real.owner, JointModel(real.owner.name, conventions=real.model.conventions), {})
        self._real = real
        # Whether a body has read a classifier's labels.
        self.was_asked = False

    def labels(self, classifier: Scorer) -> Labels | None:
        self.was_asked = True
        return self._real.labels(classifier)

    def source(self, classifier: Scorer) -> ScoreSource | None:
        self.sources[classifier] = None if classifier.is_multi else ScoreSource(_NO_LABELS)
        return self.sources[classifier]

    def is_owned(self, classifier: Scorer) -> bool:
        return True

    def row(self, classifier: Scorer, item: object, raw: Row | None = None) -> Row:
        return _NO_LABELS, []

    def weight(self, statement: Statement) -> float:
        return 0.0
