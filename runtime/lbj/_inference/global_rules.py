"""From `@Tree(Arc, pairs)` and its like to a head's formulas."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from lbj._errors import ConstraintError, brief
from lbj._global_constraints.base import Budget, Fault, GlobalConstraint, Indexes, OverBudget, grouped
from lbj._global_constraints.matching import Matching
from lbj._inference.builtin_rules import Builtin, check_classifier
from lbj._inference.extents import numbered_boundaries
from lbj._inference.grounder import Grounder
from lbj._inference.invocables import RuleSet
from lbj._inference.pairs import numbered
from lbj._logic.global_nodes import literals_of_rows, node_for
from lbj._metrics.chosen import NOT_CHOSEN
from lbj._statements import STRUCTURE, Statement

_MODULE = "lbj.rules"
# Inside a larger formula, a constraint is spelled out as plain rules, for as many steps as this.
_STEPS_TO_SPELL = 200_000


def rule_for(kind: type[GlobalConstraint]) -> Builtin:
    name, is_matching, noun = kind.__name__, kind is Matching, kind.parameters[1]
    statement = Statement(name, _MODULE, 0, kind.text, ("end" if is_matching else noun,), kind=STRUCTURE)
    usage = f"@{name}({', '.join(kind.parameters)})"

    def ground(grounder: Grounder, *arguments: Any) -> None:
        if len(arguments) != len(kind.parameters):
            raise ConstraintError(f"{name} is written {usage}, but was given {len(arguments)} arguments.")
        lists = [_listed(name, noun, *arguments[at : at + 2]) for at in range(0, len(arguments), 2)]
        pairs = [*itertools.chain(*lists)]
        if kind.takes_spans:
            ends, constraint = list[Any](), kind(*numbered_boundaries(pairs))
        else:
            ends, firsts, seconds = numbered(pairs, is_matching)
            constraint = kind(len(ends), firsts, seconds, len(lists[0]) if len(lists) > 1 else 0)
            _check_distinct(name, constraint, pairs)
        try:
            parts = [] if is_matching else list(constraint.parts())
        except Fault as fault:
            culprit = ends[fault.end or 0] if fault.pair is None else pairs[fault.pair]
            raise ConstraintError(f"In {name}, {fault.text.format(brief(culprit))}.") from None
        literals = np.concatenate(
            [_literals(grounder, name, *each) for each in zip(arguments[::2], lists, strict=True)]
        )
        if kind.takes_spans:
            _check_distinct_spans(name, literals, pairs)
        for side in (constraint.firsts, constraint.seconds) if is_matching else ():
            for own in grouped(side):
                grounder.require(statement, grounder.atmost(1, literals[own].tolist()), ends[side[own[0]]])
        for own, part in parts:
            objects = pairs if len(parts) == 1 else [pairs[each] for each in own.tolist()]
            grounder.require(statement, _formula(grounder, part, literals[own]), objects)

    return Builtin(_MODULE, RuleSet, name, ground, f"`{usage}`: {kind.text}.", statements=[statement])


def _listed(name: str, noun: str, classifier: Any, pairs: Any) -> list[Any]:
    check_classifier(name, classifier)
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise ConstraintError(f"{name} takes a list of {noun} after {classifier.name}, not {brief(pairs)}.")
    return list(pairs)


def _check_distinct(name: str, constraint: GlobalConstraint, pairs: list[Any]) -> None:
    keys = 2 * (constraint.firsts.astype(np.int64) * constraint.count + constraint.seconds)
    keys[: constraint.split] += 1
    if (at := _repeat_in(keys)) is not None:
        raise ConstraintError(f"{name} was given the pair {brief(pairs[at])} twice. List each pair of ends once.")


def _check_distinct_spans(name: str, literals: Indexes, spans: list[Any]) -> None:
    """Two spans may have the same tokens, but they must be two variables."""
    places = np.flatnonzero(np.abs(literals) != 1)
    if (at := _repeat_in(literals[places])) is not None:
        raise ConstraintError(f"{name} was given the span {brief(spans[places[at]])} twice. List each span once.")


def _repeat_in(keys: np.ndarray) -> int | None:
    """Where the least of the repeated keys comes for the second time."""
    steps = np.diff(ordered := np.sort(keys))
    return None if steps.all() else int(np.flatnonzero(keys == ordered[np.argmin(steps)])[1])


def _literals(grounder: Grounder, name: str, classifier: Any, pairs: list[Any]) -> Indexes:
    """For each candidate, the literal that says that it is chosen."""
    literals = np.array(grounder.each_other_than(classifier, pairs, tuple(sorted(NOT_CHOSEN))), np.int32)
    if pairs and (literals == 1).all():
        variables = [grounder.term(classifier, each) for each in pairs]
        texts = {text for each in variables for text in each.label_set.by_text}
        if len(texts) > 1 and texts.isdisjoint(NOT_CHOSEN):
            raise ConstraintError(
                f'{name} takes a candidate as chosen unless its label is false, "O" or "none", but {classifier.name} '
                f"has only {brief(sorted(texts))}."
            )
    return literals


def _formula(grounder: Grounder, constraint: GlobalConstraint, literals: Indexes) -> int:
    if not grounder.is_nested:
        return node_for(grounder.formulas, constraint, literals)
    try:
        rows = list(constraint.all_rows(Budget(_STEPS_TO_SPELL)))
    except OverBudget:
        raise ConstraintError(
            f"{type(constraint).__name__} over {constraint.count:,} ends is too large to be part of another formula, "
            "or to have a penalty. Make it a hard statement of its own."
        ) from None
    return grounder.forall(list(literals_of_rows(grounder.formulas, rows, literals)))
