"""Classifiers whose scores come from a body: an outside model, or a rule."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lbj._classifiers.scoring import IMPOSSIBLE, Scorer
from lbj._errors import FeatureError, LbjError, brief
from lbj._features.labels import Labels, check_not_mixed, in_order_of
from lbj._features.values import Value, as_discrete, as_numbers, text_of
from lbj._learners.base import Row
from lbj._locks import cached_property
from lbj._packages import modes
from lbj._packages.calls import this_call
from lbj._packages.memo import GENERATION, MISSING, Memo
from lbj._packages.results import Results
from lbj._packages.store import Store
from lbj._storage.calibration import CalibrationModel

_LAYOUTS_KEPT = 1024


class ScoredCore(Scorer):
    def __init__(
        self,
        *head: Any,
        score: Callable[[Any], Any],
        batch_size: Callable[[], object] | None = None,
        cached: bool = False,
        field: str | None = None,
        **declaration: Any,
    ) -> None:
        super().__init__(*head, cached=cached, field=field, **declaration)
        self._score, self._make_batch_size = score, batch_size
        self._has_field = field is not None
        self._rows = Results(self.instance, GENERATION) if cached or field is not None else None
        # For each set of keys that the body has returned: the labels, and the place of each key among them.
        self._layouts = Memo(_LAYOUTS_KEPT)
        if self.clauses.calibrate_on is not None:
            self.store = Store(self.package, self.name, self._from_bytes, None)

    def _from_bytes(self, content: bytes, origin: str) -> CalibrationModel:
        return CalibrationModel.from_bytes(content, self.name, origin)

    @cached_property
    def own_batch_size(self) -> int | None:
        size = self._make_batch_size and self._make_batch_size()
        if size is None or (type(size) is int and size > 0):
            return size
        raise LbjError(f"{self.name}'s batch size must be a whole number, 1 or more, not {brief(size)}.")

    def own_row(self, item: Any) -> Row:
        return self.own_rows([item])[0]

    def own_rows(self, items: Sequence[Any]) -> list[Row]:
        """The scores of some objects, which must fit in one batch."""
        if self._rows is not None:
            return self._rows.each(items, self._computed)
        # Unless it is `cached`, its body may stand for a network that is being trained.
        rows, call = self._computed(items), this_call()
        call.unsteady_reads += 1
        if call.log is not None:
            call.log.append(lambda: self._still_gives(items, rows))
        return rows

    def _still_gives(self, items: Sequence[Any], rows: list[Row]) -> bool:
        with modes.predicting():
            pairs = zip(self.own_rows(items), rows, strict=True)
        return all(now[1] == then[1] and now[0].values == then[0].values for now, then in pairs)

    def _computed(self, items: Sequence[Any]) -> list[Row]:
        if self.own_batch_size is None:
            return [self._row_from(self._score(item)) for item in items]
        results = self._score(list(items))
        if isinstance(results, Mapping) or not isinstance(results, Iterable):
            raise FeatureError(f"{self.name} scores a batch, so it must return a list, not {brief(results)}.")
        table = as_numbers(results, np.float64) if len(getattr(results, "shape", ())) == 2 else None
        table = table if table is None or self.declared is None else in_order_of(self.declared, results, table)
        rows = [self._row_from(result) for result in (results if table is None else table)]
        if len(rows) != len(items):
            raise FeatureError(f"{self.name} was given {len(items)} objects, and returned scores for {len(rows)}.")
        return rows

    def _row_from(self, result: object) -> Row:
        if not isinstance(result, (dict, Mapping)) and (hasattr(result, "shape") or isinstance(result, list | tuple)):
            return self._row_from_array(result)
        if not isinstance(result, (dict, Mapping)):
            raise FeatureError(f"{self.name} must return a mapping of label to score, not {brief(result)}.")
        keys = (*result, *map(type, result))
        layout = self._layouts.get(keys)
        if layout is MISSING:
            self._layouts.put(keys, layout := self._layout(result))
        labels, places = layout
        scores = [IMPOSSIBLE] * len(labels.values)
        for place, score in zip(places, result.values(), strict=True):
            scores[place] = score if type(score) is float and score < math.inf else self._number(score)
        if not self.is_multi and max(scores, default=IMPOSSIBLE) == IMPOSSIBLE:
            raise FeatureError(f"{self.name} returned {brief(result)}, which leaves no label possible.")
        return labels, scores

    def _row_from_array(self, result: object) -> Row:
        if self.declared is None:
            raise FeatureError(
                f"{self.name} must return a mapping of label to score, not {brief(result)}. "
                "For an array, declare the labels in its order: discrete{*LABELS}."
            )
        array = as_numbers(result, np.float64)
        if array is None or array.shape != (len(self.declared),):
            given = brief(result) if array is None else f"an array of shape {array.shape}"
            raise FeatureError(f"{self.name} has {len(self.declared)} labels, but its scores are {given}.")
        scores = [
            score if score < math.inf else self._number(score)
            for score in in_order_of(self.declared, result, array).tolist()
        ]
        if not self.is_multi and max(scores) == IMPOSSIBLE:
            raise FeatureError(f"{self.name} returned {brief(scores)}, which leaves no label possible.")
        return self.declared, scores

    def _layout(self, keys: Iterable[object]) -> tuple[Labels, list[int]]:
        by_text: dict[str, Value] = {}
        for key in keys:
            label = as_discrete(self.name, key)
            if label is None:
                raise FeatureError(f"{self.name} gave a score to None, which is not a label.")
            check_not_mixed(self.name, label, by_text.setdefault(text_of(label), label))
        labels = self.declared or Labels().extended(by_text.values())
        return labels, [labels.index(self.name, label) for label in by_text.values()]

    def _number(self, score: Any) -> float:
        try:
            if not isinstance(score, str | bytes) and float(score) < math.inf:
                return float(score)
        except (TypeError, ValueError, OverflowError):
            pass
        raise FeatureError(f"{self.name} gave the score {brief(score)}. A score is finite, or -inf for impossible.")

    def own_batch(self, items: Iterable[Any], positions: Callable[[int], int] | None, threads: int) -> list[Any]:
        if self.own_batch_size is None or self._has_field or self.active_deferral:
            return super().own_batch(items, positions, threads)
        return self.in_batches(items, self.own_batch_size)
