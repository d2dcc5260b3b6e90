"""`Inference(Name)`: a classifier whose answers obey an inference's rules."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lbj._classifiers.base import Chance, ClassifierCore
from lbj._classifiers.scoring import Scorer
from lbj._classifiers.written import sense_result
from lbj._errors import LbjError
from lbj._inference.inference import InferenceCore
from lbj._inference.solution import Solution, SolutionCore
from lbj._metrics.measures import Metric, members_of, suiting, together
from lbj._packages import modes
from lbj._packages.caching import remembering
from lbj._packages.declaration import core_of
from lbj._packages.instances import Instance
from lbj._packages.memo import MISSING, Memo, key_for
from lbj._packages.snapshots import Snapshot, is_same

# A solution holds on to all of its head's objects, so fewer are kept than plain results.
SOLUTIONS_KEPT = 1024
# Marginals hold their formulas too.
_MARGINALS_KEPT = 16
# The key of the snapshot that was taken last.
_LATEST = object()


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
        self._remembered = remembering(self.instance, self.name, self._answer, cached, field, by_identity=True)
        self.compute = self._answer_cached if cached or field else self._answer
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
            shared = suiting(shared, self.labels())
        return together([*shared, *own])

    def head_of(self, item: Any) -> object:
        return item if self.finder is None else self.inference.finders[self.finder](item)

    def _solutions(self) -> Memo:
        memos = self.instance.memos().by_cache
        return memos.get(self.inference) or memos.setdefault(self.inference, Memo(SOLUTIONS_KEPT))

    def _answer(self, item: Any) -> Any:
        if modes.current.mode.predicting is not None:
            with modes.predicting():
                return self._answer(item)
        answer = self.chosen(item)
        return answer if self.inference.clauses.abstain is None else self._unless_unsure(item, answer)

    def chosen(self, item: Any) -> Any:
        """The inference's answer, however unsure."""
        head = self.head_of(item)
        if head is None:
            return self._checked(self.local(item))
        solutions = self._solutions()
        kept = _recalled(self.instance, solutions, head)
        if kept is None or not kept.answers_for(head, self.unconstrained, item):
            # Noticing a change has dropped the memos.
            solutions = self._solutions()
            kept = _keep(solutions, head, self.inference.solve(head))
        return self._checked(kept.solution.value(self.unconstrained, item))

    @property
    def abstention(self) -> Callable[[], tuple[Any, Any]] | None:
        return self.inference.clauses.abstain

    @property
    def threshold(self) -> float:
        return self.inference.objective.model.calibration.thresholds.get(self.unconstrained.name, 0.0)

    def _unless_unsure(self, item: Any, answer: Any) -> Any:
        abstain = self.inference.clauses.abstain
        is_unsure = abstain and self.threshold and self.probabilities(item)[answer] < self.threshold
        return abstain()[0] if abstain and is_unsure else answer

    def probabilities(self, item: Any, /) -> dict[Any, float]:
        """One sum serves every object of a head, as one solve does."""
        classifier, inference = self.unconstrained, self.inference
        with modes.predicting():
            if (head := self.head_of(item)) is None:
                objective = inference.objective
                return classifier.by_label(objective.row(classifier, item), objective.model.calibration.sharpness)
            memos, key = self.instance.memos().by_cache, (inference, "marginals")
            found = (memos.get(key) or memos.setdefault(key, Memo(_MARGINALS_KEPT))).get(key_for(head))
            if found is not MISSING and not found[0].is_unchanged():
                self.instance.forget()
            elif found is not MISSING and is_same(found[0].subject, head):
                kept: dict[Any, float] = found[1][classifier.public, item]
                return kept
            marginals, memos = inference.marginals(head), self.instance.memos().by_cache
            memos.setdefault(key, Memo(_MARGINALS_KEPT)).put(key_for(head), (Snapshot(head, None), marginals))
            return marginals[classifier.public, item]

    def chance_among(self, items: Sequence[Any]) -> Chance:
        from lbj._inference.marginals import chance_among

        with modes.predicting():
            return chance_among(self.inference, self.unconstrained, items, [*map(self.head_of, items)])

    def _answer_cached(self, item: Any) -> Any:
        with modes.predicting():
            if (head := self.head_of(item)) is not None:
                # This drops the cache if the head has been refilled.
                _recalled(self.instance, self._solutions(), head)
            return self._remembered(item)

    def _checked(self, answer: Any) -> Any:
        if self.declared is not None:
            for label in answer if isinstance(answer, frozenset) else [answer]:
                self.declared.index(self.name, label)
        return answer

    def batch(self, items: Iterable[Any], positions: Callable[[int], int] | None) -> list[Any]:
        if self._has_field or self.inference.clauses.abstain is not None:
            return super().batch(items, positions)
        listed, classifier = list(self.gathered(items)), self.unconstrained
        with modes.predicting():
            heads = self.each(self.head_of, listed, positions)
            solved = self._solved(heads)
            answers = []
            for item, head in zip(listed, heads, strict=True):
                kept = None if head is None else solved[key_for(head)]
                is_own = kept is not None and kept.answers_for(head, classifier, item)
                answers.append(
                    self._checked(kept.solution.value(classifier, item)) if kept and is_own else self._answer(item)
                )
            return answers

    def _solved(self, heads: Iterable[object]) -> dict[Hashable, _Kept]:
        """A solution for the first of each set of equal heads."""
        firsts: dict[Hashable, object] = {}
        for head in heads:
            if head is not None:
                firsts.setdefault(key_for(head), head)
        memo = self._solutions()
        recalled = {key: _recalled(self.instance, memo, head) for key, head in firsts.items()}
        solved = {key: kept for key, kept in recalled.items() if kept and is_same(kept.head.subject, firsts[key])}
        unsolved, memo = [key for key in firsts if key not in solved], self._solutions()
        for key, solution in zip(unsolved, self.inference.solve_all(firsts[key] for key in unsolved), strict=True):
            solved[key] = _keep(memo, firsts[key], solution)
        return solved


class _Kept(NamedTuple):
    solution: SolutionCore
    head: Snapshot

    def answers_for(self, head: object, classifier: Scorer, item: object) -> bool:
        """A head that is only equal to this one may hold other objects. But a finder may make one for each call."""
        if is_same(self.head.subject, head):
            return True
        variable = self.solution.variable(classifier, item)
        return variable is not None and is_same(variable.item, item)


def _keep(memo: Memo, head: object, solution: Solution) -> _Kept:
    latest = memo.younger.get(_LATEST)
    memo.put(key_for(head), kept := _Kept(core_of(solution), Snapshot(head, latest)))
    memo.younger[_LATEST] = kept.head
    return kept


def _recalled(instance: Instance, memo: Memo, head: object) -> _Kept | None:
    if (found := memo.get(key_for(head))) is MISSING:
        return None
    kept: _Kept = found
    if kept.head.is_unchanged():
        return kept
    # Applications often refill one object. Any `cached` value may have come from what it held before.
    instance.forget()
    return None
