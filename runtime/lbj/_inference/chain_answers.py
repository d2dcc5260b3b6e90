"""The solutions and the marginals that a pass over a chain gives. They make variables only if asked for them."""

from __future__ import annotations

import math
from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np

from lbj._classifiers.marks import Marked
from lbj._classifiers.scoring import Scorer
from lbj._inference.chains import Tables
from lbj._inference.grounder import Grounder
from lbj._inference.heads import UNKNOWN, GroundHead
from lbj._inference.marginals import Marginals
from lbj._inference.passes import Decoded, Pass, Tags
from lbj._inference.solution import Item, Solution, SolutionCore
from lbj._inference.tagger import Tagger
from lbj._inference.variables import Variable, variables_for
from lbj._learners.linear.batches import Scores
from lbj._locks import cached_property
from lbj._packages.memo import key_for
from lbj._solving.answer import Answer

_PROVED = Answer(None, True, "Viterbi")


class ChainSolution(SolutionCore):
    def __init__(self, head: object, tagger: Tagger, decoded: Decoded) -> None:
        self.grounding, self.head, self._tagger, self.decoded = tagger.grounding, head, tagger, decoded

    def solution(self) -> Solution:
        return Solution(self, _PROVED, self.decoded.objective, [])

    @cached_property
    def variables(self) -> list[Variable]:  # type: ignore[override]
        return variables_for(self.decoded.tags.scorer, self.decoded.tags.labels, self.decoded.tokens)

    @cached_property
    def tables(self) -> dict[Scorer, dict[Hashable, Variable]]:  # type: ignore[override]
        return {self.decoded.tags.scorer: dict(zip(self.decoded.tokens, self.variables, strict=True))}

    @cached_property
    def assignment(self) -> array[int]:  # type: ignore[override]
        return self.decoded.assignment()

    @cached_property
    def local(self) -> array[int]:  # type: ignore[override]
        return array("i", self.decoded.scores().argmax(1).tolist())

    def is_for(self, grounder: Grounder, fingerprint: int) -> bool:
        has_same_scores = np.array_equal(np.frombuffer(grounder.formulas.pieces()[3]), self.decoded.scores().flat)
        return (
            has_same_scores
            and grounder.variables == self.variables
            and self._tagger.has_same_rules(self.head, self.decoded)
        )

    def value(self, classifier: Scorer, item: object) -> Any:
        label = self.decoded.label_of(classifier, item)
        return super().value(classifier, item) if label is None else label

    def items(self) -> list[Item]:
        return self.decoded.items()


class ChainMarginals(Marginals):
    exact = True

    def __init__(self, core: ChainSolution) -> None:
        self._core, self._known = core, core.decoded.chances
        self._objective, self._listing = core.grounding.objective, core

    @property
    def log_partition(self) -> float:
        return self._core.decoded.log_partition

    @cached_property
    def solution(self) -> Solution:
        return self._core.solution()

    def _probability(self, fixed: array[int]) -> float:
        """A forward pass in logarithms, since the values may be very unlikely."""
        decoded, sharpness = self._core.decoded, self._objective.sharpness
        scores = decoded.scores()
        for place, value in enumerate(fixed):
            if value != UNKNOWN:
                scores[place, np.arange(scores.shape[1]) != value] = -math.inf
        totals = np.zeros(scores.shape[1])
        for place, (own, table) in enumerate(decoded.chain.stretched(len(scores))):
            if place:
                totals[:] = np.logaddexp.reduce(totals[:, None] + sharpness * table)
            totals += sharpness * (own + scores[place])
        return min(math.exp(np.logaddexp.reduce(totals) - self.log_partition), 1)


def spans_along(ground: GroundHead, scorer: Scorer, tokens: list[Any], answer: array[int]) -> list[Marked] | None:
    """The spans of an answer, with their probabilities, in one pass.

    None unless the head is a chain of just these tokens.
    """
    grounder = ground.grounder
    rules = Tables(grounder.objective.sharpness).rules_in(grounder, tokens) if [*grounder.tables] == [scorer] else None
    if rules is None or rules.leftover is not None or not (tags := Tags(scorer, grounder.variables[0].label_set)).kinds:
        return None
    choices = [grounder.tables[scorer][key_for(each)].first_choice for each in tokens]
    scores = Scores.of(np.frombuffer(grounder.formulas.pieces()[3]).reshape(len(tokens), -1)[choices])
    job = Pass(tags, scores, [rules.chain], [tuple(tokens)], spans=True, answer=[answer[each] for each in choices])
    job.run()
    return None if (decoded := job.results()[0]) is None else decoded.spans()
