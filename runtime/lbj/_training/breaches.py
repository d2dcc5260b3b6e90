"""Where gold values break hard statements, in words that let a user find the record."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbj._errors import brief
from lbj._global_constraints.base import Violation
from lbj._global_constraints.matching import Matching
from lbj._inference.heads import GroundHead
from lbj._inference.variables import Variable
from lbj._joint.corpus import LATENT
from lbj._logic import evaluation
from lbj._logic.evaluation import Verdict
from lbj._logic.global_nodes import constraint_at, global_rules
from lbj._logic.rules import Rules
from lbj._metrics.chosen import NOT_CHOSEN
from lbj._statements import STRUCTURE, Statement

_MOST_VALUES = 6


@dataclass
class Breach:
    """What gold values do to one hard statement."""

    # The first broken instance, in lines; and the names of the classifiers whose values those show.
    example: list[str]
    classifiers: list[str]
    # How often the example's head breaks the statement.
    places: int
    heads: int = 0


class Breaches:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self.by_statement: dict[Statement, Breach] = {}
        self._matchings = matchings_among(statements)

    def add(
        self, ground: GroundHead, gold: array[int], verdicts: bytearray, position: int, own: Callable[[], GroundHead]
    ) -> None:
        """Record the hard statements that one head's gold values break.

        `ground` may belong to another head with the same structure. `own` then grounds this head, for the message.
        """
        grounder, by_statement = ground.grounder, dict[Statement, list[int]]()
        gold, failing = broken_rules(ground, gold, verdicts, self._matchings)
        for index in failing:
            by_statement.setdefault(grounder.statements[index], []).append(index)
        for statement, indexes in by_statement.items():
            if statement not in self.by_statement:
                self.by_statement[statement] = _described(own(), gold, indexes, position)
            self.by_statement[statement].heads += 1


def matchings_among(statements: Iterable[Statement]) -> set[Statement]:
    return {each for each in statements if each.kind == STRUCTURE and each.text == Matching.text}


def broken_rules(
    ground: GroundHead, gold: array[int], verdicts: bytearray, matchings: set[Statement]
) -> tuple[array[int], list[int]]:
    """The gold values as they were judged, and the indexes of the hard rules that they break."""
    grounder, failing = ground.grounder, _with_verdict(verdicts, Verdict.FAILS)
    if matchings and Verdict.UNKNOWN in verdicts:
        # A record with two partners breaks a matching, whatever its unlabelled pairs turn out to be.
        surely = _with_verdict(ground.verdicts(gold := _with_unknown_unchosen(ground, gold)), Verdict.FAILS)
        failing = sorted({*failing, *(each for each in surely if grounder.statements[each] in matchings)})
    return gold, [index for index in failing if grounder.rules[index][1] == math.inf]


def variables_at_fault(ground: GroundHead, gold: array[int], indexes: Iterable[int]) -> Iterator[list[Variable]]:
    """The variables to blame for each of these broken rules."""
    formulas, rules, _, _ = ground.problem
    by_choice = {choice: variable for variable in ground.grounder.variables for choice in variable.choices}
    structures = set(global_rules(formulas, rules))
    for index in indexes:
        literals = _violated(ground, gold, index).literals if index in structures else [rules[index][0]]
        choices = (choice for each in literals for choice in sorted(evaluation.choices_in(formulas, each)))
        variables = list(dict.fromkeys(map(by_choice.__getitem__, choices)))
        is_wide = ground.grounder.statements[index].kind == STRUCTURE or len(variables) > _MOST_VALUES
        if is_wide and index not in structures:
            variables = [each for each in variables if _is_chosen(each, gold)] or variables
        yield variables


def _with_verdict(verdicts: bytearray, verdict: Verdict) -> list[int]:
    found: list[int] = np.flatnonzero(np.frombuffer(verdicts, np.uint8) == verdict).tolist()
    return found


def _with_unknown_unchosen(ground: GroundHead, gold: array[int]) -> array[int]:
    completed = array("i", gold)
    for variable in ground.grounder.variables:
        if not variable.is_multi and gold[variable.first_choice] == LATENT:
            completed[variable.first_choice] = min(_unchosen(variable), default=LATENT)
    return completed


def _unchosen(variable: Variable) -> list[int]:
    return [index for label in NOT_CHOSEN if (index := variable.index_of(label)) is not None]


class _Violated(NamedTuple):
    violation: Violation
    # The literals of the candidates that the violation names.
    literals: list[int]


def _violated(ground: GroundHead, gold: array[int], index: int) -> _Violated:
    formulas = ground.problem.formulas
    constraint, literals = constraint_at(formulas, ground.problem.rules[index][0])
    verdicts = evaluation.verdicts(formulas, Rules([(each, math.inf) for each in literals.tolist()]), gold)
    violation = constraint.violation(np.frombuffer(verdicts, np.uint8) == Verdict.HOLDS)
    return _Violated(violation, literals[violation.candidates].tolist())


def _described(ground: GroundHead, gold: array[int], indexes: Sequence[int], position: int) -> Breach:
    """`indexes` are those of one statement's broken rules."""
    (formulas, rules, _, _), index, places = ground.problem, indexes[0], len(indexes)
    (variables,) = variables_at_fault(ground, gold, [index])
    # A list of candidates would bury the few that are at fault.
    is_list = isinstance(ground.head, list)
    lines = [f"the first is in head {position + 1:,}" + ("" if is_list else f", {brief(ground.head)}")]
    if index in global_rules(formulas, rules):
        lines.append(_violated(ground, gold, index).violation.text)
        places = sum(_violated(ground, gold, each).violation.places for each in indexes)
    else:
        (instance,) = ground.explained([index])
        lines += [f"{name} = {brief(item)}" for name, item in instance.objects.items() if item is not ground.head]
    lines += [f"the gold value of {each!r} is {brief(each.value_in(gold))}" for each in variables[:_MOST_VALUES]]
    lines += [f"and so on for {len(variables) - _MOST_VALUES:,} more"] * (len(variables) > _MOST_VALUES)
    return Breach(lines, sorted({each.scorer.name for each in variables}), places)


def _is_chosen(variable: Variable, gold: array[int]) -> bool:
    return variable.is_multi or gold[variable.first_choice] not in _unchosen(variable)
