"""`Inference(Name)`: a classifier whose answers obey an inference's rules."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lbj._classifiers.base import Chance, ClassifierCore
from lbj._classifiers.scoring import Scorer
from lbj._classifiers.written import sense_result
from lbj._errors import LbjError
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._locks import cached_property
from lbj._metrics.measures import Metric, members_of, metrics_for_labels, together
from lbj._packages import modes
from lbj._packages.caching import remembering
from lbj._packages.calls import this_call
from lbj._packages.declaration import core_of
from lbj._packages.memo import key_for
from lbj._packages.results import exact_key, home_of

if TYPE_CHECKING:
    from lbj._inference.marginals import Marginals


class ConstrainedCore(ClassifierCore):
    def __init__(
        self,
        *head: Any,
        returns: str,
        inference: Callable[[], Any],
        classifier: Callable[[], Any],
        finder: str | None = None,
        cached: bool = False,
        field: str | None = None,
        **declaration: Any,
    ) -> None:
        """`finder` names the inference's head finder. Without one, the object is the head."""
        super().__init__(*head, returns=returns, **declaration)
        self._get_inference, self._get_unconstrained, self.finder = inference, classifier, finder
        self._has_field = field is not None
        self.compute = remembering(self.instance, self.name, self._answer, cached, field)
        self.sense = sense_result(self.name, returns, self.compute)

    @cached_property
    def inference(self) -> InferenceCore:
        inference: InferenceCore = core_of(self._get_inference())
        return inference

    @cached_property
    def unconstrained(self) -> Scorer:
        scorer: Scorer = core_of(self._get_unconstrained())
        return scorer

    def labels(self) -> tuple[Any, ...]:
        owned = self.inference.objective.labels(self.unconstrained)
        return self.unconstrained.labels() if owned is None else owned.values

    def local(self, item: Any, /) -> Any:
        classifier, objective = self.unconstrained, self.inference.objective
        with modes.predicting():
            if objective.is_owned(classifier):
                return classifier.best_of(objective.row(classifier, item))
            return classifier.local(item)

    def gold(self) -> Callable[[Any], Any]:
        return self.unconstrained.gold() if self.labeler is None else super().gold()

    @cached_property
    def metric(self) -> Metric | None:
        own, shared = members_of(self.unconstrained.metric), members_of(self.inference.metric)
        with contextlib.suppress(LbjError):
            shared = metrics_for_labels(shared, self.labels())
        return together([*shared, *own])

    def head_of(self, item: Any) -> object:
        return item if self.finder is None else self.inference.finders[self.finder](item)

    def _head_for_one(self, item: Any) -> object:
        """If the head can change while the object does not, the object's result cannot be kept."""
        head = self.head_of(item)
        if head is not None and home_of(head) is not home_of(item):
            this_call().unsteady_reads += 1
        return head

    def _answer(self, item: Any) -> Any:
        if modes.current.mode.predicting is not None or modes.current.rules is not None:
            with modes.predicting():
                return self._answer_predicting(item)
        return self._answer_predicting(item)

    def _answer_predicting(self, item: Any) -> Any:
        if (head := self._head_for_one(item)) is None or self.threshold:
            return self._weighed(item, None if head is None else self.inference.kept_marginals(head))
        return self._checked(core_of(self.inference.kept_solution(head)).value(self.unconstrained, item))

    def _weighed(self, item: Any, marginals: Marginals | None) -> Any:
        """Its answer, or the label of `abstain`. An object with no head has no marginals."""
        answer = self._checked(self.local(item) if marginals is None else marginals.solution[self.public, item])
        if self.abstention and self.threshold and self._chances(item, marginals)[answer] < self.threshold:
            return self.abstention()[0]
        return answer

    @property
    def abstention(self) -> Callable[[], tuple[Any, Any]] | None:
        return self.inference.clauses.abstain

    @property
    def threshold(self) -> float:
        if self.inference.clauses.abstain is None:
            return 0.0
        return self.inference.objective.model.calibration.thresholds.get(self.unconstrained.name, 0.0)

    def probabilities(self, item: Any, /) -> dict[Any, float]:
        """One sum serves every object of a head, as one solve does."""
        with modes.predicting():
            head = self._head_for_one(item)
            return self._chances(item, None if head is None else self.inference.kept_marginals(head))

    def _chances(self, item: Any, marginals: Marginals | None) -> dict[Any, float]:
        if marginals is not None:
            return marginals[self.public, item]
        objective = self.inference.objective
        with modes.predicting():
            return self.unconstrained.by_label(objective.row(self.unconstrained, item), objective.sharpness)

    def chance_among(self, items: Sequence[Any]) -> Chance:
        from lbj._inference.marginals import chance_among

        with modes.predicting():
            return chance_among(self.inference, self.unconstrained, items, [*map(self.head_of, items)])

    def _checked(self, answer: Any) -> Any:
        if self.declared is not None:
            for label in answer if isinstance(answer, frozenset) else [answer]:
                self.declared.index(self.name, label)
        return answer

    def batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int = 1) -> list[Any]:
        """Each head is solved once, and nothing is kept."""
        if self._has_field:
            return super().batch(items, positions)
        listed = list(self.gathered(items))
        if not self.threshold:
            return self.all_chosen(listed, positions)
        answers: list[Any] = [None] * len(listed)
        with modes.predicting():
            for head, places in self._by_head(listed, positions):
                marginals = None if head is None else self.inference.marginals(head)
                for place in places:
                    answers[place] = self._weighed(listed[place], marginals)
        return answers

    def all_chosen(self, items: Sequence[Any], positions: Callable[[int], int] | None = None) -> list[Any]:
        answers: list[Any] = [None] * len(items)
        with modes.predicting():
            groups = self._by_head(items, positions)
            solutions = self.inference.each_solution(head for head, _ in groups if head is not None)
            for head, places in groups:
                solved = None if head is None else core_of(next(solutions))
                for place in places:
                    item = items[place]
                    answers[place] = self.local(item) if solved is None else solved.value(self.unconstrained, item)
        return answers if self.declared is None else [*map(self._checked, answers)]

    def without_own_rules(self, items: Sequence[Any]) -> list[Any]:
        """The answers that its inference's rules are to be compared with."""
        answers, grounding = [*map(self.local, items)], replace(self.inference.grounding, auditing=True)
        with modes.predicting():
            groups = [each for each in self._by_head(items, None) if each[0] is not None]
            for (_, places), ground in zip(
                groups, GroundHead.each(grounding, [each[0] for each in groups]), strict=True
            ):
                values = ground.without_own_rules(self.inference.built_in_solver)
                for place in places:
                    if variable := ground.grounder.tables.get(self.unconstrained, {}).get(key_for(items[place])):
                        answers[place] = variable.value_in(values)
        return answers

    def _by_head(self, items: Sequence[Any], positions: Callable[[int], int] | None) -> list[tuple[object, list[int]]]:
        """Each head, or None, with the places of its objects."""
        # The heads that a finder gives may be any objects, so whoever asked for these answers cannot keep its own.
        this_call().unsteady_reads += 1
        groups: dict[Hashable, tuple[object, list[int]]] = {}
        last: object = groups
        for place, head in enumerate(self.each(self.head_of, items, positions)):
            if head is not last:
                last, places = head, groups.setdefault(exact_key(head), (head, []))[1]
            places.append(place)
        return list(groups.values())
