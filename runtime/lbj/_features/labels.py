"""A classifier's labels, and the rules by which two values are the same label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from lbj._errors import FeatureError, brief, did_you_mean
from lbj._features.sink import limited
from lbj._features.soft_labels import SoftLabel, checked_probabilities, soft_label
from lbj._features.values import Value, as_discrete, sort_key, text_of


class Labels:
    """Labels in a fixed order. Values are looked up by their text."""

    def __init__(self, values: Iterable[Value] = (), *, declared: bool = False) -> None:
        self.values = tuple(values)
        self.declared = declared
        self.by_text = {text_of(value): index for index, value in enumerate(self.values)}

    @staticmethod
    def stored(values: Iterable[Value]) -> Labels:
        """Read labels from a model's file, which may be damaged."""
        labels = Labels(values)
        if not all(isinstance(value, str | int) for value in labels.values) or len(labels.by_text) != len(labels):
            raise ValueError("its labels are not distinct discrete values")
        return labels

    def __len__(self) -> int:
        return len(self.values)

    def find(self, value: Value) -> int | None:
        return self.by_text.get(value if type(value) is str else text_of(value))

    def index(self, owner: str, value: Value) -> int:
        """Like `find`, with an error that blames `owner`."""
        index = self.find(value)
        if index is None:
            kind = "declared values" if self.declared else "labels"
            raise FeatureError(
                f"{brief(value)} is not among the {kind} of {owner}: {brief(list(self.values))}."
                f"{did_you_mean(text_of(value), self.by_text)}"
            )
        return index

    def extended(self, values: Iterable[Value]) -> Labels:
        """These labels, and then the new ones among `values`, sorted so that data order does not matter."""
        new = [value for value in values if self.find(value) is None]
        if not new:
            return self
        return Labels([*self.values, *sorted(new, key=sort_key)])

    def joined(self, owner: str, golds: Iterable[Value]) -> Labels:
        """Like `extended`, for a labeler's values, which are checked. If either Boolean occurs, both are added."""
        by_text: dict[str, Value] = {}
        by_value: dict[Value, Value] = {}
        for label in (*self.values, *golds):
            if self.declared:
                self.index(owner, label)
            else:
                check_not_mixed(owner, label, by_text.setdefault(text_of(label), label))
                check_not_mixed(owner, label, by_value.setdefault(label, label))
        is_boolean = by_value and all(isinstance(label, bool) for label in by_value)
        return self.extended([False, True] if is_boolean else by_value)


class Values:
    """The list in `discrete{"a", "b"}`, which checks what the classifier `owner` produces."""

    def __init__(self, owner: str, *values: Value) -> None:
        self._owner = owner
        self.labels = Labels(values, declared=True)

    @staticmethod
    def listed(owner: str, *parts: object) -> Values:
        """For `discrete{*LABELS}`. Each part is a collection of labels."""
        values: list[Any] = []
        for part in parts:
            if isinstance(part, str | bytes | set | frozenset) or not isinstance(part, Iterable):
                raise FeatureError(f"{owner} declares its values by {brief(part)}, but they need an order: use a list.")
            values += [as_discrete(owner, each) for each in limited(owner, part)]
        if not values or None in values:
            raise FeatureError(f"{owner} declares the values {brief(values)}. It needs at least one, and not None.")
        if repeated := [value for value, count in Counter(values).items() if count > 1]:
            raise FeatureError(f"{owner} declares the value {repeated[0]!r} twice.")
        check_unmixed(f"The values of {owner}", values)
        return Values(owner, *values)

    def one(self, value: object) -> Value | None:
        value = as_discrete(self._owner, value)
        if value is None:
            return None
        declared = self.labels.values[self.labels.index(self._owner, value)]
        # The text "false" would be true in an `if`.
        return declared if isinstance(declared, bool) else value

    def gold(self, value: object) -> Value | SoftLabel | None:
        """Like `one`, for a labeler, which may give each label's probability."""
        if type(value) is not str and isinstance(value, Mapping):
            return soft_label(self._owner, value, self.one)
        return self.one(value)

    def golds(self, items: Iterable[object] | None) -> Iterable[object] | None:
        """Like `each`, for a labeler."""
        return checked_probabilities(self._owner, items, self.one) if isinstance(items, Mapping) else self.each(items)

    def each(self, items: Iterable[object] | None) -> Iterable[object] | None:
        """Checks the operand of `senseall`."""
        if isinstance(items, Mapping):
            return {name: self.one(value) for name, value in items.items()}
        if isinstance(items, Iterable) and not isinstance(items, str):
            return [self.one(item) for item in limited(self._owner, items)]
        return items


def check_not_mixed(owner: str, value: Value, earlier: Value) -> None:
    """Refuse two labels that are alike in text or in Python's eyes, but of different types."""
    if type(value) is not type(earlier):
        raise FeatureError(f"The labels of {owner} mix {earlier!r} with {value!r}. Have its labeler return one type.")


def check_unmixed(source: str, values: Iterable[Value]) -> None:
    """Like `check_not_mixed`, for a whole list that does not come from a labeler."""
    met: dict[Value, Value] = {}
    for value in values:
        for earlier in (met.setdefault(value, value), met.setdefault(text_of(value), value)):
            if type(earlier) is not type(value):
                raise FeatureError(f"{source} mix {earlier!r} with {value!r}. Give the labels one type.")


def in_order_of(labels: Labels, given: Any, scores: Any) -> Any:
    """`scores`, which is `given` as an array, reordered by name if `given` names exactly these labels."""
    names = getattr(given, "columns", None) if scores.ndim == 2 else getattr(given, "index", None)
    if names is None or callable(names) or type(names).__name__ == "RangeIndex":
        return scores
    places = {text_of(name): place for place, name in enumerate(names)}
    is_named = len(names) == len(labels) and places.keys() == labels.by_text.keys()
    return scores[..., [places[text_of(label)] for label in labels.values]] if is_named else scores
