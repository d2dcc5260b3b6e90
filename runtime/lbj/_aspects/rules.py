"""Association rules between aspects: mining them from the labels, and weighing them by the examples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._aspects.space import UNSEEN, Space
from lbj._errors import TrainingError, brief, did_you_mean
from lbj._features.values import Value, text_of
from lbj._metrics.report import printable

LONGEST_PREMISE = 3
# A rule is kept only if a shorter one would expect this many more labels to break it than do.
_SURPRISE = 3
_MOST_PREMISES = 20_000


@dataclass(frozen=True)
class Rule:
    """If all of the premise holds, so does the conclusion. Its `weight` is infinite if it is hard."""

    premise: Mapping[str, Value | None]
    conclusion: Mapping[str, Value | None]
    weight: float

    def __str__(self) -> str:
        def side(values: Mapping[str, Value | None]) -> str:
            return " /\\ ".join(f"{name}({'null' if each is None else text_of(each)})" for name, each in values.items())

        return printable(f"{side(self.premise) or 'true'} => {side(self.conclusion)}")

    def is_broken(self, space: Space, tuples: NDArray[np.int32]) -> NDArray[np.bool_]:
        def holds(values: Mapping[str, Value | None]) -> NDArray[np.bool_]:
            places = [space.place(name, value) for name, value in values.items()]
            return np.asarray((tuples[:, [space.names.index(name) for name in values]] == places).all(axis=1))

        return holds(self.premise) & ~holds(self.conclusion)


class RuleTable(list[Rule]):
    """A list that prints as a table."""

    def __repr__(self) -> str:
        width = max(len(str(each)) for each in ("Constraints", *self))
        rows = [
            (str(each), *(("hard", "inf") if each.weight == math.inf else ("soft", f"{each.weight:.3f}")))
            for each in self
        ]
        return "\n".join(
            f"{text:<{width}}  {kind}  {cost}" for text, kind, cost in [("Constraints", "Type", "Penalty"), *rows]
        )


def weighed(rule: Rule, space: Space, tuples: NDArray[np.int32], counts: NDArray[np.int64]) -> Rule:
    """With the weight `-log P(a training example breaks it)`."""
    broken = int(counts[rule.is_broken(space, tuples)].sum())
    return Rule(rule.premise, rule.conclusion, math.log(counts.sum() / broken) if broken else math.inf)


def kept_by(mined: Iterable[Rule], space: Space, tuples: NDArray[np.int32]) -> list[Rule]:
    """A legal label is a fact, so a mined rule may not forbid it merely because training lacks it."""
    return [each for each in mined if each.weight < math.inf or not each.is_broken(space, tuples).any()]


def written(given: Any, space: Space) -> tuple[Rule, bool]:
    """One of the user's rules, and whether it came with a weight."""
    parts = (given.premise, given.conclusion, given.weight) if isinstance(given, Rule) else given
    is_whole = (
        isinstance(parts, tuple | list)
        and len(parts) in (2, 3)
        and all(isinstance(each, Mapping) for each in parts[:2])
    )
    if not is_whole or not parts[1] or not all(isinstance(each, int | float) and each >= 0 for each in parts[2:]):
        raise TrainingError(
            "A rule is (premise, conclusion) or (premise, conclusion, penalty), such as "
            f'({{"topic": "radio"}}, {{"action": "play"}}), not {brief(given)}.'
        )
    for name, value in (*parts[0].items(), *parts[1].items()):
        if name not in space.names:
            raise TrainingError(
                f"A rule names the aspect {name!r}, which no label has.{did_you_mean(str(name), space.names)}"
            )
        if space.place(name, value) == UNSEEN:
            advice = did_you_mean(str(value), map(str, space.values[name]))
            raise TrainingError(f"A rule gives {name} the value {value!r}, which no label in training has.{advice}")
    return Rule(dict(parts[0]), dict(parts[1]), float(parts[2]) if parts[2:] else math.inf), len(parts) == 3


def mined(space: Space, tuples: NDArray[np.int32], min_support: float, min_confidence: float) -> Iterator[Rule]:
    """Support is the share of the tuples that have both sides; confidence, their share of those with the premise."""
    has = np.zeros((len(tuples), len(space.owners)), np.float32)
    has[np.arange(len(tuples))[:, None], tuples + space.starts] = 1
    least = max(min_support * len(tuples), 1)
    values = [(name, value) for name, each in space.values.items() for value in each]
    # For each premise, its confidence in each conclusion, or that of a part of it where that is higher.
    level: dict[tuple[int, ...], NDArray[Any]] = {(): has.mean(axis=0)}
    for _ in range(LONGEST_PREMISE):
        longer = {}
        for premise, counts in _extensions(space, has, level, least):
            total = counts[premise[-1]]
            before = np.max([level[premise[:at] + premise[at + 1 :]] for at in range(len(premise))], axis=0)
            longer[premise] = np.maximum(before, counts / total)
            is_news = total * (1 - before) >= _SURPRISE + 2 * (total - counts) - 1e-3
            for column in np.flatnonzero(
                is_news & (counts >= least) & (counts >= min_confidence * total - 1e-6)
            ).tolist():
                if column not in premise:
                    yield Rule(dict(values[each] for each in premise), dict([values[column]]), math.inf)
        level = longer


def _extensions(
    space: Space, has: NDArray[np.float32], level: Mapping[tuple[int, ...], object], least: float
) -> Sequence[tuple[tuple[int, ...], NDArray[np.float32]]]:
    """Each premise that is one longer and has support, with how many of its tuples have each value."""
    found = []
    for premise in level:
        own = has[has[:, premise].all(axis=1)]
        together = own.T @ own
        counts = together.diagonal()
        # A value that nearly always comes with the premise would tell little more.
        is_useful = (counts >= max(least, _SURPRISE)) & (counts <= (0.9 * len(own) if premise else len(own) - 1))
        for column in np.flatnonzero(is_useful).tolist():
            longer = (*premise, column)
            if column > max(premise, default=-1) and all(
                longer[:at] + longer[at + 1 :] in level for at in range(len(longer))
            ):
                found.append((longer, together[column].copy()))
    return sorted(found, key=lambda each: -each[1][each[0][-1]])[:_MOST_PREMISES]
