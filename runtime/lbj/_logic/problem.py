"""A ground problem: all that a solver is given. It knows nothing of objects, classifiers or inferences."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from lbj._logic import evaluation
from lbj._logic.clauses import Clauses
from lbj._logic.components import Components
from lbj._logic.factors import Factors, Potential, check_consistent
from lbj._logic.formulas import Formulas
from lbj._logic.rules import Rules


class GroundProblem(NamedTuple):
    """Maximise the scores of the choices and of the factors, less the weights of the rules that are broken."""

    formulas: Formulas
    rules: Rules
    factors: Factors = Factors()
    # More hard rules, of a very large problem.
    clauses: Clauses = Clauses()

    def with_rules(self, rules: Iterable[tuple[int, float]]) -> GroundProblem:
        """The same problem, with these rules in place of its own."""
        return self._replace(rules=rules if isinstance(rules, Rules) else Rules(rules))

    def requiring(self, literals: Iterable[int]) -> GroundProblem:
        rules = self.rules.copy()
        for literal in literals:
            rules.add(literal, math.inf)
        return self._replace(rules=rules)

    def gain(self, assignment: array[int]) -> float:
        """The objective, before any penalties."""
        return self.formulas.score(assignment) + self.factors.score(self.formulas, assignment)

    def cost(self, assignment: array[int], *, scored: bool = True) -> float:
        """What it gives up against the best of each rule and factor, and if `scored`, of each choice."""
        formulas, rules, factors, clauses = self
        if len(clauses) and not clauses.hold(formulas, assignment):
            return math.inf
        return evaluation.cost(formulas, rules, assignment, scored) + factors.shortfall(formulas, assignment)

    def soft_cost(self, assignment: array[int]) -> float:
        """Its cost apart from the hard rules: no assignment's objective is higher by more than this."""
        formulas, rules, factors, _ = self
        return evaluation.cost(formulas, rules.soft(), assignment, True) + factors.shortfall(formulas, assignment)

    def broken(self, assignment: array[int]) -> dict[int, float]:
        """For the index of each rule that it breaks, what the objective loses."""
        misses = evaluation.misses(self.formulas, self.rules, assignment) if len(self.rules) else {}
        return {index: miss * self.rules[index][1] for index, miss in misses.items()}

    def packed(self) -> PackedProblem:
        return PackedProblem(*self.formulas.pieces(), *self.rules.pieces(), *self.factors.pieces())


class Part(NamedTuple):
    """Some components of a problem, and the indexes that their choices, rules and factors have in the whole."""

    problem: GroundProblem
    choices: array[int]
    rules: array[int]
    factors: array[int]

    @staticmethod
    def of(components: Components, numbers: list[int]) -> Part:
        found = components.part(numbers)
        return Part(GroundProblem(*found[:4]), *found[4:])

    def put(self, values: array[int], assignment: array[int]) -> None:
        """Write values for its own choices into an assignment of the whole."""
        for choice, value in zip(self.choices, values, strict=True):
            assignment[choice] = value


class PackedProblem(NamedTuple):
    """All but its factors' scores, as bytes that can be compared and stored, in the layout `formulas.LAYOUT`."""

    nodes: bytes
    parts: bytes
    choices: bytes
    scores: bytes
    literals: bytes
    weights: bytes
    scopes: bytes
    starts: bytes

    def unpacked(self, potentials: list[Potential]) -> GroundProblem:
        formulas = Formulas.from_pieces(self.nodes, self.parts, self.choices, self.scores)
        if len(self.weights) != 2 * len(self.literals) or len(self.starts) != 4 * (len(potentials) + 1):
            raise ValueError("the parts of a stored problem differ in length")
        rules, factors = (
            Rules.from_pieces(self.literals, self.weights),
            Factors.from_pieces(self.scopes, self.starts, potentials),
        )
        # The kernels check no bounds.
        check_consistent(formulas, rules, factors, len(self.scopes) // 4)
        return GroundProblem(formulas, rules, factors)
