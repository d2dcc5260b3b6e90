"""What `MultiAspect` has learned: predicting with it, adding labels to it, and storing it."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._aspects import rules
from lbj._aspects.decoding import Decoder, Vector
from lbj._aspects.space import UNSEEN, Aspects, Space, aspects_of
from lbj._errors import FeatureError, LbjError, NotTrained
from lbj._features.examples import Examples, Rows, Vocabulary
from lbj._features.extractor import Extractor
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._features.values import LARGEST, Value, as_discrete, text_of
from lbj._learners.base import Algorithm, Columns, Fit, Predictor, Progress, Row
from lbj._learners.linear import kernels
from lbj._learners.linear.fit import weight_arrays, weights_from
from lbj._learners.linear.regularised import refuse_online
from lbj._learners.linear.weights import Weights
from lbj._locks import cached_property
from lbj._storage import states
from lbj._storage.checks import checked
from lbj._storage.file import Arrays

_NEW_LABELS_SCORED = 10
_STORED = (
    "tuples",
    "is_legal",
    "counts",
    "aspect_weights",
    "uses_logarithms",
    "top_k",
    "temperature",
    "bonus",
    "null_penalty",
)


@dataclass(frozen=True)
class Trained:
    labels: Labels
    decoder: Decoder
    weights: Weights
    # The first rules are the user's own.
    own_rules: int

    def check_composed(self, label: Value) -> None:
        """Refuse "13" among 11 and 12."""
        place = self.labels.find(label)
        peers = self.labels.values if place is None else [self.labels.values[place]]
        if type(label) not in map(type, peers):
            raise FeatureError(f"`compose` gave {label!r}, but the labels are like {peers[0]!r}. Give them one type.")


class AspectFit(Fit):
    def __init__(self, kind: type[Algorithm], make_learner: Callable[[], Algorithm], learned: Trained | None) -> None:
        """The `with` clause may read the training data, so it is evaluated only if its functions are needed."""
        self._kind, self._make_learner, self._state = kind, make_learner, learned

    @property
    def kind(self) -> type[Algorithm]:
        return self._kind

    @cached_property
    def learner(self) -> Any:  # type: ignore[override]
        if not isinstance(learner := self._make_learner(), self._kind):
            raise LbjError(f"This model was trained by MultiAspect, but the spec gives {learner.name}.")
        return learner

    @property
    def learned(self) -> Trained:
        if self._state is None:
            raise NotTrained("MultiAspect has not been trained.")
        return self._state

    def predictor(self, lexicon: Lexicon, labels: Labels) -> Predictor:
        return (Predictor if self._state is None else _AspectPredictor)(self, lexicon, labels)

    def _with(self, learned: Trained) -> AspectFit:
        return AspectFit(self._kind, self._make_learner, learned)

    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[AspectFit]:
        return map(self._with, self.learner.trained(examples, rounds, progress))

    def learn(self, examples: Examples) -> Fit:
        raise refuse_online(self.learner)

    def score_rows(self, rows: Rows) -> NDArray[np.float64]:
        decoder = self.learned.decoder
        return np.array([*map(decoder.label_scores, decoder.terms(kernels.score_rows(self.learned.weights, rows)))])

    def aspects(self, label: Value) -> dict[str, Value | None]:
        decoder, place = self.learned.decoder, self.learned.labels.find(label)
        if place is not None:
            return decoder.space.read(decoder.tuples[place])
        return {**dict.fromkeys(decoder.space.names), **aspects_of(self.learner.aspects, label)}

    def with_label(self, label: Value) -> AspectFit:
        learned = self.learned
        decoder, space, split = learned.decoder, learned.decoder.space, aspects_of(self.learner.aspects, label)
        if unknown_aspect := space.unknown_aspect(split):
            raise LbjError(f"{label!r} cannot be added, since {unknown_aspect}. Train on examples that have it.")
        labels, added = learned.labels.extended([label]), space.tuples([split])
        place, more = labels.index("add_label", label), len(labels) - len(learned.labels)
        tuples = np.vstack([decoder.tuples, added[:more]])
        is_legal = np.append(decoder.is_legal, [True] * more).astype(bool)
        is_legal[place] = True
        kept = [*decoder.rules[: learned.own_rules], *rules.kept_by(decoder.rules[learned.own_rules :], space, added)]
        decoder = replace(
            decoder, tuples=tuples, is_legal=is_legal, counts=np.pad(decoder.counts, (0, more)), rules=kept
        )
        if reason := decoder.unreachable_labels(labels.values, lambda each: split).get(place):
            raise LbjError(f"{label!r} cannot be added, since {reason}.")
        return self._with(replace(learned, labels=labels, decoder=decoder))

    def arrays(self) -> Arrays:
        learned = self.learned
        decoder = learned.decoder
        state = {name: getattr(decoder, name) for name in _STORED}
        state["values"], state["own_rules"] = decoder.space.values, learned.own_rules
        state["rules"] = [(dict(each.premise), dict(each.conclusion), each.weight) for each in decoder.rules]
        return {**states.pack("MultiAspect", state), **weight_arrays(learned.weights)}


class _AspectPredictor(Predictor):
    _fit: AspectFit

    def __init__(self, fit: AspectFit, lexicon: Lexicon, labels: Labels) -> None:
        super().__init__(fit, lexicon, fit.learned.labels)
        self._trained, self.is_open = fit.learned, bool(fit.learned.decoder.top_k)
        # A classifier whose values are declared never predicts a new combination of aspects.
        self._keeps_to_labels = labels.declared

    def rows(self, extractor: Extractor, items: Sequence[Any]) -> list[Row]:
        return [self.row(extractor, item) for item in items]

    def columns(self) -> Columns:
        return Columns(self._trained.weights, [*self._trained.decoder.space.values.items()])

    def _raw(self, extractor: Extractor, item: object) -> Vector:
        return self._trained.weights.score_array(self._lexicon, extractor.sensed(item, self._lexicon))[:-1]

    def row(self, extractor: Extractor, item: object) -> tuple[Labels, list[float]]:
        labels, decoder = self._trained.labels, self._trained.decoder
        scores = decoder.label_scores(terms := decoder.terms(self._raw(extractor, item))).tolist()
        more: dict[str, tuple[Value, float]] = {}
        for label, score in itertools.islice(self._composed(terms, -math.inf), _NEW_LABELS_SCORED):
            if (place := labels.find(label)) is None:
                more.setdefault(text_of(label), (label, score))
            else:
                scores[place] = max(scores[place], score)
        if not more:
            return labels, scores
        new_labels, new_scores = zip(*more.values(), strict=True)
        return Labels([*labels.values, *new_labels]), [*scores, *new_scores]

    def best(self, extractor: Extractor, item: object) -> Value:
        labels, decoder = self._trained.labels, self._trained.decoder
        scores = decoder.label_scores(terms := decoder.terms(self._raw(extractor, item)))
        best = int(scores.argmax())
        for label, _ in self._composed(terms, scores[best]) if decoder.top_k else ():
            return label
        return labels.values[best]

    def _composed(self, terms: Vector, above: float) -> Iterator[tuple[Value, float]]:
        """New labels, best first. `compose` may refuse a combination, so only so many are tried."""
        labels, decoder = self._trained.labels, self._trained.decoder
        for places, score in itertools.islice(decoder.new_combinations(terms, above), 3 * _NEW_LABELS_SCORED):
            compose = self._fit.learner.compose
            if compose is None:
                raise LbjError("This model was trained with closed=False, but the spec gives no `compose`.")
            label = as_discrete("`compose`", compose(_without_nulls(decoder.space.read(places))))
            if label is None:
                continue
            if not self._keeps_to_labels:
                self._trained.check_composed(label)
            # A label may be listed and yet unknown to training, as those of a held-out fold are.
            if (place := labels.find(label)) is not None and not decoder.is_known[place]:
                yield labels.values[place], score
            elif place is None and not self._keeps_to_labels:
                yield label, score


def restored(vocabulary: Vocabulary, arrays: Arrays) -> Trained:
    state = states.unpack(arrays)
    space, labels = Space.stored(state["values"]), Labels(vocabulary.labels)
    decoder = Decoder(
        space,
        checked(state, "tuples", np.int32, len(labels), len(space.names), least=UNSEEN),
        checked(state, "is_legal", np.bool_, len(labels)),
        checked(state, "counts", np.int64, len(labels), least=0),
        [rules.written(each, space)[0] for each in state["rules"]],
        checked(state, "aspect_weights", np.float64, len(space.names), least=0, most=LARGEST),
        bool(state["uses_logarithms"]),
        operator.index(state["top_k"]),
        *(float(checked(state, name, np.float64)) for name in ("temperature", "bonus", "null_penalty")),
    )
    is_in_range = (decoder.tuples < space.sizes).all() and decoder.temperature > 0 and decoder.top_k >= 0
    if not is_in_range or not decoder.is_candidate.any():
        raise ValueError("its aspects do not fit its labels")
    weights = weights_from(arrays, len(space.owners), vocabulary.lexicon)
    return Trained(labels, decoder, weights, int(state["own_rules"]))


def _without_nulls(values: Mapping[str, Value | None]) -> Aspects:
    return {name: value for name, value in values.items() if value is not None}
