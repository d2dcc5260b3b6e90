"""The aspects, the values that training met for each, and every label as a tuple of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._errors import LbjError, brief, did_you_mean
from lbj._features.labels import Labels
from lbj._features.values import Value, as_discrete, sort_key, text_of
from lbj._locks import cached_property
from lbj._parameters import Parameters, bad_parameter

# Without its null aspects.
Aspects: TypeAlias = dict[str, Value]

UNSEEN = -1


def aspects_of(split: Callable[[Any], Any], label: Value) -> Aspects:
    owner = f"`aspects`, given {label!r},"
    given = split(label)
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise LbjError(f"{owner} must return a dict of each aspect's name to its value, not {brief(given)}.")
    return {name: value for name, each in given.items() if (value := as_discrete(owner, each)) is not None}


def check_weights(owner: Parameters, weights: object) -> None:
    given = [*weights.values()] if isinstance(weights, Mapping) else []
    are_numbers = all(isinstance(each, Real) and 0 <= float(each) < 1e38 for each in given)
    if weights is not None and not (are_numbers and isinstance(weights, Mapping)):
        raise bad_parameter(owner, "weights", "a dict of aspects' names to numbers, 0 or more")


class Space:
    def __init__(self, values: Mapping[str, Sequence[Value | None]]) -> None:
        """None is the null value. All the aspects' values, end to end, are its columns."""
        self.values = {name: list(each) for name, each in values.items()}
        self.names = list(values)
        self.sizes = np.array([len(each) for each in values.values()], np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self._places = {
            name: {_text(value): place for place, value in enumerate(each)} for name, each in values.items()
        }

    @staticmethod
    def of(labels: Sequence[Aspects]) -> Space:
        found: dict[str, list[Value | None]] = {}
        for name in dict.fromkeys(name for each in labels for name in each):
            by_text = {text_of(each[name]): each[name] for each in labels if name in each}
            null: list[Value | None] = [None] if any(name not in each for each in labels) else []
            found[name] = [*null, *sorted(by_text.values(), key=sort_key)]
        return Space(found)

    @staticmethod
    def stored(values: Any) -> Space:
        """Read a space from a model's file, which may be damaged."""
        for name, own in values.items():
            known = Labels.stored(each for each in own if each is not None)
            if not isinstance(name, str) or not 0 < len(own) <= len(known) + 1:
                raise ValueError("an aspect lacks its name or its values")
        return Space(values)

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """Each column's aspect."""
        return np.repeat(np.arange(len(self.names)), self.sizes)

    @cached_property
    def is_null(self) -> NDArray[np.bool_]:
        """For each column, whether its value is None."""
        return np.array([value is None for each in self.values.values() for value in each])

    def place(self, name: str, value: Value | None) -> int:
        return self._places.get(name, {}).get(_text(value), UNSEEN)

    def tuples(self, labels: Iterable[Aspects]) -> NDArray[np.int32]:
        """For each label, the place of each aspect's value. Those of a label that it cannot express are UNSEEN."""
        unseen = [UNSEEN] * len(self.names)
        rows = [
            unseen if self.unknown_aspect(each) else [self.place(name, each.get(name)) for name in self.names]
            for each in labels
        ]
        return np.array(rows, np.int32).reshape(len(rows), len(self.names))

    def unknown_aspect(self, label: Aspects) -> str | None:
        """In words, a value of this label that training never met."""
        for name in dict.fromkeys([*label, *self.names]):
            if self.place(name, value := label.get(name)) == UNSEEN:
                if value is None:
                    return f"it has no {name}, and every label in training has one"
                known = [each for each in self._places.get(name, ()) if each is not None]
                advice = did_you_mean(text_of(value), known).strip()
                return f"its {name} is {value!r}, which no label in training has" + f" ({advice})" * bool(advice)
        return None

    def read(self, places: Iterable[int]) -> dict[str, Value | None]:
        return {name: each[place] for (name, each), place in zip(self.values.items(), places, strict=True)}


def _text(value: Value | None) -> str | None:
    return None if value is None else text_of(value)
