"""Mappings and sequences that a rule indexes by a variable, as in `PARENT[Fine(x)]`.

Such an operand has one value for each of the variable's labels. It needs no variable of its own: each formula over it
says which labels the variable may take. Generated packages call the methods of `Lookups` by name.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from lbj._errors import ConstraintError, FeatureError, brief, did_you_mean
from lbj._features.labels import Labels
from lbj._features.values import text_of
from lbj._inference.atoms import Atoms
from lbj._inference.variables import Variable
from lbj._learners.base import Row
from lbj._logic import operands

# The scores of an object that is waiting for its batch. Its head will be grounded again.
PLACEHOLDER: Row = (Labels([False]), [0.0, 0.0])

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_TRUE = 1
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class Lookup:
    variable: Variable
    # By the index of each label that the variable can take.
    values: dict[int, Any]
    # The place and the text of the operand, for messages.
    source: str

    def converted(self, convert: Callable[[Any], _Result]) -> dict[int, _Result]:
        found = {}
        for index, value in self.values.items():
            try:
                found[index] = convert(value)
            except (ConstraintError, FeatureError, AttributeError) as error:
                raise ConstraintError(f"{self.where(index)}. {error}") from None
        return found

    def where(self, index: int) -> str:
        return f"{self.source}, where {self.variable!r} is {brief(self.variable.labels[index])}"

    def groups(self) -> list[tuple[Any, list[int]]]:
        """Each value, with the labels that give it. Values that are no labels are not compared, and stand alone."""
        found: dict[Hashable, tuple[Any, list[int]]] = {}
        for index, value in self.values.items():
            found.setdefault(_text(value) or index, (value, []))[1].append(index)
        return list(found.values())


class Lookups:
    """Any operand may turn out to be a constant, since only running tells whether a local name is a classifier."""

    def __init__(self, grounder: Atoms) -> None:
        self._grounder = grounder

    def item(self, source: str, container: Any, /, *keys: Any) -> Any:
        """`container[keys]`. The container, or one of the keys, may depend on a variable."""
        if isinstance(container, Lookup):
            key = keys[0] if len(keys) == 1 else keys
            return self._each(source, container, lambda value: _read(value, key))
        places = [place for place, key in enumerate(keys) if isinstance(key, Variable | Lookup)]
        if not places:
            return container[keys[0] if len(keys) == 1 else keys]
        before, key, after = keys[: places[0]], keys[places[0]], keys[places[0] + 1 :]
        lookup = self._labels(source, key) if isinstance(key, Variable) else key
        return self._each(source, lookup, lambda value: _read_label(container, before, value, after))

    def attribute(self, owner: Any, name: str, /) -> Any:
        if not isinstance(owner, Lookup):
            return getattr(owner, name)
        return Lookup(owner.variable, owner.converted(lambda value: getattr(value, name)), owner.source)

    def _labels(self, source: str, variable: Variable) -> Lookup:
        if variable.is_multi:
            raise ConstraintError(f"{source}: {variable!r} is a set of labels, and only one label can be an index.")
        labels = () if variable.label_set is PLACEHOLDER[0] else variable.labels
        formulas, choice = self._grounder.formulas, variable.first_choice
        return Lookup(variable, {i: label for i, label in enumerate(labels) if formulas.is_possible(choice, i)}, source)

    def _each(self, source: str, lookup: Lookup, read: Callable[[Any], Any]) -> Lookup:
        values = {}
        for index, value in lookup.values.items():
            try:
                values[index] = read(value)
            except _NoEntry as fault:
                label = brief(lookup.variable.labels[index])
                raise ConstraintError(
                    f"{source} has no entry for {brief(fault.key)}, which it needs since {lookup.variable!r} may be "
                    f"{label}. {fault.advice()}"
                ) from None
        return Lookup(lookup.variable, values, source)

    def _among(self, lookup: Lookup, indexes: Iterable[int]) -> int:
        return self._grounder.equal(lookup.variable, [lookup.variable.labels[index] for index in indexes])

    def _where(self, lookup: Lookup, test: Callable[[Any], bool]) -> int:
        return self._among(lookup, (index for index, holds in lookup.converted(test).items() if holds))

    def _for_each_value(self, lookup: Lookup, formula_for: Callable[[Any], int]) -> int:
        """A formula saying that each of the lookup's values implies its own formula.

        As a linear program, this is tighter than "some value has its formula".
        """
        grounder, groups = self._grounder, lookup.groups()
        firsts = Lookup(lookup.variable, {indexes[0]: value for value, indexes in groups}, lookup.source)
        pairs = zip(groups, firsts.converted(formula_for).values(), strict=True)
        return grounder.forall([_TRUE, *(grounder.implies(self._among(lookup, own), then) for (_, own), then in pairs)])

    def truth(self, operand: Any, /) -> int:
        return self._where(operand, operands.truth) if isinstance(operand, Lookup) else self._grounder.truth(operand)

    def number(self, operand: Any, /) -> Any:
        if not isinstance(operand, Lookup):
            return operand
        formulas, choice = self._grounder.formulas, operand.variable.first_choice
        numbers = operand.converted(operands.number)
        return self._grounder.total([(number, formulas.atom(choice, index)) for index, number in numbers.items()])

    def equal(self, left: Any, right: Any, /) -> int:
        return self._compared(left, right, 1)

    def unequal(self, left: Any, right: Any, /) -> int:
        return self._compared(left, right, -1)

    def _compared(self, left: Any, right: Any, sign: int) -> int:
        grounder = self._grounder
        if not isinstance(left, Lookup) and not isinstance(right, Lookup):
            return grounder.equal(left, right) if sign > 0 else grounder.not_(grounder.equal(left, right))
        if isinstance(left, Variable) or isinstance(right, Variable):
            variable, lookup = (left, right) if isinstance(left, Variable) else (right, left)
            return self._for_each_value(lookup, lambda value: sign * grounder.equal(variable, value))
        if not isinstance(right, Lookup):
            return sign * self._where(left, lambda value: _matches(value, right))
        if not isinstance(left, Lookup):
            return sign * self._where(right, lambda value: _matches(left, value))
        if _by_text(left) is None and _by_text(right) is not None:
            left, right = right, left
        matching = _matcher(left)
        return self._for_each_value(right, lambda value: sign * self._among(left, matching(value)))

    def has(self, labels: Any, label: Any, /) -> int:
        if isinstance(labels, Lookup):
            labels.converted(lambda value: operands.constant_has(value, None))
        elif not isinstance(label, Lookup):
            return self._grounder.has(labels, label)
        elif isinstance(labels, Variable):
            return self._for_each_value(label, lambda value: self._grounder.has(labels, value))
        else:
            operands.constant_has(labels, None)
        return self.equal(label, labels)

    def distinct(self, given: list[Any], /) -> int:
        """A formula saying that no two of these have the same value."""
        return self._grounder.forall([_TRUE, *(self._grounder.atmost(1, each) for each in self._sharing(given))])

    def repeats(self, given: list[Any], /) -> list[int]:
        """Like `distinct`, for `per unit`: formulas that count the repeats."""
        return [miss for each in self._sharing(given) for miss in self._grounder.count_misses(each, "<=", 1)]

    def _sharing(self, given: list[Any]) -> list[list[int]]:
        """For each value that several might have, the formula that each has it."""
        by_text: defaultdict[str | None, list[int]] = defaultdict(list)
        for operand in given:
            if not isinstance(operand, Lookup):
                by_text[operands.label_text(operand)].append(True)
                continue
            texts = operand.converted(operands.label_text)
            for _, indexes in operand.groups():
                by_text[texts[indexes[0]]].append(self._among(operand, indexes))
        return [each for text, each in by_text.items() if len(each) > 1 and text is not None]


def _text(value: object) -> str | None:
    """The value's text as a label, or None if it cannot be a label."""
    try:
        return operands.label_text(value)
    except (ConstraintError, FeatureError):
        return None


def _matches(left: Any, right: Any) -> bool:
    """As beside a variable, a collection on either side means "is one of"."""
    is_reversed = operands.is_listing(left) and not operands.is_listing(right)
    if operands.is_listing(left) and operands.is_listing(right) and left == right:
        return True
    return operands.constants_equal(right, left) if is_reversed else operands.constants_equal(left, right)


def _by_text(lookup: Lookup) -> dict[str | None, list[int]] | None:
    """The labels that give each value, if all the values are labels or None."""
    found: dict[str | None, list[int]] = {}
    for index, value in lookup.values.items():
        if (text := _text(value)) is None and value is not None:
            return None
        found.setdefault(text, []).append(index)
    return found


def _matcher(lookup: Lookup) -> Callable[[Any], list[int]]:
    """A function that gives the labels whose values match another value. For labels it need not try them all."""
    by_text = _by_text(lookup)

    def matching(other: Any) -> list[int]:
        members = list(other) if operands.is_listing(other) else [other]
        if by_text is None or any(each is not None and _text(each) is None for each in members):
            return [index for index, value in lookup.values.items() if _matches(value, other)]
        return [index for text in dict.fromkeys(map(_text, members)) for index in by_text.get(text, ())]

    return matching


class _NoEntry(Exception):
    def __init__(self, container: object, key: object) -> None:
        self.container, self.key = container, key

    def advice(self) -> str:
        if isinstance(self.container, Sequence | np.ndarray):
            return "A sequence is indexed by whole numbers from 0. For other labels, use a dict."
        keys = self.container if isinstance(self.container, dict) else ()
        similar = did_you_mean(str(self.key), [key for key in keys if isinstance(key, str)])
        return f"Add one, or use a defaultdict.{similar}"


def _read(container: Any, key: Any) -> Any:
    # Reading a defaultdict would add the key to it, which changes what the user's other code sees.
    is_default = isinstance(container, defaultdict) and type(container).__missing__ is defaultdict.__missing__
    if is_default and container.default_factory is not None and key not in container:
        return container.default_factory()
    try:
        return container[key]
    except LookupError:
        raise _NoEntry(container, key) from None


def _read_label(container: Any, before: tuple[Any, ...], label: Any, after: tuple[Any, ...]) -> Any:
    """Labels with one text are one label, so 1 finds the key "1", and "1" the second item of a list."""
    spellings = [label]
    if isinstance(label, str | int):
        text = text_of(label)
        spellings += [text, *([int(text)] if _INTEGER.fullmatch(text) else [])]
        spellings += [text == "true"] if text in ("true", "false") else []
    is_sequence = isinstance(container, Sequence | np.ndarray)
    if is_sequence:
        # Python would count a negative label from the end, and NumPy would take a Boolean for a mask.
        spellings = [int(each) for each in spellings if isinstance(each, int | np.integer) and each >= 0]
        if not spellings:
            raise _NoEntry(container, label)
    keys = [(*before, each, *after) if before or after else each for each in spellings]
    known = (key for key in keys if key in container) if isinstance(container, Mapping) else ()
    return _read(container, next(iter(known), keys[0]))
