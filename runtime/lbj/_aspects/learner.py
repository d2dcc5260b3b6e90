"""`MultiAspect`: its parameters, and the steps of its training."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._aspects import calibration, rules, training
from lbj._aspects.decoding import Decoder
from lbj._aspects.fit import AspectFit, Trained, restored
from lbj._aspects.members import AspectMembers
from lbj._aspects.rules import Rule
from lbj._aspects.space import UNSEEN, Space, aspects_of, check_weights
from lbj._errors import TrainingError, brief, did_you_mean
from lbj._features.examples import Examples, Task, Vocabulary
from lbj._features.labels import Labels, check_unmixed
from lbj._features.values import Value, as_discrete, text_of
from lbj._learners.base import Algorithm, Fit, Progress, reporting_divergence
from lbj._learners.linear import kernels
from lbj._learners.linear.perceptrons import MulticlassPerceptron
from lbj._learners.linear.weights import Weights
from lbj._parameters import bad_parameter, check_among, check_count, check_flag, check_number
from lbj._storage.file import Arrays

_PERCEPTRON = MulticlassPerceptron()
_MOST_REPORTED = 5


@dataclass(frozen=True)
class MultiAspect(Algorithm):
    """Learns each aspect of a label, and predicts the label whose aspects score best."""

    aspects: Callable[[Any], Mapping[str, Any]]
    labels: Iterable[Value] | None = None
    _: KW_ONLY
    training: str = "L+I"
    closed: bool = True
    top_k: int = 3
    compose: Callable[[dict[str, Any]], Any] | None = None
    min_support: float = 0.02
    min_confidence: float = 1.0
    rules: Iterable[Any] = ()
    weights: Mapping[str, float] | None = None
    objective: str = "log"
    unseen_share: float | None = None
    bonus: float | None = None
    null_penalty: float | None = None
    base: MulticlassPerceptron = _PERCEPTRON

    tasks = frozenset({Task.LABEL})
    adds_labels, is_plain, goes_on = True, False, False

    def __post_init__(self) -> None:
        if not callable(self.aspects):
            raise bad_parameter(self, "aspects", "a function from a label to a dict of its aspects")
        if isinstance(self.labels, str) or not isinstance(self.labels, Iterable | None):
            raise bad_parameter(self, "labels", "a list of the legal labels")
        if self.labels is not None:
            given = [as_discrete("MultiAspect's `labels`", each) for each in self.labels]
            labels = [each for each in given if each is not None]
            check_unmixed("MultiAspect's `labels`", labels)
            object.__setattr__(self, "labels", Labels().extended({*labels}).values)
        if not isinstance(self.rules, Iterable):
            raise bad_parameter(self, "rules", "a list of rules")
        object.__setattr__(self, "rules", tuple(self.rules))
        check_among(self, "training", ["L+I", "IBT"])
        check_among(self, "objective", ["log", "probability"])
        check_flag(self, "closed")
        check_count(self, "top_k")
        if not self.closed and not callable(self.compose):
            raise bad_parameter(self, "compose", "a function from a dict of aspects to a label, since closed=False")
        for name in ("min_support", "min_confidence", *["unseen_share"] * (self.unseen_share is not None)):
            check_number(self, name, least=0)
            if getattr(self, name) > 1:
                raise bad_parameter(self, name, "a share from 0 to 1")
        for name in ("bonus", "null_penalty"):
            if getattr(self, name) is not None:
                check_number(self, name)
        check_weights(self, self.weights)
        if not isinstance(self.base, MulticlassPerceptron):
            raise bad_parameter(self, "base", "a MulticlassPerceptron")

    def _parameters(self) -> dict[str, Any]:
        return {
            name: value for name, value in super()._parameters().items() if name not in ("aspects", "labels", "compose")
        }

    def new_fit(self, vocabulary: Vocabulary) -> Fit:
        return AspectFit(MultiAspect, lambda: self, None)

    def restored_fit(self, vocabulary: Vocabulary, arrays: Arrays) -> Fit:
        return AspectFit(MultiAspect, lambda: self, restored(vocabulary, arrays))

    @classmethod
    def restored_alone(cls, make: Callable[[], Algorithm], vocabulary: Vocabulary, arrays: Arrays) -> Fit:
        return AspectFit(cls, make, restored(vocabulary, arrays))

    @classmethod
    def members(cls, classifier: Any) -> AspectMembers:
        return AspectMembers(classifier)

    def _rules_for(
        self, space: Space, tuples: NDArray[np.int32], is_legal: Any, counts: NDArray[np.int64]
    ) -> list[Rule]:
        known = np.unique(tuples[(is_legal | (counts > 0)) & (tuples[:, 0] != UNSEEN)], axis=0)
        mined = [
            rules.weighed(each, space, tuples, counts)
            for each in rules.mined(space, known, self.min_support, self.min_confidence)
        ]
        own = [
            rule if has_weight else rules.weighed(rule, space, tuples, counts)
            for rule, has_weight in (rules.written(each, space) for each in self.rules)
        ]
        return own + rules.kept_by(mined, space, known)

    def _decoder(self, labels: Sequence[Value], examples: Examples) -> Decoder:
        split = [aspects_of(self.aspects, label) for label in labels]
        counts = np.bincount(examples.labels.ids, minlength=len(labels))
        space = Space.of([each for each, count in zip(split, counts, strict=True) if count])
        if not space.names:
            raise TrainingError("`aspects` gives no aspect for any label in training.")
        for name in self.weights or ():
            if name not in space.names:
                raise TrainingError(
                    f"`weights` names the aspect {name!r}, which no label has.{did_you_mean(str(name), space.names)}"
                )
        legal = {*map(text_of, self.labels or ())}
        is_legal = counts > 0 if self.labels is None else np.array([text_of(label) in legal for label in labels])
        tuples, rows = space.tuples(split), examples.features
        return Decoder(
            space,
            tuples,
            is_legal,
            counts,
            self._rules_for(space, tuples, is_legal, counts),
            np.array([(self.weights or {}).get(name, 1.0) for name in space.names], np.float64),
            self.objective == "log",
            0 if self.closed else self.top_k,
            # About what one update adds to a score.
            self.base.learning_rate * (1 + len(rows.ids) / len(rows)),
        )

    def _aspect_weights(self, decoder: Decoder, examples: Examples, rounds: Sequence[int]) -> Iterator[Weights]:
        return (training.apart if self.training == "L+I" else training.together)(self.base, decoder, examples, rounds)

    def _trials(
        self, decoder: Decoder, examples: Examples, rounds: Sequence[int], fold: int
    ) -> list[calibration.Trial]:
        labels = examples.labels.ids
        is_out = calibration.held_out(decoder, labels, (self.base.seed + fold) % 2**32)
        if is_out.all() or not is_out.any():
            return []
        counts = np.bincount(labels[~is_out], minlength=len(decoder.counts))
        own = replace(decoder, counts=counts)
        if not self.closed and self.labels is None:
            # Its held-out labels must be as unknown as new ones will be.
            is_legal = counts > 0
            own = replace(
                own, is_legal=is_legal, rules=self._rules_for(decoder.space, decoder.tuples, is_legal, counts)
            )
        rows = examples.features.select(np.flatnonzero(is_out))
        trained = self._aspect_weights(own, examples.select(np.flatnonzero(~is_out)), rounds)
        return [calibration.Trial(own, kernels.score_rows(weights, rows), labels[is_out]) for weights in trained]

    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[Trained]:
        check_unmixed("MultiAspect's `labels` and its examples", [*examples.vocabulary.labels, *(self.labels or ())])
        labels = Labels(examples.vocabulary.labels).extended(self.labels or ())
        decoder, folds = self._decoder(labels.values, examples), []
        self._report_hopeless(labels.values, decoder)
        with reporting_divergence(self):
            for fold in range(calibration.FOLDS):
                folds.append(self._trials(decoder, examples, rounds, fold))
                progress((fold + 1) / (calibration.FOLDS + 1))
            for stage, weights in enumerate(self._aspect_weights(decoder, examples, rounds)):
                trials = [each[stage] for each in folds if each]
                calibrated = calibration.calibrated(decoder, trials, self.unseen_share, self.bonus, self.null_penalty)
                yield Trained(labels, calibrated, weights, len([*self.rules]))

    def _report_hopeless(self, labels: Sequence[Value], decoder: Decoder) -> None:
        reasons = decoder.unreachable_labels(labels, lambda label: aspects_of(self.aspects, label))
        listed = [f"{brief(labels[place])}, since {reason}" for place, reason in reasons.items()]
        more = [f"and {len(listed) - _MOST_REPORTED:,} more"] * (len(listed) > _MOST_REPORTED)
        message = f"MultiAspect can never predict {'; '.join(listed[:_MOST_REPORTED] + more)}"
        if not decoder.is_candidate.any():
            raise TrainingError(f"{message}. That leaves no label." if listed else "MultiAspect's `labels` is empty.")
        if listed:
            warnings.warn(message, stacklevel=1)
