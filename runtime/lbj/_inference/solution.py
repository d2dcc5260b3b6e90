"""The answer for one head."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn, TypeAlias

from lbj._classifiers.scoring import Scoring
from lbj._errors import ConstraintError, brief
from lbj._inference.grounder import Grounder
from lbj._inference.variables import Variable
from lbj._packages import modes
from lbj._packages.memo import key_for
from lbj._solving.answer import Answer
from lbj._statements import GroundStatement

Item: TypeAlias = tuple[tuple[Scoring[Any, Any], Any], Any]


class Solution:
    """A value for each variable: `solution[Tag, token]`."""

    __slots__ = ("_assignment", "_local", "_row", "_tables", "_variables", "method", "objective", "optimal", "violated")

    def __init__(self, grounder: Grounder, answer: Answer, objective: float, violated: list[GroundStatement]) -> None:
        assert answer.assignment is not None
        # The formulas are not kept: they can be far larger than the answer.
        self._variables, self._tables, self._row = grounder.variables, grounder.tables, grounder.objective.row
        self._assignment, self._local = answer.assignment, grounder.formulas.best_values()
        self.objective, self.optimal, self.method, self.violated = objective, answer.is_proved, answer.method, violated

    def __getitem__(self, variable: tuple[Any, Any] | Variable) -> Any:
        """An object that the problem does not mention gets its best label."""
        classifier, item = parts_of(variable)
        found = self._variable(classifier, item)
        if found is not None:
            return found._read(self._assignment)
        with modes.predicting():
            return classifier._best_of(self._row(classifier, item))

    def _variable(self, classifier: Scoring[Any, Any], item: object) -> Variable | None:
        return self._tables.get(classifier, {}).get(key_for(item))

    def __len__(self) -> int:
        return len(self._variables)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._variables)

    def __contains__(self, variable: tuple[Any, Any] | Variable) -> bool:
        return self._variable(*parts_of(variable)) is not None

    def __repr__(self) -> str:
        shown = brief([(variable, variable._read(self._assignment)) for variable in self._variables[:7]])
        return f"<Solution objective={self.objective:.6g} optimal={self.optimal} {shown}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A solution cannot be pickled, since it knows its objects by identity. Send its items().")

    def items(self) -> list[Item]:
        """`((classifier, object), value)` for each variable, in order of first mention."""
        return [((each.classifier, each.item), each._read(self._assignment)) for each in self._variables]

    @property
    def changed(self) -> list[Item]:
        """The items whose values differ from the local predictions."""
        pairs = zip(self.items(), self._variables, strict=True)
        return [item for item, variable in pairs if item[1] != variable._read(self._local)]


def parts_of(variable: object) -> tuple[Scoring[Any, Any], Any]:
    if isinstance(variable, Variable):
        return variable.classifier, variable.item
    if isinstance(variable, tuple) and len(variable) == 2:
        # A constrained classifier stands for the one that it constrains.
        classifier = getattr(variable[0], "_unconstrained", variable[0])
        if isinstance(classifier, Scoring) and classifier._has_labels:
            return classifier, variable[1]
    raise ConstraintError(f"A variable is a learned or `scores` classifier and an object, not {brief(variable)}.")
