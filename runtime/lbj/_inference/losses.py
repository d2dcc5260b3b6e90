"""Losses over heads, with their gradients in the given scores. Each head is grounded with those scores at 0."""

from __future__ import annotations

import itertools
import math
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbj._blame import blame
from lbj._classifiers.scoring import Scorer
from lbj._inference.given import Given, Table, instance_of
from lbj._inference.heads import UNKNOWN, GroundHead, check_labels
from lbj._inference.inference import InferenceCore
from lbj._inference.marginals import distribution_of
from lbj._inference.variables import Variable
from lbj._locks import ForkSafeLock
from lbj._logic.factors import Factors, Potential
from lbj._logic.problem import GroundProblem, PackedProblem
from lbj._packages.ahead import refusing_reuse
from lbj._packages.calls import this_call
from lbj._packages.memo import MISSING, Memo
from lbj._solving.summing.base import Summing
from lbj._solving.summing.distribution import exactly, narrowed

_SHAPES_KEPT = 256
# Heads of one shape share what sums them.
_summing = ForkSafeLock()


class Slopes(NamedTuple):
    """Each head's loss. Then its gradient: for each number in that, its head and the place of its score."""

    losses: NDArray[np.float64]
    heads: NDArray[np.int64]
    places: NDArray[np.int64]
    gradient: NDArray[np.float64]


class _Head(NamedTuple):
    subject: object
    shape: PackedProblem
    choices: int
    potentials: list[Potential]
    variables: dict[Scorer, list[Variable]]
    # For each classifier that is given, where its variables' scores start.
    starts: dict[Scorer, NDArray[np.int64]]
    # For each factor that is given, its instances: their indexes, and their objects.
    factors: dict[Any, tuple[list[int], list[object]]]


class Loss:
    """The loss of the gold values, or if it `is_semantic`, the loss of the hard rules."""

    def __init__(self, inference: InferenceCore, tables: Mapping[Any, Table], *, is_semantic: bool) -> None:
        self._inference, self._tables, self._is_semantic = inference, tables, is_semantic
        layout = (
            (owner, each.labels.values, each.values.shape[each.rows is not None :]) for owner, each in tables.items()
        )
        # What sums a shape depends on nothing but that shape, so it cannot go stale.
        key = inference, is_semantic, frozenset(layout)
        self._shapes = inference.instance.memos().by_owner.setdefault(key, Memo(_SHAPES_KEPT))

    def slopes(self, heads: Iterable[Any], scores: Mapping[Any, NDArray[np.float64]]) -> Slopes:
        """`scores` has a matrix for each table, with a row for each object. The places count through them in turn.

        A row has one score for each label or cell, or two for each label of a set.
        """
        sizes = [each.size for each in scores.values()]
        firsts = dict(zip(scores, itertools.accumulate(sizes, initial=0), strict=False))
        losses, places, gradients = [], [np.zeros(0, np.int64)], [np.zeros(0)]
        for position, head in enumerate(self._grounded(heads)):
            try:
                loss, own, gradient = self._of_one(head, scores, firsts)
            except Exception as error:
                blame(error, self._inference.name, head.subject, position)
                raise
            losses.append(loss)
            places.append(own)
            gradients.append(gradient)
        owners = np.repeat(np.arange(len(losses)), [*map(len, places[1:])])
        return Slopes(np.array(losses, np.float64), owners, np.concatenate(places), np.concatenate(gradients))

    def _grounded(self, heads: Iterable[Any]) -> list[_Head]:
        grounding = self._inference.grounding
        grounding = replace(grounding, objective=Given(grounding.objective, self._tables, is_blank=True))
        with this_call():
            return [*map(self._from, GroundHead.each(grounding, refusing_reuse(heads, "A loss keeps its heads")))]

    def _from(self, ground: GroundHead) -> _Head:
        grounder, problem, factors = ground.grounder, ground.problem, dict[Any, tuple[list[int], list[object]]]()
        variables = {classifier: list(own.values()) for classifier, own in grounder.tables.items() if own}
        offsets = np.cumsum([0, *problem.formulas.sizes()])
        if self._is_semantic:
            problem = _only_hard_rules(
                problem, offsets, [v for v in grounder.variables if v.scorer not in self._tables]
            )
        for index, template in enumerate(() if self._is_semantic else grounder.templates):
            if template.factor in self._tables:
                indexes, objects = factors.setdefault(template.factor, ([], []))
                indexes.append(index)
                objects.append(instance_of(grounder.arguments[index]))
        if (known := self._shapes.get(shape := problem.packed())) is MISSING:
            # This refuses a head with no answer, or one that is too hard to sum, and names the statements at fault.
            ground.problem = problem
            distribution_of(ground, sharpness=1)
            known = self._planned(shape, problem.factors.potentials)
        starts = {
            each: offsets[[variable.first_choice for variable in own]]
            for each, own in variables.items()
            if each in self._tables
        }
        return _Head(ground.head, known[0], len(offsets) - 1, problem.factors.potentials, variables, starts, factors)

    def _planned(
        self, shape: PackedProblem, potentials: list[Potential]
    ) -> tuple[PackedProblem, Summing, list[Potential]]:
        problem = narrowed(shape.unpacked(list(potentials)))
        self._shapes.put(shape, found := (shape, exactly(problem), problem.factors.potentials))
        return found

    def _of_one(
        self, head: _Head, scores: Mapping[Any, NDArray[np.float64]], firsts: Mapping[Any, int]
    ) -> tuple[float, NDArray[np.int64], NDArray[np.float64]]:
        totals, potentials = np.frombuffer(head.shape.scores).copy(), list(head.potentials)
        # Where each given score is among all of them, and where its slope will be.
        places, spots = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for classifier, starts in head.starts.items():
            table, columns = self._tables[classifier], np.arange(scores[classifier].shape[1])
            rows = np.array([table.row_of(each.item) for each in head.variables[classifier]])
            spots.append(np.add.outer(starts, columns).reshape(-1))
            places.append(np.add.outer(firsts[classifier] + rows * len(columns), columns).reshape(-1))
            totals[spots[-1]] += scores[classifier][rows].reshape(-1)
        size, beliefs = len(totals), np.full(len(potentials), -1, np.int64)
        for factor, (indexes, objects) in head.factors.items():
            width, made = scores[factor].shape[1], dict[int, tuple[Potential, int]]()
            for index, row in zip(indexes, map(self._tables[factor].row_of, objects), strict=True):
                if row not in made:
                    made[row] = Potential(scores[factor][row]), size
                    spots.append(size + np.arange(width))
                    places.append(firsts[factor] + row * width + np.arange(width))
                    size += width
                potentials[index], beliefs[index] = made[row]
        gold = None if self._is_semantic else _gold(head)
        whole, part = np.zeros((2, size + 1))
        known = self._shapes.get(head.shape)
        _, summing, lent = self._planned(head.shape, potentials) if known is MISSING else known
        with _summing:
            lent[:] = potentials
            log_whole = 0 if gold is None else summing.differentiate(totals, None, whole, beliefs)
            log_part = summing.differentiate(totals, gold, part, beliefs)
        if log_part == -math.inf:
            return math.inf, places[0], np.zeros(0)
        return max(log_whole - log_part, 0), np.concatenate(places), (whole - part)[np.concatenate(spots)]


def _only_hard_rules(problem: GroundProblem, offsets: NDArray[np.int64], others: Iterable[Variable]) -> GroundProblem:
    """The other variables' scores become logarithms of probabilities, as the given ones will be."""
    scores = np.frombuffer(problem.formulas.pieces()[3]).copy()
    for choice in (choice for variable in others for choice in variable.choices):
        own = scores[offsets[choice] : offsets[choice + 1]]
        own -= np.logaddexp.reduce(own)
    # Each rule keeps its index, by which a message names it.
    rules = (rule if rule[1] == math.inf else (1, 0.0) for rule in problem.rules)
    formulas = problem.formulas.with_scores(scores) if len(scores) else problem.formulas
    return problem._replace(formulas=formulas, factors=Factors()).with_rules(rules)


def _gold(head: _Head) -> array[int]:
    """The head's gold values. They are read each time, since the caller may have relabelled the objects."""
    values = array("i", [UNKNOWN]) * head.choices
    for classifier, variables in head.variables.items():
        if classifier.labeler is None:
            continue
        golds = classifier.each(classifier.gold(), [each.item for each in variables], None)
        for variable, gold in zip(variables, golds, strict=True):
            if gold is not None and variable.is_multi:
                check_labels(variable, gold)
                given = {*map(variable.index_of, gold)}
                for place, choice in enumerate(variable.choices):
                    values[choice] = place in given
            elif gold is not None:
                if (index := variable.index_of(gold)) is None:
                    check_labels(variable, [gold])
                values[variable.first_choice] = index or 0
    return values
