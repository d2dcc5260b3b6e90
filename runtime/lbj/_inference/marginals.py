"""The probabilities of one head's answers."""

from __future__ import annotations

import math
import operator
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, Protocol

from lbj._classifiers.marks import Chance
from lbj._classifiers.scoring import Scorer, share_passing
from lbj._errors import ConstraintError, LbjError, SolverError, brief
from lbj._inference.heads import UNKNOWN, Fixes, GroundHead, check_labels, checked_fix
from lbj._inference.objective import Objective
from lbj._inference.solution import Solution, check_instance, parts_of
from lbj._inference.variables import Chances, Variable
from lbj._limits import COUNTING
from lbj._locks import cached_property
from lbj._packages import modes
from lbj._packages.memo import key_for
from lbj._packages.results import exact_key
from lbj._parameters import is_count
from lbj._solving.answer import Answer
from lbj._solving.solvers import ILPInference
from lbj._solving.summing.distribution import Distribution, Intractable, Untrusted, sharpened

_MOST_NAMED = 5
_SECONDS_TO_FIND_A_CLASH = 2


def refusal(name: str, culprits: Iterable[object]) -> NoReturn:
    lines = list(dict.fromkeys(f"  {each}" for each in culprits))
    lines[_MOST_NAMED:] = [f"  and {len(lines) - _MOST_NAMED:,} more"] * (len(lines) > _MOST_NAMED)
    COUNTING.check(math.inf, name=name, culprits="\n".join(lines))
    raise AssertionError


def distribution_of(ground: GroundHead, *, approximate: bool = False, sharpness: float | None = None) -> Distribution:
    """By default it is as sharp as the inference's model says."""
    sharpness = sharpness or _sharpness(ground)
    try:
        found = Distribution(sharpened(ground.problem, sharpness), approximate=approximate)
    except Intractable as fault:
        grounder = ground.grounder
        factors = (each.factor.own_statements[0] for each in dict.fromkeys(grounder.templates))
        culprits = [grounder.statements[index] for index in fault.rules if index < len(grounder.statements)]
        refusal(ground.grounding.name, culprits or [*factors, *dict.fromkeys(grounder.statements)])
    except Untrusted:
        found = None
    if found is None or found.is_empty:
        # This raises Infeasible, with the conflict, if it is so.
        ground.solve(ILPInference(time_limit=None if found else _SECONDS_TO_FIND_A_CLASH), "raise")
        raise SolverError(
            f"The estimate for {ground.grounding.name} cannot be trusted, and is refused: "
            "its independent runs disagree, or few of them obey the rules. "
            "Use smaller heads, or fewer rules over many variables."
        )
    return found


class _Listing(Protocol):
    @property
    def variables(self) -> list[Variable]: ...
    @property
    def tables(self) -> dict[Scorer, dict[Hashable, Variable]]: ...


class Marginals:
    """Each variable's probabilities under the rules: `marginals[Tag, token]`."""

    def __init__(
        self, ground: GroundHead, distribution: Distribution, answer: Callable[[GroundHead], Solution]
    ) -> None:
        self._ground, self._distribution, self._answer = ground, distribution, answer
        self._objective, self.exact = ground.grounder.objective, distribution.is_exact
        self._listing: _Listing = ground.grounder

    @property
    def log_partition(self) -> float:
        """The logarithm of the sum of exp(objective) over the answers."""
        if math.isnan(found := self._distribution.log_partition):
            raise SolverError(
                "This estimate gives marginals, but no `log_partition`: Clusters is too large to sum over."
            )
        return found

    @cached_property
    def solution(self) -> Solution:
        """The best answer. It costs less than `solve`, since the head is not grounded again."""
        return self._answer(self._ground)

    @cached_property
    def _known(self) -> Callable[[object], dict[Any, float] | None]:
        """The probabilities of one of its own variables."""
        return Chances(self._ground.grounder.formulas, self._distribution.marginals(), self._listing.variables).of

    def _variable(self, classifier: Scorer, item: object) -> Variable | None:
        return self._listing.tables.get(classifier, {}).get(key_for(item))

    def __getitem__(self, variable: tuple[Any, Any] | Variable) -> dict[Any, float]:
        """An object that the problem does not mention is on its own."""
        if (chances := self._known(variable)) is not None:
            return chances
        classifier, item = parts_of(variable)
        if (found := self._variable(classifier, item)) is None:
            check_instance(classifier, self._objective.owner)
            with modes.predicting():
                return classifier.by_label(self._objective.row(classifier, item), self._objective.sharpness)
        return self._known(found) or {}

    def __repr__(self) -> str:
        return f"<Marginals of {len(self._listing.variables):,} variables, exact={self.exact}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("Marginals cannot be pickled, since they know their objects by identity. Send their dicts.")

    def probability(self, values: Fixes, /) -> float:
        """The probability of all these values together. Each is `(classifier, object, value)`."""
        fixed = array("i", [UNKNOWN]) * max((each.choices.stop for each in self._listing.variables[-1:]), default=0)
        is_possible = True
        for classifier, item, value in map(checked_fix, values):
            if (variable := self._variable(classifier, item)) is None:
                raise ConstraintError(
                    f"{classifier.name}({brief(item)}) is no variable of this problem. Mention it with `out`."
                )
            is_set = variable.is_multi and isinstance(value, Iterable) and not isinstance(value, str)
            check_labels(variable, labels := list(value) if is_set else [value])
            given = {variable.index_of(label) for label in labels}
            for place, choice in enumerate(variable.choices):
                wanted = int(place in given) if variable.is_multi else next(iter(given)) or 0
                is_possible &= fixed[choice] in (UNKNOWN, wanted)
                fixed[choice] = wanted
        return self._probability(fixed) if is_possible else 0.0

    def _probability(self, fixed: array[int]) -> float:
        return self._distribution.probability(fixed)


def samples(ground: GroundHead, count: int, seed: int, approximate: bool) -> list[Solution]:
    if not is_count(count, 0) or not is_count(seed, 0) or seed >= 2**32:
        raise LbjError(f"sample needs n and seed to be whole numbers, 0 or more, not {brief((count, seed))}.")
    drawn = distribution_of(ground, approximate=approximate).samples(count, seed)
    return [ground.solution(Answer(each, False, "sampling"), None) for each in drawn]


def chance_among(
    grounded: Callable[[object], GroundHead],
    objective: Objective,
    classifier: Scorer,
    items: Sequence[Any],
    heads: Sequence[object],
) -> Chance:
    """Objects of one head are summed over together. Different heads are independent."""
    found: dict[Hashable, tuple[GroundHead, Distribution]] = {}
    for head in (each for each in heads if each is not None):
        if exact_key(head) not in found:
            ground = grounded(head)
            try:
                found[exact_key(head)] = ground, Distribution(sharpened(ground.problem, _sharpness(ground)))
            except Intractable:
                return lambda tests: None

    def chance(tests: Mapping[int, Callable[[Any], bool]]) -> float:
        total, allowed = 1.0, defaultdict[Distribution, dict[int, list[bool]]](dict)
        for place, test in tests.items():
            ground, distribution = found.get(exact_key(heads[place]), (None, None))
            variable = ground and ground.grounder.tables.get(classifier, {}).get(key_for(items[place]))
            if variable and distribution:
                passing = [*map(test, variable.labels)]
                earlier = allowed[distribution].get(variable.first_choice, passing)
                allowed[distribution][variable.first_choice] = [*map(operator.and_, earlier, passing)]
            else:
                with modes.predicting():
                    row = objective.row(classifier, items[place])
                total *= share_passing(classifier.by_label(row, objective.sharpness), test)
        return total * math.prod(each.probability_within(own) for each, own in allowed.items())

    return chance


def _sharpness(ground: GroundHead) -> float:
    sharpness: float = ground.grounder.objective.sharpness
    return sharpness
