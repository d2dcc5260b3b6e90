"""One head, grounded: the link between its objects and statements, and the numbers that solvers work on."""

from __future__ import annotations

import itertools
import math
import warnings
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError, LbjError, SolverError, brief, did_you_mean
from lbj._features.values import text_of
from lbj._inference.grounder import Grounder
from lbj._inference.grounding import Grounding
from lbj._inference.objective import Objective
from lbj._inference.solution import Solution, SolutionCore, check_instance, parts_of
from lbj._inference.unknown_labels import unknown_labels_in
from lbj._inference.variables import Variable
from lbj._logic import evaluation
from lbj._logic.fingerprints import fingerprint
from lbj._logic.problem import GroundProblem
from lbj._packages.declaration import core_of
from lbj._packages.memo import key_for
from lbj._parameters import is_count
from lbj._solving import conflicts
from lbj._solving.answer import Answer
from lbj._solving.ranked import runners_up
from lbj._solving.solvers import BeamSearch, ILPInference, NotAChain, OnInfeasible, Solver, Viterbi, check_on_infeasible
from lbj._statements import OBJECTIVE, STRUCTURE, GroundStatement, Infeasible, Statement

Fixes: TypeAlias = Iterable[tuple[Any, Any, Any]]
Assignment: TypeAlias = Solution | Mapping[Any, Any]

UNKNOWN = -1
_FIX = Statement("fix", "", 0, "fix", ("classifier", "object", "value"))
_MOST_SHOWN = 20


class GroundHead:
    __slots__ = ("fingerprint", "fixes", "grounder", "grounding", "head", "problem")

    def __init__(self, grounding: Grounding[Any], head: object, grounder: Grounder, fixes: Fixes = ()) -> None:
        self.grounding, self.head, self.grounder, self.fixes = grounding, head, grounder, fixes
        self.problem = GroundProblem(grounder.formulas, grounder.rules, grounder.factors, grounder.clauses)
        for classifier, item, value in fixes:
            check_instance(classifier, grounding.objective.owner)
            taking = _taking(grounder, grounder.term(classifier.public, item), value)
            grounder.require(_FIX, taking, classifier.name, item, value)
        # Before any solver adds formulas of its own.
        self.fingerprint = fingerprint(*self.problem)

    @staticmethod
    def each(
        grounding: Grounding[Any], heads: Iterable[Any], positions: Iterable[int] | None = None
    ) -> Iterator[GroundHead]:
        return (GroundHead(grounding, head, grounder) for head, grounder in grounding.each(heads, positions))

    def under(self, objective: Objective) -> GroundHead:
        """Grounded again, if the weights have changed."""
        if objective is self.grounding.objective:
            return self
        grounding = replace(self.grounding, objective=objective)
        return GroundHead(grounding, self.head, grounding.one(self.head), self.fixes)

    def golds(self) -> Iterator[tuple[Scorer, list[Variable], list[Any]]]:
        """Each classifier that has a labeler, its variables, and for each a gold value or None."""
        for classifier, by_item in self.grounder.tables.items():
            if classifier.has_gold and by_item:
                variables = list(by_item.values())
                golds = classifier.each(classifier.gold(), [each.item for each in variables], None)
                if classifier.is_multi:
                    golds = [None if gold is None else frozenset(gold) for gold in golds]
                yield classifier, variables, golds

    def solve(self, solver: Solver, on_infeasible: OnInfeasible | None = None) -> Solution:
        """Without `on_infeasible`, the solver's own holds."""
        on_infeasible = solver.on_infeasible if on_infeasible is None else check_on_infeasible(on_infeasible)
        problem, deadline = self.problem, min(solver.deadline(), self.grounder.deadline)
        # Factors and conflicts need every statement, and bare clauses have lost theirs.
        is_compact = len(problem.clauses) > 0
        if not (is_compact and len(problem.factors)):
            try:
                answer = solver.solve(problem, deadline)
            except NotAChain as fault:
                raise self._not_a_chain(fault) from None
            if answer.assignment is not None or not answer.is_proved:
                return self.solution(answer, solver)
        if is_compact:
            grounding, grounder = self.grounding.again_in_full(self.head, self.grounder)
            return GroundHead(grounding, self.head, grounder).solve(solver, on_infeasible)
        if on_infeasible == "relax":
            firm = {at for at, each in enumerate(self.grounder.statements) if each is _FIX or each.kind == STRUCTURE}
            answer = conflicts.relaxed(problem, firm, deadline)
            if answer.assignment is not None or not answer.is_proved:
                return self.solution(answer, solver, may_break=True)
        raise self._infeasible(deadline)

    def without_own_rules(self, solver: Solver, answer: array[int] | None = None) -> array[int]:
        """The best values under its factors and the inferences that it invokes.

        It must have been grounded for a test.
        """
        problem, invoked = self.problem, self.grounder.invoked_rules
        if answer is not None and len(invoked) == len(problem.rules):
            return answer
        # The invoked rules may themselves clash.
        for kept in (invoked, []) if invoked or len(problem.factors) else ():
            found = solver.solve(problem.with_rules(problem.rules.only(kept)), solver.deadline()).assignment
            if found is not None:
                return found
        return problem.formulas.best_values()

    def check_shape(self, solver: Solver) -> None:
        """Refuse now what the solver would refuse in training, where statements are no longer known."""
        try:
            if isinstance(solver, Viterbi):
                solver.plan(self.problem)
        except NotAChain as fault:
            raise self._not_a_chain(fault) from None

    def _not_a_chain(self, fault: NotAChain) -> ConstraintError:
        if fault.factor is None:
            (culprit,) = self.explained([fault.rule])
        else:
            (each,) = self.grounder.templates[fault.factor].factor.own_statements
            bound = dict(zip(each.names, self.grounder.arguments[fault.factor], strict=True))
            culprit = GroundStatement(each.constraint, each.file, each.line, each.text, bound, 0)
        return ConstraintError(
            f"{self.grounding.name} is not a chain, which Viterbi() needs. Without that `with` clause it is solved "
            f"exactly, whatever its shape. This {fault.fault}:\n  {culprit}"
        )

    def best(self, solver: Solver, k: int) -> list[Solution]:
        if not is_count(k, 0):
            raise LbjError(f"best needs k to be a whole number, 0 or more, not {brief(k)}.")
        factors = self.problem.factors
        in_factors = {choice for factor in range(len(factors)) for choice in factors.scope(factor)}
        distinct = (
            v for v in self.grounder.variables if v.is_out or not v.scorer.is_free or v.first_choice in in_factors
        )
        deadline = min(solver.deadline(), self.grounder.deadline)
        found = [self.solve(ILPInference() if isinstance(solver, BeamSearch) else solver, "raise")][:k]
        choices = [choice for variable in distinct for choice in variable.choices]
        others = runners_up(self.problem, core_of(found[0]).assignment, choices, k, deadline) if k > 1 else ()
        for answer in itertools.islice(others, k - len(found)):
            if answer.assignment is None:
                message = f"{self.grounding.name} found only {len(found)} of {k} answers in its time limit."
                warnings.warn(message, stacklevel=4)
            else:
                found.append(self.solution(answer, solver))
        # Under a time limit, a later answer may be the better one.
        return found if all(each.optimal for each in found) else sorted(found, key=lambda each: -each.objective)

    def solution(self, answer: Answer, solver: object, *, may_break: bool = False) -> Solution:
        """Every solver's answer is checked against the formulas."""
        if answer.assignment is None:
            raise SolverError(
                f"{self.grounding.name} found no answer for {brief(self.head)} "
                f"in its time limit of {getattr(solver, 'time_limit', None)} s."
            )
        broken = self.problem.broken(answer.assignment)
        objective, violated = self.problem.gain(answer.assignment), []
        if broken:
            objective -= math.fsum(loss for loss in broken.values() if loss < math.inf)
            violated = list(self.explained(self.stated(broken), broken))
            if not may_break and (hard := next((each for each in violated if each.weight == math.inf), None)):
                raise SolverError(f"The solver's answer breaks {hard}. This is a fault in lbjc.")
        gap = 0.0 if answer.is_proved else min(answer.gap, self.problem.soft_cost(answer.assignment))
        return Solution(GroundSolution(self, answer.assignment), answer, objective, violated, objective + gap)

    def _infeasible(self, deadline: float) -> Infeasible:
        conflict = list(self.explained(indexes := sorted(conflicts.minimal_conflict(self.problem, deadline))))
        lines = [f"  {statement}" for statement in conflict[:_MOST_SHOWN]]
        lines += [f"  and {len(conflict) - _MOST_SHOWN:,} more"] if len(conflict) > _MOST_SHOWN else []
        lines += unknown_labels_in(self.grounder, indexes)
        clash = "These statements clash:" if len(conflict) > 1 else "This statement cannot hold:"
        return Infeasible(
            "\n".join([f"{self.grounding.name} has no answer for {brief(self.head)}. {clash}", *lines]), conflict
        )

    def stated(self, indexes: Iterable[int]) -> list[int]:
        """These indexes, without those of rules that only carry a term of the objective."""
        statements = self.grounder.statements
        return [index for index in indexes if statements[index].kind != OBJECTIVE]

    def explained(self, indexes: Sequence[int], losses: Mapping[int, float] | None = None) -> Iterator[GroundStatement]:
        statements, objects = self.grounder.statements, self.grounder.objects
        starts = array("q", itertools.accumulate([len(statement.names) for statement in statements], initial=0))
        for index in indexes:
            each = statements[index]
            bound = dict(zip(each.names, objects[starts[index] : starts[index + 1]], strict=True))
            weight = losses[index] if losses else self.problem.rules[index][1]
            yield GroundStatement(each.constraint, each.file, each.line, each.text, bound, weight)

    def encoded(self, assignment: Assignment, *, strict: bool = False) -> array[int]:
        """The values as the solver numbers them. Those that are missing, or unless `strict` not labels, are unknown."""
        values = array("i", [UNKNOWN]) * len(self.problem.formulas.best_values())
        if not isinstance(assignment, Solution | Mapping):
            raise ConstraintError(
                f"An assignment is a solution, or a mapping of variables to values, not {brief(assignment)}."
            )
        is_foreign = len(assignment) > 0 < len(values)
        for key, value in assignment.items():
            classifier, item = parts_of(key)
            variable = self.grounder.tables.get(classifier, {}).get(key_for(item))
            if variable is None:
                continue
            is_foreign = False
            if strict:
                check_labels(variable, value if variable.is_multi else [value])
            if variable.is_multi:
                given = {variable.index_of(label) for label in value}
                for index in range(len(variable.labels)):
                    values[variable.first_choice + index] = index in given
            elif (found := variable.index_of(value)) is not None:
                values[variable.first_choice] = found
        if strict and is_foreign:
            raise ConstraintError(f"This assignment has none of the variables of {brief(self.head)}.")
        return values

    def verdicts(self, values: array[int]) -> bytearray:
        """A value that is impossible for its object counts as unknown."""
        possible = [
            value if self.problem.formulas.is_possible(choice, value) else UNKNOWN
            for choice, value in enumerate(values)
        ]
        return evaluation.verdicts(self.problem.formulas, self.problem.rules, array("i", possible))


class GroundSolution(SolutionCore):
    def __init__(self, ground: GroundHead, assignment: array[int]) -> None:
        grounder = ground.grounder
        self.variables, self.tables, self._fingerprint = grounder.variables, grounder.tables, ground.fingerprint
        self.assignment, self.local = assignment, grounder.formulas.best_values()
        self.grounding, self.head, self.fixes = ground.grounding, ground.head, ground.fixes

    def is_for(self, grounder: Grounder, fingerprint: int) -> bool:
        return fingerprint == self._fingerprint and grounder.variables == self.variables


def check_labels(variable: Variable, labels: Iterable[object]) -> None:
    for label in labels:
        if variable.index_of(label) is None:
            known = [text_of(each) for each in variable.labels]
            advice = did_you_mean(str(label), known)
            raise ConstraintError(f"{variable!r} cannot be {brief(label)}: its labels are {brief(known)}.{advice}")


def _taking(grounder: Grounder, variable: Variable, value: Any) -> int:
    """The formula that the variable has this value."""
    is_set = variable.is_multi and isinstance(value, Iterable) and not isinstance(value, str)
    labels = list(value) if is_set else [value]
    check_labels(variable, labels)
    if not variable.is_multi:
        return grounder.equal(variable, value)
    given = {variable.index_of(label) for label in labels}
    parts = [grounder.has(variable, label) for label in variable.labels]
    return grounder.forall([part if index in given else grounder.not_(part) for index, part in enumerate(parts)])


def checked_fix(fix: object) -> tuple[Scorer, Any, Any]:
    if not isinstance(fix, tuple | list) or len(fix) != 3:
        raise ConstraintError(f"Each fix is (classifier, object, value), not {brief(fix)}.")
    return (*parts_of((fix[0], fix[1])), fix[2])
