"""What classifiers learn of the rules that are calling them.

Python code in a rule that calls one of the problem's own classifiers gets its prediction, which the solver cannot
change. The rule would then not hold in the answer, so the call is refused unless it says `.local`.
"""

from __future__ import annotations

from typing import Self

from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError
from lbj._features.labels import Labels
from lbj._inference.grounder import Grounder
from lbj._packages.calls import this_call


class RunningRules:
    __slots__ = ("_grounder", "_predictions", "called")

    def __init__(self, grounder: Grounder) -> None:
        self._grounder, self._predictions = grounder, 0
        # The classifiers whose predictions the rules' own code has asked for.
        self.called: set[Scorer] = set()

    def labels_of(self, classifier: Scorer) -> Labels | None:
        return self._grounder.objective.labels(classifier)

    @property
    def is_predicting(self) -> bool:
        return self._predictions > 0 or self._grounder.is_scoring

    def predicting(self) -> Self:
        return self

    def __enter__(self) -> None:
        self._predictions += 1

    def __exit__(self, *error: object) -> None:
        self._predictions -= 1

    def check_call(self, classifier: Scorer) -> None:
        if self.is_predicting:
            return
        self.called.add(classifier)
        # A `cached` helper must run again for the next head, which may have this classifier's variables.
        this_call().unsteady_reads += 1
        self._check(classifier)

    def check_all(self) -> None:
        """A classifier may have become a variable after it was called, or a body may have caught the error."""
        for classifier in self.called:
            self._check(classifier)

    def _check(self, classifier: Scorer) -> None:
        owner, name = self._grounder.objective.owner, classifier.name
        if owner.is_model and (classifier in owner.classifiers or self._grounder.tables.get(classifier)):
            raise ConstraintError(
                f"A rule of {owner.name} calls {name} from Python, so it gets a constant, which the solver cannot "
                f"change. Write {name}(x) as an operand of the rule, or {name}.local(x) if the constant is meant."
            )
