"""A model's lexicon and weights, by readable names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from lbj._classifiers.model import Model
from lbj._errors import LbjError, MissingKey, brief
from lbj._features.examples import Task
from lbj._features.lexicon import Lexicon
from lbj._features.names import BIAS, key_of, name_of
from lbj._features.values import Value, as_discrete, as_real
from lbj._learners.linear.fit import BIAS_ID, LinearFit
from lbj._learners.linear.weights import Weights
from lbj._packages.store import Store

# A regression has no labels, so a feature alone is enough.
Cell: TypeAlias = tuple[Value | None, str] | str


class LexiconView(Mapping[str, int]):
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def __len__(self) -> int:
        return len(self._lexicon)

    def __iter__(self) -> Iterator[str]:
        self._lexicon.check_has_names()
        return (name_of(self._lexicon.key(index)) for index in range(len(self._lexicon)))

    def __getitem__(self, name: str) -> int:
        index = self._lexicon.find(key_of(name)) if isinstance(name, str) else None
        if index is None:
            raise MissingKey(f"The feature {name!r} was never met in training.")
        return index


class WeightsView:
    """`weights[label, feature]`. A feature that training never met has the weight 0."""

    def __init__(self, model: Callable[[], Model], store: Store[Model]) -> None:
        self._model, self._store = model, store

    # Python would otherwise try to iterate by index.
    __iter__ = None

    def __getitem__(self, cell: Cell) -> float:
        model = self._model()
        label, feature = _located(model, cell)
        index = BIAS_ID if feature == BIAS else model.lexicon.find(key_of(feature))
        return 0.0 if index is None else _weights_of(model).get(index, label)

    def __setitem__(self, cell: Cell, weight: float) -> None:
        with self._store.changing():
            model = self._model()
            label, feature = _located(model, cell)
            number = as_real(f"An assignment to {model.signature.name}.weights", weight) or 0.0
            index = BIAS_ID if feature == BIAS else model.lexicon.add(key_of(feature))
            _weights_of(model).set(index, label, number)
            self._store.replace(model)


def contributions(weights: WeightsView, label: Value | None, strengths: Mapping[str, float]) -> dict[str, float]:
    """Each feature's part of a score, largest in size first. The parts add up to the score."""
    parts = {name: strength * weights[label, name] for name, strength in {**strengths, BIAS: 1.0}.items()}
    return dict(sorted(parts.items(), key=lambda part: (-abs(part[1]), part[0])))


def _located(model: Model, cell: Cell) -> tuple[int, str]:
    name = model.signature.name
    _weights_of(model)
    label, feature = cell if isinstance(cell, tuple) and len(cell) == 2 else (None, cell)
    label = as_discrete(name, label)
    if not isinstance(feature, str) or (label is None) != (model.signature.task is Task.NUMBER):
        form = "feature" if model.signature.task is Task.NUMBER else "label, feature"
        raise LbjError(f"A weight of {name} is {name}.weights[{form}], not [{brief(cell)}].")
    return 0 if label is None else model.labels.index(name, label), feature


def _weights_of(model: Model) -> Weights:
    if not isinstance(model.fit, LinearFit):
        learner = model.learner.name
        raise LbjError(f"{model.signature.name} has no weights: {learner} does not keep one vector for each label.")
    return model.fit.weights
