"""Gold values that are probabilities, as a labeler's mapping or a teacher gives them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from lbj._errors import FeatureError, brief
from lbj._features.values import Value, as_discrete, sort_key

# Probabilities are often rounded, and 0.33 three times is meant as a whole.
_TOLERANCE = 0.02


class SoftLabel(dict[Value, float]):
    """Each label's probability. A total below 1 makes the example count for less."""

    @property
    def likeliest(self) -> Value:
        """The likeliest label. Ties go by the labels' sorted order, and not by the order given."""
        return min(self, key=lambda label: (-self[label], sort_key(label)))


class SoftSet(dict[Value, float]):
    """For a set of labels: the probability that each is in it."""

    @property
    def likeliest(self) -> list[Value]:
        return [label for label, probability in self.items() if probability > 0.5]


def checked_probabilities(
    owner: str, given: Mapping[Any, Any], check: Callable[[Any], Any] | None = None
) -> dict[Any, float]:
    """`check` gives the declared label for a key."""
    found: dict[Any, float] = {}
    for key, probability in given.items():
        if (label := as_discrete(owner, key) if check is None else check(key)) is None:
            raise FeatureError(f"{owner} gave a probability to None. For an unlabelled object, return None itself.")
        if (
            isinstance(probability, bool)
            or not isinstance(probability, numbers.Real)
            or not 0 <= float(probability) <= 1
        ):
            raise FeatureError(
                f"{owner} gave a mapping, which holds each label's probability, but that of {brief(label)} is "
                f"{brief(probability)}. It must be a number from 0 to 1."
            )
        found[label] = found.get(label, 0.0) + float(probability)
    return found


def soft_label(owner: str, given: Mapping[Any, Any], check: Callable[[Any], Any] | None = None) -> SoftLabel:
    found = checked_probabilities(owner, given, check)
    if abs((total := math.fsum(found.values())) - 1) > _TOLERANCE:
        raise FeatureError(
            f"{owner} gave probabilities that add up to {total:.4g}, and not to 1: {brief(found)}. "
            "Divide each by their sum. For an unlabelled object, return None."
        )
    return SoftLabel({label: probability / total for label, probability in found.items()})


def likeliest(gold: Any) -> Any:
    """A gold value as a prediction would give it, whether or not it has probabilities."""
    found = gold.likeliest if isinstance(gold, SoftLabel | SoftSet) else gold
    return frozenset(found) if isinstance(found, list) else found
