"""The answer for one head."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError, brief
from lbj._global_constraints.base import grouped
from lbj._global_constraints.graphs import components
from lbj._inference.pairs import numbered
from lbj._inference.variables import Variable, items_of, values_of
from lbj._metrics.chosen import is_chosen
from lbj._metrics.tables import html_table
from lbj._packages import modes
from lbj._packages.memo import key_for
from lbj._solving.answer import Answer
from lbj._statements import GroundStatement

if TYPE_CHECKING:
    from lbj._inference.grounder import Grounder
    from lbj._inference.grounding import Grounding

Item: TypeAlias = tuple[tuple[Any, Any], Any]

_MOST_SHOWN = 100


class SolutionCore:
    """The formulas are not kept: they can be far larger than the answer."""

    variables: list[Variable]
    tables: dict[Scorer, dict[Hashable, Variable]]
    # With the rules, and without.
    assignment: array[int]
    local: array[int]
    # What it would take to ground the problem again.
    grounding: Grounding[Any]
    head: object
    fixes: Any = ()

    def is_for(self, grounder: Grounder, fingerprint: int) -> bool:
        """Whether this is the problem that it solved."""
        raise NotImplementedError

    def variable(self, classifier: Scorer, item: object) -> Variable | None:
        return self.tables.get(classifier, {}).get(key_for(item))

    def value(self, classifier: Scorer, item: object) -> Any:
        if (found := self.variable(classifier, item)) is not None:
            return found.value_in(self.assignment)
        check_instance(classifier, self.grounding.objective.owner)
        with modes.predicting():
            return classifier.best_of(self.grounding.objective.row(classifier, item))

    def items(self) -> list[Item]:
        return items_of(self.variables, self.assignment)


class Solution:
    """A value for each variable: `solution[Tag, token]`."""

    __slots__ = ("_core", "bound", "method", "objective", "optimal", "violated")

    def __init__(
        self,
        core: SolutionCore,
        answer: Answer,
        objective: float,
        violated: list[GroundStatement],
        bound: float | None = None,
    ) -> None:
        self._core = core
        # No answer's objective is higher.
        self.bound = objective if bound is None else bound
        self.objective, self.optimal, self.method, self.violated = objective, answer.is_proved, answer.method, violated

    def __getitem__(self, variable: tuple[Any, Any] | Variable) -> Any:
        """An object that the problem does not mention gets its best label."""
        return self._core.value(*parts_of(variable))

    def __len__(self) -> int:
        return len(self._core.variables)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._core.variables)

    def __contains__(self, variable: tuple[Any, Any] | Variable) -> bool:
        return self._core.variable(*parts_of(variable)) is not None

    def __repr__(self) -> str:
        variables, assignment = self._core.variables, self._core.assignment
        first = ", ".join(f"({each!r}, {brief(each.value_in(assignment))})" for each in variables[:6])
        shown = f"[{first}{', ...' * (len(variables) > 6)}]"
        return f"<Solution objective={self.objective:.6g} optimal={self.optimal} {shown}>"

    def _repr_html_(self) -> str:
        core = self._core
        rows = (
            [each.scorer.name, *map(brief, (each.item, each.value_in(core.assignment), each.value_in(core.local)))]
            for each in core.variables[:_MOST_SHOWN]
        )
        caption = f"Objective {self.objective:.6g}, {'optimal' if self.optimal else 'not proved optimal'}"
        caption += f"; {len(self.violated):,} statements violated" * bool(self.violated)
        caption += f"; the first {_MOST_SHOWN} of {len(self):,} variables" * (len(self) > _MOST_SHOWN)
        return html_table(caption, ["classifier", "object", "value", "without the rules"], rows)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A solution cannot be pickled, since it knows its objects by identity. Send its items().")

    def items(self) -> list[Item]:
        """`((classifier, object), value)` for each variable, in order of first mention."""
        return self._core.items()

    def chosen(self, classifier: Any, /) -> list[Any]:
        """Its objects whose label is not false, "O" or "none", in order of first mention."""
        scorer, core = parts_of((classifier, None))[0], self._core
        check_instance(scorer, core.grounding.objective.owner)
        variables = list(core.tables.get(scorer, {}).values())
        values = values_of(variables, core.assignment)
        chooses = {each: bool(each) if scorer.is_multi else is_chosen(each) for each in {*values}}
        return [variable.item for variable, value in zip(variables, values, strict=True) if chooses[value]]

    def clusters(self, classifier: Any, /) -> list[list[Any]]:
        """The lists of ends that its chosen pairs join. An end that is in none of those is left out."""
        ends, firsts, seconds = numbered(self.chosen(classifier))
        return [[ends[each] for each in own.tolist()] for own in grouped(components(len(ends), firsts, seconds))]

    @property
    def probability(self) -> float:
        """The probability of this whole answer, among all that obey the hard statements and any `fix`."""
        inference: Any = self._core.grounding.objective.owner
        found: float = inference.probability_of(self)
        return found

    @property
    def changed(self) -> list[Item]:
        """The items whose values differ from the local predictions."""
        pairs = zip(self.items(), self._core.variables, strict=True)
        return [item for item, variable in pairs if item[1] != variable.value_in(self._core.local)]


def check_instance(classifier: Scorer, inference: Any) -> None:
    """Refuse a classifier from another instance of the package, which would silently answer without the rules."""
    own = inference.classifiers
    if (
        classifier.instance is not inference.instance
        and classifier not in own
        and classifier.name in [each.name for each in own]
    ):
        raise ConstraintError(f"This {classifier.name} and {inference.name} are from two instances of the package.")


def scorer_of(classifier: object) -> Any:
    """The core of what users hold. A constrained classifier stands for the one that it constrains."""
    core = getattr(classifier, "_core", None)
    return getattr(core, "unconstrained", core)


def parts_of(variable: object) -> tuple[Scorer, Any]:
    if isinstance(variable, Variable):
        return variable.scorer, variable.item
    if isinstance(variable, tuple) and len(variable) == 2:
        scorer = scorer_of(variable[0])
        if isinstance(scorer, Scorer) and scorer.has_variables:
            return scorer, variable[1]
    raise ConstraintError(f"A variable is a learned or `scores` classifier and an object, not {brief(variable)}.")
