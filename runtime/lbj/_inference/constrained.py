"""`Inference(Name)`: a classifier whose answers obey an inference's rules."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

from lbj._classifiers import modes
from lbj._classifiers.base import Classifier, In, Out
from lbj._classifiers.caching import remembering
from lbj._classifiers.memo import MISSING, Memo, key_for
from lbj._classifiers.package import Package
from lbj._classifiers.scoring import Scoring
from lbj._classifiers.written import sense_result
from lbj._inference.inference import Inference
from lbj._inference.solution import Solution
from lbj._metrics.measures import Metric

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
        self._compute = remembering(name, self._answer, cached, field)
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
                else classifier(item)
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
        if (solution := _recalled(solutions, head)) is None:
            _keep(solutions, head, solution := self._inference.solve(head))
        return self._checked(solution[self._unconstrained, item])

    def _checked(self, answer: Any) -> Any:
        if self._declared is not None:
            for label in answer if isinstance(answer, frozenset) else [answer]:
                self._declared.index(self.name, label)
        return answer

    def _batch(self, items: Iterable[In], positions: Sequence[int] | None) -> list[Out]:
        if self._has_field:
            return super()._batch(items, positions)
        listed = list(items)
        with modes.predicting():
            heads = self._each(self._head_of, listed, positions)
            solutions = self._solved({key_for(head): head for head in heads if head is not None})
            return [
                self._checked(self.local(item) if head is None else solutions[key_for(head)][self._unconstrained, item])
                for item, head in zip(listed, heads, strict=True)
            ]

    def _solved(self, heads: dict[Hashable, object]) -> dict[Hashable, Solution]:
        memo = self._solutions()
        solutions = {key: found for key, head in heads.items() if (found := _recalled(memo, head)) is not None}
        unsolved = [key for key in heads if key not in solutions]
        for key, solution in zip(unsolved, self._inference.solve_all(heads[key] for key in unsolved), strict=True):
            _keep(memo, heads[key], solution)
            solutions[key] = solution
        return solutions


def _keep(memo: Memo, head: object, solution: Solution) -> None:
    # A dict goes by identity, and applications often refill one.
    memo.put(key_for(head), (solution, list(head.values()) if isinstance(head, dict) else None))


def _recalled(memo: Memo, head: Any) -> Solution | None:
    if (kept := memo.get(key_for(head))) is MISSING:
        return None
    values = kept[1]
    is_same = values is None or (len(values) == len(head) and all(map(operator.is_, values, head.values())))
    solution: Solution = kept[0]
    return solution if is_same else None
