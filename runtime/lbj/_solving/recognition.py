"""A problem, seen as one global constraint, the scores of its candidates, and whatever is left over."""

from __future__ import annotations

import math
from array import array

import numpy as np

from lbj._global_constraints.base import Budget, GlobalConstraint, Indexes, Numbers
from lbj._global_constraints.matching import Matching
from lbj._locks import cached_property
from lbj._logic import evaluation
from lbj._logic.formulas import Formulas
from lbj._logic.global_nodes import constraint_at, global_rules, literals_of_rows
from lbj._logic.problem import GroundProblem
from lbj._logic.rules import Rules
from lbj._solving import groups, rewriting
from lbj._solving.candidates import Candidates, Pooled, subtract_losses


class Recognised:
    """Rules and factors over one choice become part of the scores. It reads scores and weights anew at each use."""

    def __init__(
        self, problem: GroundProblem, constraint: GlobalConstraint, candidates: Candidates, barring: Rules, rest: Rules
    ) -> None:
        """`barring` has the hard rules over one choice, and `rest` the other hard rules that the constraint leaves."""
        self.problem, self.constraint, self.candidates, self._barring = problem, constraint, candidates, barring
        formulas, rules, factors, clauses = problem
        self._hard_rest = rest
        self.narrow_rules, self._wide_rules = groups.by_width(formulas, rules, False)
        self.narrow_factors = [each for each in range(len(factors)) if len(factors.scope(each)) == 1]
        self._has_wide_factors = len(self.narrow_factors) < len(factors)
        self.is_alone = not (len(rest) or self._wide_rules or self._has_wide_factors or len(clauses))

    @cached_property
    def offsets(self) -> Indexes:
        """Where each choice's scores start, and where the last one's end."""
        return np.cumsum([0, *self.problem.formulas.sizes()], dtype=np.int32)

    def scores(self, *, scored: bool = True, fixed: Indexes | None = None) -> Numbers:
        """Each less its choice's best. `fixed` has a value or -1 for each choice."""
        formulas, rules, factors, _ = self.problem
        scores = -rewriting.score_gaps(formulas)
        if not scored:
            scores[scores > -math.inf] = 0
        subtract_losses(formulas, self._barring, scores)
        if self.narrow_rules:
            subtract_losses(formulas, rules.only(self.narrow_rules), scores)
        for factor in self.narrow_factors:
            scores[self.slots_of(factor)] += factors.potentials[factor].array
        if fixed is not None:
            wanted = np.repeat(np.where(fixed < 0, -1, fixed + self.offsets[:-1]), np.diff(self.offsets))
            scores[(wanted >= 0) & (wanted != np.arange(len(scores)))] = -math.inf
        return scores

    def slots_of(self, factor: int) -> slice:
        (choice,) = self.problem.factors.scope(factor)
        return slice(self.offsets[choice], self.offsets[choice + 1])

    def pooled(self, *, scored: bool = True, is_sum: bool = False) -> Pooled:
        return Pooled(self.candidates, self.scores(scored=scored), is_sum)

    def suits_rest(self, assignment: array[int]) -> bool:
        """Whether all that is left over has its best outcome."""
        if self.is_alone:
            return True
        formulas, _, _, clauses = self.problem
        if self._has_wide_factors or not clauses.hold(formulas, assignment):
            return False
        return not evaluation.cost(formulas, self._rest(), assignment, False)

    def gain_of_rest(self, assignment: array[int]) -> float:
        """What all that is left over adds to the objective."""
        formulas, _, factors, _ = self.problem
        gain = -math.fsum(self.problem.with_rules(self._rest()).broken(assignment).values())
        if self._has_wide_factors:
            narrow = (
                factors.potentials[each].array[assignment[factors.scope(each)[0]]] for each in self.narrow_factors
            )
            gain += factors.score(formulas, assignment) - math.fsum(narrow)
        return gain

    def _rest(self) -> Rules:
        soft = self.problem.rules.only(self._wide_rules)
        return Rules.from_pieces(*map(b"".join, zip(self._hard_rest.pieces(), soft.pieces(), strict=True)))


def recognised(problem: GroundProblem, literal: int | None = None) -> Recognised | None:
    """By the global constraint with this literal; or else by its largest; or else by the matching in its rules."""
    formulas, rules, _, _ = problem
    hard = rewriting.conjuncts(formulas, rules)
    barring, wide = map(hard.only, groups.by_width(formulas, hard, True))
    nodes = {wide[index][0]: index for index in global_rules(formulas, wide)}
    if not nodes:
        if (found := groups.matching_in(formulas, wide)) is None:
            return None
        owners, count, firsts, seconds, required, is_taken = found
        matching = Matching(count, firsts, seconds)
        matching.required = required
        rest = wide.only(np.flatnonzero(~is_taken).tolist())
        return Recognised(problem, matching, Candidates(formulas, owners, len(firsts)), barring, rest)
    read = {each: constraint_at(formulas, each) for each in ([literal] if literal else nodes)}
    literal = max(read, key=lambda each: len(read[each][1]))
    constraint, literals = read[literal]
    if (candidates := Candidates.of(formulas, literals)) is None:
        return None
    rest = wide.without([nodes[literal]])
    if len(rest):
        constraint, rest = _absorbing(formulas, constraint, literals, rest)
    return Recognised(problem, constraint, candidates, barring, rest)


def _absorbing(
    formulas: Formulas, constraint: GlobalConstraint, literals: Indexes, rules: Rules
) -> tuple[GlobalConstraint, Rules]:
    """The constraint takes over those counts of its candidates that it can."""
    numbers = {literal: number for number, literal in enumerate(literals.tolist())}
    at_most, absorbed = dict[int, Indexes](), []
    is_possible = literals != -1
    for index, (literal, _) in enumerate(rules):
        found = groups.members_of(formulas, literal)
        if found is not None and all(each in numbers for each in found[1]):
            members = np.array(sorted(map(numbers.__getitem__, found[1])), np.int32)
            if found[0] and np.diff(members).all():
                at_most[index] = members
            elif not found[0] and constraint.needs_one_of(members, is_possible):
                absorbed.append(index)
    constraint, is_taken = constraint.with_at_most_one(list(at_most.values()), is_possible)
    absorbed += [index for index, taken in zip(at_most, is_taken, strict=True) if taken]
    return constraint, rules.without(absorbed)


def spelled_out(problem: GroundProblem, budget: Budget) -> GroundProblem:
    """With plain rules for its global constraints. Each rule keeps its index, and the new ones come last."""
    formulas, rules, _, _ = problem
    if not (indexes := {*global_rules(formulas, rules)}):
        return problem
    rows = []
    for index in sorted(indexes):
        constraint, literals = constraint_at(formulas, rules[index][0])
        # A candidate that can never be chosen would still tie its variable to the others, and make their sums dear.
        if (found := recognised(problem, rules[index][0])) is not None:
            is_possible = found.pooled(scored=False).gains > -math.inf
            literals = np.where(is_possible, literals, -1).astype(np.int32)
            if constraint.takes_spans:
                constraint, literals = constraint.among(np.flatnonzero(is_possible)), literals[is_possible]
        rows.append((list(constraint.all_rows(budget)), literals))
    plain = problem.with_rules((1, 0.0) if index in indexes else rule for index, rule in enumerate(rules))
    return plain.requiring(literal for each in rows for literal in literals_of_rows(formulas, *each))
