"""From the aspects' scores to labels: the sum of the aspects' weighted scores, less the penalties of broken rules."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._aspects.rules import Rule
from lbj._aspects.space import UNSEEN, Aspects, Space
from lbj._errors import LbjError
from lbj._features import matrices
from lbj._features.examples import Rows
from lbj._features.values import Value
from lbj._locks import cached_property
from lbj._logic import evaluation
from lbj._logic.formulas import Formulas
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import exact
from lbj._solving.ranked import runners_up

Vector: TypeAlias = "NDArray[np.float64]"


@dataclass(frozen=True)
class Decoder:
    space: Space
    # For each label: its aspects' values, whether it may be predicted, and how many examples had it.
    tuples: NDArray[np.int32]
    is_legal: NDArray[np.bool_]
    counts: NDArray[np.int64]
    rules: Sequence[Rule]
    aspect_weights: Vector
    uses_logarithms: bool
    # How many of each aspect's values a new combination may use; 0 if there may be none.
    top_k: int
    temperature: float
    # Added to the score of whatever training never met.
    bonus: float = 0.0
    # Taken from the score of each null value, before its aspect's weight.
    null_penalty: float = 0.0

    def logarithms(self, raw: NDArray[Any]) -> Vector:
        """Of each value's probability within its aspect, for one row or several."""
        starts, sizes = self.space.starts, self.space.sizes
        scaled = np.asarray(raw, np.float64) / self.temperature
        scaled -= np.maximum.reduceat(scaled, starts, axis=-1).repeat(sizes, axis=-1)
        scaled -= np.log(np.add.reduceat(np.exp(scaled), starts, axis=-1)).repeat(sizes, axis=-1)
        return scaled

    def terms(self, raw: NDArray[Any]) -> Vector:
        """What each value adds to the objective."""
        logarithms = self.logarithms(raw)
        weights, penalties = self._by_column
        return ((logarithms if self.uses_logarithms else np.exp(logarithms)) - penalties) * weights

    @cached_property
    def _by_column(self) -> tuple[Vector, Vector]:
        return self.aspect_weights[self.space.owners], np.where(self.space.is_null, float(self.null_penalty), 0.0)

    def label_scores(self, terms: Vector) -> Vector:
        usual, differences = self._sparse_tuples
        scores = np.empty(len(self.tuples))
        matrices.multiply(differences, terms, scores)
        scores += self._constants
        scores += terms @ usual
        return scores

    @cached_property
    def _sparse_tuples(self) -> tuple[Vector, Rows]:
        """The commonest value of each aspect, and how each label differs from those. Most differ in few."""
        columns = np.maximum(self.tuples, 0) + self.space.starts
        commonest = np.array([np.bincount(each).argmax() for each in columns.T])
        labels, aspects = np.nonzero(columns != commonest)
        ids = np.column_stack([columns[labels, aspects], commonest[aspects]]).reshape(-1).astype(np.int32)
        bounds = np.concatenate([[0], 2 * np.cumsum(np.bincount(labels, minlength=len(columns)))]).astype(np.int64)
        usual = np.bincount(commonest, minlength=len(self.space.owners)).astype(np.float64)
        return usual, Rows(bounds, ids, np.tile(np.array([1, -1], np.float32), len(labels)))

    @cached_property
    def penalties(self) -> Vector:
        """Each label's. Changing one aspect mends a rule, so its distance is one part in the number of aspects."""
        penalties = np.zeros(len(self.tuples))
        for rule in self.rules:
            penalties[rule.is_broken(self.space, self.tuples)] += self._cost(rule)
        return penalties

    def _cost(self, rule: Rule) -> float:
        return rule.weight / len(self.space.names)

    @cached_property
    def is_known(self) -> NDArray[np.bool_]:
        return self.is_legal | (self.counts > 0)

    @cached_property
    def is_candidate(self) -> NDArray[np.bool_]:
        return np.asarray(self.is_legal & (self.tuples[:, 0] != UNSEEN) & (self.penalties < math.inf))

    @cached_property
    def _constants(self) -> Vector:
        return np.asarray(np.where(self.is_candidate, self.bonus * (self.counts == 0) - self.penalties, -math.inf))

    def unreachable_labels(self, labels: Sequence[Value], split: Callable[[Value], Aspects]) -> dict[int, str]:
        """Why each label that can never be predicted cannot."""
        reasons, firsts = {}, dict[bytes, int]()
        for place in np.flatnonzero(self.is_known).tolist():
            own = self.tuples[place : place + 1]
            if not self.is_legal[place]:
                reasons[place] = "it is not among `labels`"
            elif own[0, 0] == UNSEEN:
                reasons[place] = self.space.unknown_aspect(split(labels[place])) or ""
            elif not self.is_candidate[place]:
                broken = [each for each in self.rules if each.is_broken(self.space, own)[0]]
                reasons[place] = f"it breaks the rule {max(broken, key=lambda each: each.weight)}"
            elif firsts.setdefault(own.tobytes(), place) != place:
                reasons[place] = f"it has the same aspects as {labels[firsts[own.tobytes()]]!r}"
        return reasons

    def new_combinations(self, terms: Vector, above: float = -math.inf) -> Iterator[tuple[list[int], float]]:
        """Those that no label has, that the rules allow and that score more than `above`, best first."""
        starts = self.space.starts
        if not self.top_k or np.maximum.reduceat(terms, starts).sum() + self.bonus <= above:
            return
        if not np.isfinite(terms).all():
            raise LbjError("The aspects' scores are not finite.")
        template, shared = self._problem
        formulas, rules = template.with_scores(terms), shared.copy() if self._wide_aspects else shared
        for aspect, start, end in self._wide_aspects:
            best = np.argsort(-terms[start:end], kind="stable")[: self.top_k].tolist()
            rules.add(formulas.enough(1, [formulas.atom(aspect, value) for value in best]), math.inf)
        if (found := exact.solve(problem := GroundProblem(formulas, rules)).assignment) is None:
            return
        others = runners_up(problem, found, range(len(starts)))
        while found is not None:
            score = (
                formulas.score(found)
                - sum(rules[index][1] for index in evaluation.misses(formulas, rules, found))
                + self.bonus
            )
            if score <= above:
                return
            if found.tobytes() not in self._known:
                yield found.tolist(), score
            found = next((answer.assignment for answer in others), None)

    @cached_property
    def _known(self) -> set[bytes]:
        return {each.tobytes() for each in self.tuples[self.is_known]}

    @cached_property
    def _wide_aspects(self) -> list[tuple[int, int, int]]:
        spans = zip(self.space.starts.tolist(), self.space.sizes.tolist(), strict=True)
        return [(aspect, start, start + size) for aspect, (start, size) in enumerate(spans) if size > self.top_k]

    @cached_property
    def _problem(self) -> tuple[Formulas, Rules]:
        space, formulas, rules = self.space, Formulas.of_sizes(self.space.sizes.tolist()), Rules()
        for rule in self.rules:
            premise, conclusion = (
                [formulas.atom(space.names.index(name), space.place(name, value)) for name, value in side.items()]
                for side in (rule.premise, rule.conclusion)
            )
            holds = [*(-each for each in premise), formulas.enough(len(conclusion), conclusion)]
            rules.add(formulas.enough(1, holds), self._cost(rule))
        return formulas, rules
