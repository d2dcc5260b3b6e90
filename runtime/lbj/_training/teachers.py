"""The guides of an `unlabelled` clause, which give values to the variables of the model that they teach."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lbj._classifiers.base import ClassifierCore
from lbj._classifiers.scoring import Scorer
from lbj._errors import TrainingError, brief
from lbj._features.labels import Labels
from lbj._inference.constrained import ConstrainedCore
from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.marginals import Marginals, distribution_of
from lbj._labelling.beliefs import Beliefs
from lbj._learners.base import Progress
from lbj._packages.declaration import core_of
from lbj._packages.memo import key_for
from lbj._packages.package import Unbuilt
from lbj._statements import Infeasible
from lbj._training.objectives import Unlabelled, Untrained
from lbj._training.weak_golds import likeliest_under_rules, trained_variables

_AT_A_TIME = 2048


class Taught(NamedTuple):
    item: Any
    # A label, a set of them, or their probabilities.
    value: Any


# What one head teaches, by each variable's classifier and its object's key. None if the head has no answer.
Lesson: TypeAlias = dict[tuple[Scorer, Hashable], Taught] | None


class Teacher(ABC):
    def __init__(self, guide: Any, student: Any, heads: Sequence[Any], above: float | None) -> None:
        self.guide, self.student, self.heads, self.above = guide, student, heads, above
        # Without `above`, the least confidence for an answer that only repeats the student's.
        self.own_answers_above = 0.0
        # Whether any answer was left out for too low a confidence.
        self.has_left_out = False
        # The labels that it gives to each classifier that may have none of its own yet.
        self.labels: dict[Scorer, list[Any]] = {}

    @abstractmethod
    def lessons(self, progress: Progress) -> list[Lesson]:
        """A lesson for each head, from the models as they are now."""

    @abstractmethod
    def asks_student(self) -> bool:
        """Whether its answers depend on the model that they teach."""

    @abstractmethod
    def why_nothing(self, lessons: Sequence[Lesson]) -> str: ...


def teacher_for(guide: Any, student: Any, heads: Sequence[Any], above: float | None) -> Teacher:
    core = getattr(guide, "_core", None)
    if isinstance(core, InferenceCore):
        return _InferenceTeacher(core, student, heads, above)
    if isinstance(core, ClassifierCore):
        return _ClassifierTeacher(core, student, heads, above)
    raise TrainingError(f"`guidedby` takes an inference or a classifier, not {brief(guide)}.")


class _InferenceTeacher(Teacher):
    guide: InferenceCore

    def asks_student(self) -> bool:
        return True

    def lessons(self, progress: Progress) -> list[Lesson]:
        found: list[Lesson] = []
        for ground in GroundHead.each(self.guide.grounding, self.heads):
            try:
                found.append(self._lesson(ground))
            except Infeasible:
                found.append(None)
            progress(len(found) / len(self.heads))
        return found

    def _lesson(self, ground: GroundHead) -> Lesson:
        solved = core_of(self.guide.answer(ground, "raise"))
        variables = [each for each in solved.variables if each.scorer is self.student or self._is_joint]
        values = [each.value_in(solved.assignment) for each in variables]
        is_kept = [True] * len(values)
        is_own = len(solved.variables) == 1 and solved.assignment == solved.local
        if above := self.own_answers_above * is_own if self.above is None else self.above:
            marginals = Marginals(ground, distribution_of(ground), self.guide.answer)
            is_kept = [
                _confidence(marginals[each], value) >= above for each, value in zip(variables, values, strict=True)
            ]
            self.has_left_out |= not all(is_kept)
        return {
            (each.scorer, key_for(each.item)): Taught(each.item, value)
            for each, value, is_sure in zip(variables, values, is_kept, strict=True)
            if is_sure
        }

    @property
    def _is_joint(self) -> bool:
        return isinstance(self.student, InferenceCore)

    def why_nothing(self, lessons: Sequence[Lesson]) -> str:
        if all(each is None for each in lessons):
            return f"{self.guide.name} has no answer for any unlabelled head. Call its `solve` on one to see the clash."
        return (
            f"{self.guide.name} gave no value to a variable of {self.student.name}. Its rules, or an `out`, must "
            "mention one, and for the same objects each time that they run."
        )


def _confidence(probabilities: dict[Any, float], value: Any) -> float:
    if isinstance(value, frozenset):
        return min((each if label in value else 1 - each for label, each in probabilities.items()), default=1)
    return probabilities[value]


class _ClassifierTeacher(Teacher):
    guide: ClassifierCore

    def asks_student(self) -> bool:
        with self.student.store.standing_in(None):
            try:
                self._beliefs(self._objects()[1][: _AT_A_TIME // 8], lambda *_: None)
            except Unbuilt as error:
                if error.name != self.student.name:
                    raise
                return True
        return False

    def _objects(self) -> tuple[Scorer, list[Any]]:
        """The classifier that it teaches, and the objects that it is asked about."""
        if not isinstance(self.student, InferenceCore):
            return self._checked(self.student), list(self.heads)
        listed = trained_variables(self.student, self.heads)
        own = getattr(self.guide, "unconstrained", self.guide)
        if own not in listed and len(listed) != 1:
            raise TrainingError(
                f"{self.student.name} trains {' and '.join(each.name for each in listed) or 'no classifier'} on its "
                f"unlabelled heads, and {self.guide.name} can teach only one. Name an inference after `guidedby`."
            )
        learner = own if isinstance(own, Scorer) and own in listed else next(iter(listed))
        return self._checked(learner), list(listed[learner].values())

    def _checked(self, learner: Scorer) -> Scorer:
        if self.guide.returns != learner.returns and (self.guide.returns, learner.is_multi) != ("discrete", True):
            raise TrainingError(
                f"{self.guide.name} returns {self.guide.returns}, so it cannot teach {learner.name}, "
                f"which returns {learner.returns}."
            )
        return learner

    def lessons(self, progress: Progress) -> list[Lesson]:
        learner, items = self._objects()
        beliefs = self._beliefs(items, progress)
        self.labels = {learner: list(beliefs.labels.values)}
        is_sure = beliefs.confidences() >= (self.own_answers_above if self.above is None else self.above)
        self.has_left_out |= bool((~is_sure & (beliefs.rows >= 0)).any())
        if not isinstance(self.student, InferenceCore):
            golds = beliefs.only(is_sure).soft_golds()
            pairs = zip(items, golds, strict=True)
            return [{} if gold is None else {(learner, key_for(item)): Taught(item, gold)} for item, gold in pairs]
        listed = {learner: {key_for(each): each for each in items}}
        believed = {learner: beliefs.well_formed(learner.name, items)}
        values = likeliest_under_rules(self.student, self.heads, listed, believed)[learner]
        sure = {
            key: Taught(item, values[key])
            for (key, item), is_kept in zip(listed[learner].items(), is_sure, strict=True)
            if is_kept and key in values
        }
        listing = Grounding(self.student.ground, Unlabelled(Untrained(self.student, None, is_joint=True)))
        return [
            {(learner, key): sure[key] for key in grounder.tables.get(learner, ()) if key in sure}
            for _, grounder in listing.each(self.heads)
        ]

    def _beliefs(self, items: Sequence[Any], progress: Progress) -> Beliefs:
        guide, is_multi = self.guide, self.guide.returns != "discrete" or getattr(self.student, "is_multi", False)
        if (labels := self._scored_labels()) is None:
            answer = guide.as_labels if is_multi else guide.compute
            golds = guide.each(guide.soft_labeler(is_multi) or answer, items, None)
            return Beliefs.of_golds(guide.name, guide.declared or Labels(), golds, is_multi=is_multi)
        assert isinstance(guide, Scorer | ConstrainedCore)
        table, rows = np.zeros((len(items), len(labels))), np.arange(len(items))
        for start in range(0, len(items), _AT_A_TIME):
            chunk, own = items[start : start + _AT_A_TIME], slice(start, start + _AT_A_TIME)
            table[own] = guide.probabilities_all(chunk, guide.package.origin.threads)
            if guide.abstention is not None:
                rows[own][
                    [each == guide.abstention()[0] and each not in labels for each in guide.answer_all(chunk)]
                ] = -1
            progress(min(own.stop / len(items), 1))
        return Beliefs(Labels(labels), is_multi, table, rows)

    def _scored_labels(self) -> tuple[Any, ...] | None:
        """The guide's labels, or None if its answers come with no probabilities."""
        if not isinstance(self.guide, Scorer | ConstrainedCore):
            return None
        return self.guide.labels()

    def why_nothing(self, lessons: Sequence[Lesson]) -> str:
        return f"{self.guide.name} gave no label to any unlabelled object, so {self.student.name} has nothing to learn."
