"""Recognising that a compiled head, or a ground head, is a chain of one classifier's variables."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lbj._inference.compiled_rules import CompiledHead, CompiledRules
from lbj._inference.grounder import Grounder
from lbj._kernels.chains import Chain
from lbj._logic import evaluation
from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules
from lbj._plans.raw_text import Matcher
from lbj._solving.elimination.chain_tables import tables_of
from lbj._solving.elimination.graph import Graph

# A pass takes time in the square of the labels. Without factors, repairing the local answer soon costs less.
_MOST_LABELS, _MOST_LABELS_WITHOUT_FACTORS = 512, 128
# Beside larger weights, the small scores need the general solver's care.
_LARGEST_WEIGHT = 1e6
# A model that is changed after each head would waste the work of stretching a chain.
_LENGTHS_BEFORE_STRETCHING = 2
# The cells and leftover rules of all that an objective keeps. Past this, new lengths go the general way.
_SIZE_KEPT = 4_000_000


class Leftover(NamedTuple):
    """The rules that tie far tokens, or many. A chain's best answer is the best of all if it obeys them."""

    formulas: Formulas
    rules: Rules
    # Each choice's place.
    places: array[int]

    def hold(self, values: array[int]) -> bool:
        return are_met(self.formulas, self.rules, array("i", map(values.__getitem__, self.places)))


def are_met(formulas: Formulas, rules: Rules, values: array[int]) -> bool:
    """Whether each rule holds, and none would rather fail."""
    return not evaluation.cost(formulas, rules, values, False) and not evaluation.misses(formulas, rules, values)


class ChainRules(NamedTuple):
    chain: Chain
    leftover: Leftover | None
    # Whether its variables are mentioned in order, and its tables have no soft rule. A solution then needs no formula.
    is_plain: bool
    # The matchers of the `@Patterns` statements, which the chain's tables leave out.
    matchers: tuple[Matcher, ...] = ()


class Tables:
    """Makes chains that share their equal tables."""

    def __init__(self, sharpness: float) -> None:
        self._sharpness, self._known, self._derived = sharpness, dict[Any, Any](), dict[int, Any]()

    @property
    def cells(self) -> int:
        return sum(each.size for each in self._known.values())

    def chain(self, places: list[Any], repeated: int = 0) -> Chain:
        return Chain(places, self._sharpness, repeated, self._derived)

    def rules_in(self, grounder: Grounder, tokens: Sequence[Any]) -> ChainRules | None:
        """The head as a chain. None unless its variables are one classifier's, for these tokens, tied to neighbours."""
        variables, by_id = grounder.variables, {id(token): place for place, token in enumerate(tokens)}
        places = array("i", [by_id.get(id(each.item), -1) for each in variables])
        if sorted(places) != list(range(len(tokens))) or len({(e.scorer, e.label_set) for e in variables}) != 1:
            return None
        labels, rules = len(variables[0].labels), grounder.rules
        if variables[0].is_multi or labels > (_MOST_LABELS if len(grounder.factors) else _MOST_LABELS_WITHOUT_FACTORS):
            return None
        graph = Graph(grounder.formulas, rules, grounder.factors, 2)
        if len(grounder.clauses) or (found := tables_of(graph, places, labels, self._known)) is None:
            return None
        arrays = {id(each): each for pair in found[0] for each in pair}.values()
        if any(((np.abs(each) > _LARGEST_WEIGHT) & (each != -math.inf)).any() for each in arrays):
            return None
        left_out = sorted({*found[1], *graph.constant})
        leftover = Leftover(grounder.formulas, rules.only(left_out), places) if left_out else None
        is_plain = list(places) == sorted(places) and not len(rules.without(left_out).soft())
        return ChainRules(self.chain(found[0]), leftover, is_plain)


class Chains:
    """The chain for each kind and length of head, under one objective's compiled rules."""

    def __init__(self, compiled_rules: CompiledRules, reach: int | None) -> None:
        self._compiled_rules, self._reach = compiled_rules, reach
        self._tables = Tables(compiled_rules.objective.sharpness)
        self.by_length: dict[tuple[type, int], ChainRules | None] = {}
        self._stretched: dict[type, ChainRules | None] = {}
        self._leftover_size = 0

    def of_length(self, kind: type, length: int, is_one_of_many: bool) -> ChainRules | None:
        if (kind, length) in self.by_length:
            return self.by_length[kind, length]
        is_long = self._reach is not None and length >= 2 * self._reach + 3
        if (
            is_long
            and kind not in self._stretched
            and (len(self.by_length) >= _LENGTHS_BEFORE_STRETCHING or is_one_of_many or length > 64)
        ):
            self._stretched[kind] = self._stretchable(kind)
        found = self._stretched.get(kind) if is_long else None
        if found is None and self._tables.cells + self._leftover_size < _SIZE_KEPT:
            found = self._from(compiled := self._compiled_rules.of_length(kind, length))
            self._leftover_size += compiled.size if compiled and found and found.leftover else 0
        self.by_length[kind, length] = found
        return found

    def _from(self, compiled: CompiledHead | None) -> ChainRules | None:
        if compiled is None or compiled.grounder.unknown_labels:
            return None
        if any(each.shared is None for each in {*compiled.grounder.templates}):
            return None
        tokens, patterns = list(compiled.blank), compiled.grounder.patterns
        if any(own != tokens for _, _, own in patterns):
            return None
        rules = self._tables.rules_in(compiled.grounder, tokens)
        return rules and rules._replace(matchers=tuple(matcher for _, matcher, _ in patterns))

    def _stretchable(self, kind: type) -> ChainRules | None:
        """The shortest chain that has a place out of reach of both ends, if the next longer one only repeats that."""
        assert self._reach is not None
        middle = self._reach + 1
        short, longer = (self._from(self._compiled_rules.of_length(kind, 2 * middle + more)) for more in (1, 2))
        if short is None or longer is None or short.leftover or longer.leftover or short.matchers != longer.matchers:
            return None
        places = short.chain.places
        pairs = zip([*places[: middle + 1], *places[middle:]], longer.chain.places, strict=True)
        if not all(one[0] is other[0] and one[1] is other[1] for one, other in pairs):
            return None
        return ChainRules(self._tables.chain(places, middle), None, short.is_plain and longer.is_plain, short.matchers)
