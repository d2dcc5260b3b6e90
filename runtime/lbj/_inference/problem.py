"""The ground problem of one head."""

from __future__ import annotations

import itertools
import math
import os
import re
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from lbj._classifiers.memo import key_for
from lbj._errors import ConstraintError, LbjError, SolverError, brief, did_you_mean
from lbj._features.values import text_of
from lbj._files import write_atomically
from lbj._inference.grounding import Grounding
from lbj._inference.solution import Solution, parts_of
from lbj._logic.grounder import Grounder, Variable
from lbj._logic.statements import GroundStatement, Infeasible, Statement
from lbj._solving import conflicts, exact
from lbj._solving.answer import Answer
from lbj._solving.program import LinearProgram

OnInfeasible: TypeAlias = Literal["raise", "relax"]
Fixes: TypeAlias = Iterable[tuple[Any, Any, Any]]
Assignment: TypeAlias = Solution | Mapping[Any, Any]

UNKNOWN = -1
_FIX = Statement("fix", "", 0, "fix", ("classifier", "object", "value"))
_MOST_SHOWN = 20


class Problem:
    def __init__(self, grounding: Grounding[Any], head: object, grounder: Grounder, time_limit: float | None) -> None:
        self._grounding, self._head, self._grounder, self._time_limit = grounding, head, grounder, time_limit
        self._formulas, self._rules = grounder.formulas, grounder.rules

    @property
    def variables(self) -> list[Variable]:
        """In order of first mention. Each has its `classifier`, its `item` and its `labels`."""
        return list(self._grounder.variables)

    @property
    def constraints(self) -> Iterator[GroundStatement]:
        """Each ground statement, except those that always hold."""
        return self._explained(range(len(self._rules)))

    @property
    def gold(self) -> dict[Variable, Any]:
        """The gold value of each variable that has one."""
        labelers = {each: each._gold() for each in {v.classifier for v in self.variables} if each._labeler is not None}
        golds = ((v, labelers[v.classifier](v.item)) for v in self._grounder.variables if v.classifier in labelers)
        return {v: frozenset(gold) if v._is_multi else gold for v, gold in golds if gold is not None}

    def solve(self, on_infeasible: OnInfeasible = "raise") -> Solution:
        check_on_infeasible(on_infeasible)
        deadline = self._deadline()
        answer = exact.solve(self._formulas, self._rules, deadline=deadline)
        if answer.assignment is not None or not answer.is_proved:
            return self._solution(answer)
        if on_infeasible == "relax":
            fixes = {index for index, statement in enumerate(self._grounder.statements) if statement is _FIX}
            answer = conflicts.relaxed(self._formulas, self._rules, fixes, deadline)
            if answer.assignment is not None or not answer.is_proved:
                return self._solution(answer, may_break=True)
        raise self._infeasible(deadline)

    def best(self, k: int) -> list[Solution]:
        """The `k` best solutions that differ in a scored or `out` variable, best first. There may be fewer."""
        if isinstance(k, bool) or not isinstance(k, int) or k < 0:
            raise LbjError(f"best needs k to be a whole number, 0 or more, not {brief(k)}.")
        distinct = [v for v in self._grounder.variables if v._is_out or not v.classifier._is_free]
        choices = [choice for variable in distinct for choice in _choices(variable)]
        solutions, rules = [self.solve()][:k], self._rules.copy()
        while 0 < len(solutions) < k:
            rules.add(self._formulas.differing(solutions[-1]._assignment, choices), math.inf)
            answer = exact.solve(self._formulas, rules, deadline=self._deadline())
            if answer.assignment is None and answer.is_proved:
                break
            solutions.append(self._solution(answer))
        return solutions

    def score(self, assignment: Assignment) -> float:
        """The objective, over what the assignment covers. It is -inf if a hard statement fails."""
        values = self._encoded(assignment, strict=True)
        return self._formulas.score(values) - sum(self._rules[i][1] for i in self._formulas.broken(self._rules, values))

    def write_lp(self, path: str | os.PathLike[str]) -> None:
        """Write the whole integer program in LP format. Its optimum is the solution's objective."""
        from lbj._solving.highs import lp_text

        program = LinearProgram.of(self._formulas, self._rules, every_choice=True)
        rewards = sum(-weight for _, weight in self._rules if weight < 0)
        best_total = self._formulas.score(self._formulas.best_values()) + rewards
        write_atomically(Path(path), lp_text(program, best_total, list(self._column_names(program))))

    def _column_names(self, program: LinearProgram) -> Iterator[str]:
        owners = {choice: (n, v) for n, v in enumerate(self._grounder.variables) for choice in _choices(v)}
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
        grounder = self._grounder
        for classifier, item, value in fixes:
            grounder.require(
                _FIX, _taking(grounder, grounder.term(classifier, item), value), classifier.name, item, value
            )

    def _deadline(self) -> float:
        return math.inf if self._time_limit is None else time.monotonic() + self._time_limit

    def _solution(self, answer: Answer, *, may_break: bool = False) -> Solution:
        if answer.assignment is None:
            raise SolverError(
                f"{self._grounding.name} found no answer for {brief(self._head)} "
                f"in its time limit of {self._time_limit} s."
            )
        broken = self._formulas.broken(self._rules, answer.assignment)
        violated = list(self._explained(broken)) if broken else []
        objective = self._formulas.score(answer.assignment)
        for statement in violated:
            if statement.weight < math.inf:
                objective -= statement.weight
            elif not may_break:
                raise SolverError(f"The solver's answer breaks {statement}. This is a fault in lbjc.")
        return Solution(self._grounder, answer.assignment, self._grounding.row, objective, answer.is_proved, violated)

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
        for key, value in assignment.items():
            classifier, item = parts_of(key)
            variable = self._grounder.tables.get(classifier, {}).get(key_for(item))
            if variable is None:
                continue
            if strict:
                _check_labels(variable, value if variable._is_multi else [value])
            if variable._is_multi:
                given = {variable._find(label) for label in value}
                for index in range(len(variable.labels)):
                    values[variable._choice + index] = index in given
            elif (found := variable._find(value)) is not None:
                values[variable._choice] = found
        return values

    def _verdicts(self, values: array[int]) -> bytearray:
        """A value that is impossible for its object counts as unknown."""
        possible = [
            value if self._formulas.is_possible(choice, value) else UNKNOWN for choice, value in enumerate(values)
        ]
        return self._formulas.verdicts(self._rules, array("i", possible))


def _choices(variable: Variable) -> range:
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
