"""Shaped rules, grounded once for each length of head. A compiled head has no scores, and never changes."""

from __future__ import annotations

import builtins
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from lbj._classifiers.scoring import Scorer
from lbj._inference.blanks import Filling, NotShaped, blank_head, steady_among, tokens_of
from lbj._inference.grounder import Grounder
from lbj._inference.grounding import Grounding
from lbj._inference.invocables import RuleSet
from lbj._inference.lookups import PLACEHOLDER
from lbj._inference.objective import Objective
from lbj._inference.pure_functions import PURE_BUILTINS, PURE_ITERTOOLS
from lbj._packages.contents import Contents
from lbj._packages.declaration import Declared, core_of
from lbj._packages.memo import MISSING, Memo

# Longer heads are rare, and seldom alike in length.
LONGEST = 256
MOST_RULES = 50_000
# The rules, factors and scores of all that an objective keeps.
_SIZE_KEPT = 2_000_000
_PURE = [itertools, math, *(getattr(builtins, name) for name in PURE_BUILTINS)]
_PURE += [getattr(itertools, name) for name in PURE_ITERTOOLS]


class CompiledHead(NamedTuple):
    # Its variables are of the blank head's tokens.
    grounder: Grounder
    blank: Any
    steady: dict[int, Any]
    size: int


class CompiledRules:
    """One objective's compiled heads, valid while the module-level values that the rules read are unchanged."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self._kept = objective, Memo(_SIZE_KEPT)
        self._readers, self._values, self._contents = list[Callable[[], list[Any]]](), list[Any](), Contents()
        self.is_usable = self._note_reads(objective.owner)
        # Its Tagger, or False if it can have none, once that has been asked for.
        self.tagger: Any = None

    def _note_reads(self, owner: RuleSet) -> bool:
        reached = [owner]
        for each in reached:
            if each.shaped is None or (each is not owner and each.shaped.rest is not None):
                return False
            try:
                values = each.shaped.reads()
            except (NameError, AttributeError):
                return False
            self._readers += [each.shaped.reads] if values else []
            self._values += values
            for value in values:
                if isinstance(value, Declared) and isinstance(core := core_of(value), RuleSet):
                    reached += [core] * (core not in reached)
                elif not (_is_fixed(value) or self._contents.add(value)):
                    return False
        return True

    def is_current(self) -> bool:
        values: list[Any] = []
        try:
            for read in self._readers:
                values += read()
        except (NameError, AttributeError):
            return False
        return all(map(operator.is_, values, self._values)) and self._contents.is_unchanged()

    def of_length(self, kind: type, length: int, *, is_test: bool = False) -> CompiledHead | None:
        """The compiled head, or None if the rules fail on a blank one. Grounding a real head then reports the error."""
        if length > LONGEST:
            return None
        key = kind, length, is_test
        found: CompiledHead | None = self._kept.younger.get(key, MISSING)
        if found is MISSING:
            found = self._grounded(kind, length, is_test) if (found := self._kept.peek(key)) is MISSING else found
            self._kept.put(key, found, 1 if found is None else found.size)
        return found

    def _grounded(self, kind: type, length: int, is_test: bool) -> CompiledHead | None:
        owner, blank = self.objective.owner, blank_head(kind, length)
        assert owner.shaped is not None
        grounding = Grounding(owner.shaped.ground or owner.body, self.objective, is_test, MOST_RULES, is_blank=True)
        try:
            grounder = grounding.one(blank)
            if any(each.label_set is PLACEHOLDER[0] for each in grounder.variables):
                raise NotShaped
            # The other statements could not tell which inferences have been invoked.
            if grounder.entered and owner.shaped.rest is not None:
                raise NotShaped
            held = [*grounder.objects, *grounder.arguments, *(each.item for each in grounder.variables)]
            size = 1 + len(held) + len(grounder.rules) + sum(grounder.formulas.sizes())
            return CompiledHead(grounder, blank, steady_among(held, blank), size)
        except Exception:
            return None

    def ground(self, grounder: Grounder, head: object) -> bool:
        """Give a new grounder the head's shaped statements, if a compiled head fits it.

        It may be left with variables alone.
        """
        if (tokens := tokens_of(head)) is None:
            return False
        found = self.of_length(type(head), len(tokens), is_test=grounder.premises is not None)
        return found is not None and grounder.adopt(found.grounder, Filling(head, tokens, found.steady, found.blank))


def _is_fixed(value: object) -> bool:
    """Whether a value that the rules read behaves the same for as long as no model changes."""
    if isinstance(value, Declared):
        return isinstance(core := core_of(value), Scorer) and core.has_variables
    return any(value is each for each in _PURE)


def compiled_rules_of(objective: Objective) -> CompiledRules | None:
    if objective.owner.shaped is None or (holder := objective.holder_of_compiled_rules) is None:
        return None
    found: CompiledRules | None = holder.compiled_rules
    if found is None or not found.is_current():
        found = holder.compiled_rules = CompiledRules(holder)
    return found if found.is_usable else None
