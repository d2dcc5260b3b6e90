"""`Inference(Name)`: a classifier whose answers obey an inference's rules."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lbj._classifiers.base import Classifier, In, Out
from lbj._classifiers.scoring import Scoring
from lbj._classifiers.written import sense_result
from lbj._inference.inference import Inference
from lbj._inference.solution import Solution
from lbj._metrics.measures import Metric
from lbj._packages import modes
from lbj._packages.caching import remembering
from lbj._packages.memo import MISSING, Memo, key_for
from lbj._packages.package import Package
from lbj._packages.snapshots import Snapshot, is_same

# A solution holds on to all of its head's objects, so fewer are kept than plain results.
SOLUTIONS_KEPT = 1024


class Constrained(Classifier[In, Out]):
    def __init__(
        self,
        package: Package,
        name: str,
        *,
        returns: str,
        inference: Callable[[], Inference[Any]],
        classifier: Callable[[], Scoring[Any, Any]],
        finder: str | None = None,
        cached: bool = False,
        field: str | None = None,
        **declaration: Any,
    ) -> None:
        """`finder` names the inference's head finder. Without one, the object is the head."""
        super().__init__(package, name, returns=returns, **declaration)
        self._get_inference, self._get_unconstrained, self._finder = inference, classifier, finder
        self._has_field = field is not None
        self._remembered = remembering(name, self._answer, cached, field)
        self._compute = self._answer_cached if cached or field else self._answer
        self._sense = sense_result(name, returns, self._compute)

    @cached_property
    def _inference(self) -> Inference[Any]:
        return self._get_inference()

    @cached_property
    def _unconstrained(self) -> Scoring[Any, Any]:
        return self._get_unconstrained()

    @property
    def labels(self) -> tuple[Any, ...]:
        owned = self._inference._objective.labels(self._unconstrained)
        return self._unconstrained.labels if owned is None else owned.values

    def local(self, item: In, /) -> Out:
        """The prediction without the inference's rules and factors."""
        classifier, objective = self._unconstrained, self._inference._objective
        with modes.predicting():
            result: Out = (
                classifier._best_of(objective.row(classifier, item))
                if objective.is_owned(classifier)
                else classifier.local(item)
            )
        return result

    def _gold(self) -> Callable[[Any], Any]:
        return self._unconstrained._gold() if self._labeler is None else super()._gold()

    @property
    def _metric(self) -> Metric | None:
        return self._inference._metric or self._unconstrained._metric

    def _head_of(self, item: In) -> object:
        return item if self._finder is None else self._inference._finders[self._finder](item)

    def _solutions(self) -> Memo:
        mode = modes.current.mode
        memos = (mode.predicting or mode).memos
        return memos.get(self._inference) or memos.setdefault(self._inference, Memo(SOLUTIONS_KEPT))

    def _answer(self, item: In) -> Any:
        if modes.current.mode.predicting is not None:
            with modes.predicting():
                return self._answer(item)
        head = self._head_of(item)
        if head is None:
            return self._checked(self.local(item))
        solutions = self._solutions()
        kept = _recalled(solutions, head)
        if kept is None or not kept.answers_for(head, self._unconstrained, item):
            # Noticing a change has dropped the memos.
            solutions = self._solutions()
            kept = _keep(solutions, head, self._inference.solve(head))
        return self._checked(kept.solution[self._unconstrained, item])

    def _answer_cached(self, item: In) -> Any:
        with modes.predicting():
            if (head := self._head_of(item)) is not None:
                kept = _recalled(self._solutions(), head)
                if kept is not None and not kept.answers_for(head, self._unconstrained, item):
                    return self._answer(item)
            return self._remembered(item)

    def _checked(self, answer: Any) -> Any:
        if self._declared is not None:
            for label in answer if isinstance(answer, frozenset) else [answer]:
                self._declared.index(self.name, label)
        return answer

    def _batch(self, items: Iterable[In], positions: Sequence[int] | None) -> list[Out]:
        if self._has_field:
            return super()._batch(items, positions)
        listed, classifier = list(self._gathered(items)), self._unconstrained
        with modes.predicting():
            heads = self._each(self._head_of, listed, positions)
            solved = self._solved(heads)
            answers = []
            for item, head in zip(listed, heads, strict=True):
                kept = None if head is None else solved[key_for(head)]
                is_own = kept is not None and kept.answers_for(head, classifier, item)
                answers.append(
                    self._checked(kept.solution[classifier, item]) if kept and is_own else self._answer(item)
                )
            return answers

    def _solved(self, heads: Iterable[object]) -> dict[Hashable, _Kept]:
        """A solution for the first of each set of equal heads."""
        firsts: dict[Hashable, object] = {}
        for head in heads:
            if head is not None:
                firsts.setdefault(key_for(head), head)
        memo = self._solutions()
        recalled = {key: _recalled(memo, head) for key, head in firsts.items()}
        solved = {key: kept for key, kept in recalled.items() if kept and is_same(kept.head.subject, firsts[key])}
        unsolved, memo = [key for key in firsts if key not in solved], self._solutions()
        for key, solution in zip(unsolved, self._inference.solve_all(firsts[key] for key in unsolved), strict=True):
            solved[key] = _keep(memo, firsts[key], solution)
        return solved


class _Kept(NamedTuple):
    solution: Solution
    head: Snapshot

    def answers_for(self, head: object, classifier: Scoring[Any, Any], item: object) -> bool:
        """A head that is only equal to this one may hold other objects. But a finder may make one for each call."""
        if is_same(self.head.subject, head):
            return True
        variable = self.solution._variable(classifier, item)
        return variable is not None and is_same(variable.item, item)


def _keep(memo: Memo, head: object, solution: Solution) -> _Kept:
    memo.put(key_for(head), kept := _Kept(solution, Snapshot(head)))
    return kept


def _recalled(memo: Memo, head: object) -> _Kept | None:
    if (found := memo.get(key_for(head))) is MISSING:
        return None
    kept: _Kept = found
    if kept.head.is_unchanged():
        return kept
    # Applications often refill one object. Any `cached` value may have come from what it held before.
    modes.current.mode.forget()
    return None
