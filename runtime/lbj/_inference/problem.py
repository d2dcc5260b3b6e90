"""The ground problem of one head."""

from __future__ import annotations

import itertools
import math
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from lbj._errors import ConstraintError, LbjError, SolverError, brief, did_you_mean
from lbj._features.values import text_of
from lbj._files import write_atomically
from lbj._inference.features import features_of
from lbj._inference.grounder import Grounder
from lbj._inference.grounding import Grounding
from lbj._inference.objective import Scorer
from lbj._inference.solution import Solution, parts_of
from lbj._inference.variables import Variable
from lbj._joint.vectors import Vector
from lbj._logic import evaluation
from lbj._packages.memo import key_for
from lbj._parameters import is_count
from lbj._solving import conflicts, exact
from lbj._solving.answer import Answer
from lbj._solving.ilp import factors as factored
from lbj._solving.ilp.lp_format import lp_text
from lbj._solving.ilp.program import LinearProgram
from lbj._solving.ranked import runners_up
from lbj._solving.solvers import BeamSearch, ILPInference, NotAChain, Solver, Viterbi
from lbj._statements import GroundStatement, Infeasible, Statement

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lbj._inference.inference import Inference

OnInfeasible: TypeAlias = Literal["raise", "relax"]
Fixes: TypeAlias = Iterable[tuple[Any, Any, Any]]
Assignment: TypeAlias = Solution | Mapping[Any, Any]

UNKNOWN = -1
_FIX = Statement("fix", "", 0, "fix", ("classifier", "object", "value"))
_MOST_SHOWN = 20


@dataclass(frozen=True)
class GroundFactor:
    """A factor, for particular variables. `scores` has an axis for each, in the order of its labels."""

    name: str
    variables: tuple[Variable, ...]
    scores: NDArray[np.float64]


class Problem:
    def __init__(self, inference: Inference[Any], grounding: Grounding[Any], head: object, grounder: Grounder) -> None:
        self._inference, self._head = inference, head
        self._fixes: Fixes = ()
        self._adopt(grounding, grounder)

    def _adopt(self, grounding: Grounding[Any], grounder: Grounder) -> None:
        self._grounding, self._grounder = grounding, grounder
        self._formulas, self._rules, self._factors = grounder.formulas, grounder.rules, grounder.factors

    def _refresh(self) -> None:
        """A problem that is kept while the weights change must not go on using the old ones."""
        if (objective := self._inference._objective) is not self._grounding.objective:
            grounding = replace(self._grounding, objective=objective)
            self._adopt(grounding, grounding.one(self._head))
            self._fix(self._fixes)

    @property
    def variables(self) -> list[Variable]:
        """In order of first mention. Each has its `classifier`, its `item` and its `labels`."""
        self._refresh()
        return list(self._grounder.variables)

    @property
    def factors(self) -> Iterator[GroundFactor]:
        by_choice = {variable._choice: variable for variable in self.variables}
        for index, (layout, potential) in enumerate(zip(self._grounder.layouts, self._factors.potentials, strict=True)):
            scores = potential.array.reshape([*map(len, layout.labels)])
            scores.flags.writeable = False
            yield GroundFactor(layout.name, tuple(by_choice[choice] for choice in self._factors.scope(index)), scores)

    @property
    def constraints(self) -> Iterator[GroundStatement]:
        """Each ground statement, except those that always hold."""
        self._refresh()
        return self._explained(range(len(self._rules)))

    @property
    def gold(self) -> dict[Variable, Any]:
        """The gold value of each variable that has one."""
        self._refresh()
        golds = {
            variable: gold for _, variables, own in self._golds() for variable, gold in zip(variables, own, strict=True)
        }
        return {variable: golds[variable] for variable in self._grounder.variables if golds.get(variable) is not None}

    def _golds(self) -> Iterator[tuple[Scorer, list[Variable], list[Any]]]:
        """Each classifier that has a labeler, its variables, and for each a gold value or None."""
        for classifier, by_item in self._grounder.tables.items():
            if classifier._labeler is not None and by_item:
                variables = list(by_item.values())
                golds = classifier._each(classifier._gold(), [each.item for each in variables], None)
                if classifier._is_multi:
                    golds = [None if gold is None else frozenset(gold) for gold in golds]
                yield classifier, variables, golds

    def solve(self, on_infeasible: OnInfeasible = "raise") -> Solution:
        """By the inference's solver, or exactly if that is your own."""
        self._refresh()
        return self._solved(self._inference._training_solver, on_infeasible)

    def _answer(self, on_infeasible: OnInfeasible = "raise") -> Solution:
        solver = self._inference._solver
        if isinstance(solver, Solver):
            return self._solved(solver, on_infeasible)
        try:
            given = solver(self)
        except Infeasible:
            return self._solved(ILPInference(), on_infeasible)
        return (
            given
            if isinstance(given, Solution) and given._tables is self._grounder.tables
            else self._checked(given, on_infeasible)
        )

    def _checked(self, given: object, on_infeasible: OnInfeasible) -> Solution:
        """What a user's solver returned."""
        owner = f"The solver of {self._grounding.name}"
        if not isinstance(given, Solution | Mapping):
            raise SolverError(f"{owner} must return a mapping of each variable to its value, not {brief(given)}.")
        values = self._encoded(given, strict=True)
        for variable in self._grounder.variables:
            if not all(self._formulas.is_possible(choice, values[choice]) for choice in choices_of(variable)):
                raise SolverError(f"{owner} gave {variable!r} no value, or one that is not allowed.")
        solution = self._solution(Answer(values, False, "your solver"), may_break=True)
        if (broken := next((each for each in solution.violated if each.weight == math.inf), None)) is None:
            return solution
        if on_infeasible == "relax":
            return self._solved(ILPInference(), on_infeasible)
        raise SolverError(f"{owner} gave an answer that breaks {broken}")

    def _solved(self, solver: Solver, on_infeasible: OnInfeasible) -> Solution:
        check_on_infeasible(on_infeasible)
        deadline = solver.deadline()
        if len(clauses := self._grounder.clauses):
            if not len(self._factors):
                answer = exact.solve_with_clauses(self._formulas, self._rules, clauses, deadline)
                if answer.assignment is not None or not answer.is_proved:
                    return self._solution(answer)
            # Factors and conflicts need every statement.
            self._adopt(*self._grounding.again_in_full(self._head, self._grounder))
            deadline = solver.deadline()
        try:
            answer = solver.solve(self._formulas, self._rules, self._factors, deadline)
        except NotAChain as fault:
            raise self._not_a_chain(fault) from None
        if answer.assignment is not None or not answer.is_proved:
            return self._solution(answer)
        if on_infeasible == "relax":
            fixes = {index for index, statement in enumerate(self._grounder.statements) if statement is _FIX}
            answer = conflicts.relaxed(self._formulas, self._rules, self._factors, fixes, deadline)
            if answer.assignment is not None or not answer.is_proved:
                return self._solution(answer, may_break=True)
        raise self._infeasible(deadline)

    def _check_shape(self) -> None:
        """Refuse now what the solver would refuse in training, where statements are no longer known."""
        try:
            if isinstance(solver := self._inference._solver, Viterbi):
                solver.plan(self._formulas, self._rules, self._factors)
        except NotAChain as fault:
            raise self._not_a_chain(fault) from None

    def _not_a_chain(self, fault: NotAChain) -> ConstraintError:
        if fault.factor is None:
            (culprit,) = self._explained([fault.rule])
        else:
            (each,) = self._grounder.layouts[fault.factor].factor._own_statements
            bound = dict(zip(each.names, self._grounder.arguments[fault.factor], strict=True))
            culprit = GroundStatement(each.constraint, each.file, each.line, each.text, bound, 0)
        return ConstraintError(
            f"{self._grounding.name} is not a chain, which Viterbi() needs. Without that `with` clause it is solved "
            f"exactly, whatever its shape. This {fault.fault}:\n  {culprit}"
        )

    def best(self, k: int) -> list[Solution]:
        """The `k` best solutions that differ in a scored or `out` variable, best first. There may be fewer."""
        if not is_count(k, 0):
            raise LbjError(f"best needs k to be a whole number, 0 or more, not {brief(k)}.")
        in_factors = {variable for factor in self.factors for variable in factor.variables}
        distinct = [v for v in self._grounder.variables if v._is_out or not v.classifier._is_free or v in in_factors]
        solver = self._inference._training_solver
        first = self._solved(ILPInference() if isinstance(solver, BeamSearch) else solver, "raise")
        choices = [choice for variable in distinct for choice in choices_of(variable)]
        others = runners_up(self._formulas, self._rules, self._factors, first._assignment, choices, solver.deadline)
        found = [first, *map(self._solution, itertools.islice(others, max(k - 1, 0)))][:k]
        # Under a time limit, a later answer may be the better one.
        return found if all(each.optimal for each in found) else sorted(found, key=lambda each: -each.objective)

    def score(self, assignment: Assignment) -> float:
        """The objective, over what the assignment covers. It is -inf if a hard statement fails."""
        self._refresh()
        values = self._encoded(assignment, strict=True)
        return self._gain(values) - sum(
            self._rules[i][1] for i in evaluation.broken(self._formulas, self._rules, values)
        )

    def features(self, assignment: Assignment) -> Vector:
        """The vector whose product with the inference's weights is the assignment's score."""
        self._refresh()
        return features_of(self._grounder, self._encoded(assignment, strict=True))

    def _gain(self, values: array[int]) -> float:
        return self._formulas.score(values) + self._factors.score(self._formulas, values)

    def write_lp(self, path: str | os.PathLike[str]) -> None:
        """Write the whole integer program in LP format. Its optimum is the solution's objective."""
        self._refresh()
        best = self._formulas.best_values()
        program = factored.program_of(self._formulas, self._rules, self._factors, range(len(best)))
        rewards = sum(-weight for _, weight in self._rules if weight < 0)
        best_total = self._formulas.score(best) + factored.best_total(self._factors) + rewards
        write_atomically(Path(path), lp_text(program, best_total, list(self._column_names(program))))

    def _column_names(self, program: LinearProgram) -> Iterator[str]:
        owners = {choice: (n, v) for n, v in enumerate(self._grounder.variables) for choice in choices_of(v)}
        for column, (choice, value) in enumerate(zip(program.choices.tolist(), program.values.tolist(), strict=True)):
            if choice < 0:
                yield f"q{column}"
            else:
                number, variable = owners[choice]
                label = variable.labels[choice - variable._choice if variable._is_multi else value]
                yield re.sub(r"[^A-Za-z0-9]", "_", f"x{column}_{variable.classifier.name}_{number}_{text_of(label)}")[
                    :200
                ]

    def _fix(self, fixes: Fixes) -> None:
        grounder, self._fixes = self._grounder, fixes
        for classifier, item, value in fixes:
            grounder.require(
                _FIX, _taking(grounder, grounder.term(classifier, item), value), classifier.name, item, value
            )

    def _solution(self, answer: Answer, *, may_break: bool = False) -> Solution:
        if answer.assignment is None:
            raise SolverError(
                f"{self._grounding.name} found no answer for {brief(self._head)} "
                f"in its time limit of {getattr(self._inference._solver, 'time_limit', None)} s."
            )
        broken = evaluation.broken(self._formulas, self._rules, answer.assignment) if len(self._rules) else ()
        violated = list(self._explained(broken)) if broken else []
        objective = self._gain(answer.assignment)
        for statement in violated:
            if statement.weight < math.inf:
                objective -= statement.weight
            elif not may_break:
                raise SolverError(f"The solver's answer breaks {statement}. This is a fault in lbjc.")
        return Solution(self._grounder, answer, objective, violated)

    def _infeasible(self, deadline: float) -> Infeasible:
        conflict = list(self._explained(sorted(conflicts.minimal_conflict(self._formulas, self._rules, deadline))))
        lines = [f"  {statement}" for statement in conflict[:_MOST_SHOWN]]
        lines += [f"  and {len(conflict) - _MOST_SHOWN:,} more"] if len(conflict) > _MOST_SHOWN else []
        clash = "These statements clash:" if len(conflict) > 1 else "This statement cannot hold:"
        return Infeasible(
            "\n".join([f"{self._grounding.name} has no answer for {brief(self._head)}. {clash}", *lines]), conflict
        )

    def _explained(self, indexes: Sequence[int]) -> Iterator[GroundStatement]:
        statements, objects = self._grounder.statements, self._grounder.objects
        starts = array("q", itertools.accumulate([len(statement.names) for statement in statements], initial=0))
        for index in indexes:
            each = statements[index]
            bound = dict(zip(each.names, objects[starts[index] : starts[index + 1]], strict=True))
            yield GroundStatement(each.constraint, each.file, each.line, each.text, bound, self._rules[index][1])

    def _encoded(self, assignment: Assignment, *, strict: bool = False) -> array[int]:
        """The values as the solver numbers them. Those that are missing, or unless `strict` not labels, are unknown."""
        values = array("i", [UNKNOWN]) * len(self._formulas.best_values())
        if not isinstance(assignment, Solution | Mapping):
            raise ConstraintError(
                f"An assignment is a solution, or a mapping of variables to values, not {brief(assignment)}."
            )
        is_foreign = len(assignment) > 0 < len(values)
        for key, value in assignment.items():
            classifier, item = parts_of(key)
            variable = self._grounder.tables.get(classifier, {}).get(key_for(item))
            if variable is None:
                continue
            is_foreign = False
            if strict:
                _check_labels(variable, value if variable._is_multi else [value])
            if variable._is_multi:
                given = {variable._find(label) for label in value}
                for index in range(len(variable.labels)):
                    values[variable._choice + index] = index in given
            elif (found := variable._find(value)) is not None:
                values[variable._choice] = found
        if strict and is_foreign:
            raise ConstraintError(f"This assignment has none of the variables of {brief(self._head)}.")
        return values

    def _verdicts(self, values: array[int]) -> bytearray:
        """A value that is impossible for its object counts as unknown."""
        possible = [
            value if self._formulas.is_possible(choice, value) else UNKNOWN for choice, value in enumerate(values)
        ]
        return evaluation.verdicts(self._formulas, self._rules, array("i", possible))


def choices_of(variable: Variable) -> range:
    return range(variable._choice, variable._choice + (len(variable.labels) if variable._is_multi else 1))


def _check_labels(variable: Variable, labels: Iterable[object]) -> None:
    for label in labels:
        if variable._find(label) is None:
            known = [text_of(each) for each in variable.labels]
            advice = did_you_mean(str(label), known)
            raise ConstraintError(f"{variable!r} cannot be {brief(label)}: its labels are {brief(known)}.{advice}")


def _taking(grounder: Grounder, variable: Variable, value: Any) -> int:
    """The formula that the variable has this value."""
    is_set = variable._is_multi and isinstance(value, Iterable) and not isinstance(value, str)
    labels = list(value) if is_set else [value]
    _check_labels(variable, labels)
    if not variable._is_multi:
        return grounder.equal(variable, value)
    given = {variable._find(label) for label in labels}
    parts = [grounder.has(variable, label) for label in variable.labels]
    return grounder.forall([part if index in given else grounder.not_(part) for index, part in enumerate(parts)])


def check_on_infeasible(on_infeasible: object) -> None:
    if on_infeasible not in ("raise", "relax"):
        raise LbjError(f'on_infeasible is "raise" or "relax", not {brief(on_infeasible)}.')


def checked_fix(fix: object) -> tuple[Any, Any, Any]:
    if not isinstance(fix, tuple | list) or len(fix) != 3:
        raise ConstraintError(f"Each fix is (classifier, object, value), not {brief(fix)}.")
    return (*parts_of((fix[0], fix[1])), fix[2])
