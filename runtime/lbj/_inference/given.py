"""Scores that the caller gives, in place of a classifier's or a factor's own."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.scoring import IMPOSSIBLE, Scorer
from lbj._errors import ConstraintError, brief
from lbj._features.labels import Labels, in_order_of
from lbj._features.values import as_numbers
from lbj._inference.invocables import FactorCore
from lbj._inference.objective import FactorTemplate, Objective
from lbj._inference.solution import scorer_of
from lbj._inference.variables import ScoreSource
from lbj._learners.base import Row
from lbj._logic.factors import Potential
from lbj._packages.memo import key_for
from lbj.data._frames import as_objects

Scores: TypeAlias = Mapping[Any, Any]


class Table(NamedTuple):
    """The scores of one classifier or factor."""

    owner: Scorer | FactorCore
    # Each object's row, by its key. None for a factor that has one table for all its instances.
    rows: dict[Hashable, int] | None
    # As it was given, and as numbers.
    given: Any
    values: NDArray[np.float64]
    labels: Labels

    def row_of(self, item: object) -> int:
        if self.rows is None:
            return 0
        if (row := self.rows.get(key_for(item))) is None:
            raise ConstraintError(f"The scores of {self.owner.name} have no row for {brief(item)}.")
        return row

    def check_axes(self, labels: Sequence[Labels]) -> None:
        wanted = (*([] if self.rows is None else [len(self.values)]), *map(len, labels))
        if self.values.shape != wanted:
            raise ConstraintError(f"The scores of {self.owner.name} need the shape {wanted}, not {self.values.shape}.")


def instance_of(arguments: tuple[Any, ...]) -> object:
    """What stands for an instance of a factor among the objects."""
    return arguments[0] if len(arguments) == 1 else arguments


def tables_in(scores: object, objective: Objective) -> dict[Any, Table]:
    if not isinstance(scores, Mapping):
        raise ConstraintError(f"scores is a dict, such as {{Tag: (objects, array)}}, not {brief(scores)}.")
    known = {*objective.owner.classifiers, *objective.owner.reached(through_models=True)}
    tables = {}
    for key, given in scores.items():
        if not isinstance(owner := scorer_of(key), Scorer | FactorCore) or owner not in known:
            raise ConstraintError(f"{brief(key)} is no classifier or factor that {objective.owner.name} names.")
        if owner in tables:
            raise ConstraintError(f"{owner.name} is given scores twice.")
        tables[owner] = _table(owner, given)
    return tables


def _table(owner: Scorer | FactorCore, given: Any) -> Table:
    objects, array = given if isinstance(given, tuple) and len(given) == 2 else (None, given)
    if isinstance(array, list | tuple) and any(getattr(row, "requires_grad", False) for row in array):
        raise ConstraintError(f"The scores of {owner.name} are a list of tensors. Make them one, with torch.stack.")
    values = as_numbers(array, np.float64)
    if values is None or (objects is None and isinstance(owner, Scorer)):
        raise ConstraintError(f"The scores of {owner.name} are its objects and an array, not {brief(given)}.")
    labels = Labels() if isinstance(owner, FactorCore) else owner.declared or Labels(owner.labels())
    rows, values = None, in_order_of(labels, array, values) if isinstance(owner, Scorer) else values
    if objects is not None:
        if hasattr(objects, "columns") and as_objects(objects) is not objects:
            raise ConstraintError(
                f"A frame can give the objects of {owner.name}'s scores only if it is the heads too, since its rows "
                "are new objects each time. Make a list of them, and use that in both places."
            )
        objects = list(objects)
        wanted = (len(objects), len(labels))
        if isinstance(owner, Scorer) and values.shape != wanted:
            raise ConstraintError(
                f"The scores of {owner.name} need the shape {wanted}, for its objects and its labels, "
                f"not {values.shape}."
            )
        if values.shape[:1] != wanted[:1]:
            raise ConstraintError(f"{owner.name} has {len(objects):,} objects, and scores of shape {values.shape}.")
        rows = _rows_of(objects)
    if not (is_sound := values < np.inf if isinstance(owner, Scorer) else np.isfinite(values)).all():
        place = "" if objects is None else f" for {brief(objects[np.argwhere(~is_sound)[0, 0]])}"
        raise ConstraintError(f"The scores of {owner.name} have {values[~is_sound][0]}{place}.")
    if objects is not None and rows is not None and len(rows) < len(objects):
        _check_repeats(owner.name, objects, rows, values)
    return Table(owner, rows, array, values, labels)


def _rows_of(objects: list[Any]) -> dict[Hashable, int]:
    try:
        return dict(zip(objects, itertools.count()))
    except TypeError:
        return dict(zip(map(key_for, objects), itertools.count()))


def _check_repeats(name: str, objects: list[Any], rows: Mapping[Hashable, int], values: NDArray[np.float64]) -> None:
    for row, item in enumerate(objects):
        if not np.array_equal(values[row], values[other := rows[key_for(item)]]):
            raise ConstraintError(
                f"Rows {row} and {other} of the scores of {name} differ, but both are for {brief(item)}. "
                "Equal objects are one variable: pair each with its number to tell them apart."
            )


class _GivenTemplate(FactorTemplate):
    def take(self, table: Table, is_blank: bool) -> None:
        table.check_axes(self.labels)
        self._given = table
        self.shared = Potential(np.zeros(table.values.shape[table.rows is not None :])) if is_blank else None
        if table.rows is None and not is_blank:
            self.shared = Potential(table.values)

    def potential(self, arguments: tuple[Any, ...]) -> Potential:
        return Potential(self._given.values[self._given.row_of(instance_of(arguments))])


class Given(Objective):
    """Another objective, but for these tables. If it `is_blank` they all count as 0, and have no normalizers."""

    def __init__(self, usual: Objective, tables: Mapping[Any, Table], *, is_blank: bool = False) -> None:
        super().__init__(usual.owner, usual.model, usual.normalizers)
        self.usual, self._tables, self._is_blank = usual, tables, is_blank
        self.obeys_patterns, self.new_tags = usual.obeys_patterns and not is_blank, usual.new_tags
        self.parts = [Given(part, tables, is_blank=is_blank) for part in usual.parts]

    @property
    def holder_of_compiled_rules(self) -> Objective | None:
        """A compiled head has its factors' tables, and no classifier's scores."""
        return None if any(isinstance(each, FactorCore) for each in self._tables) else self.usual

    def labels(self, classifier: Scorer) -> Labels | None:
        return self._tables[classifier].labels if classifier in self._tables else super().labels(classifier)

    def sharpness_of(self, classifier: Scorer) -> float:
        return 1.0 if classifier in self._tables else super().sharpness_of(classifier)

    def batch_size(self, classifier: Scorer) -> int | None:
        return None if classifier in self._tables else super().batch_size(classifier)

    def source(self, classifier: Scorer) -> ScoreSource | None:
        if classifier not in self._tables:
            return super().source(classifier)
        table, source = self._tables[classifier], None
        if classifier.is_multi or classifier.allowed:
            pass
        elif self._is_blank:
            source = ScoreSource(table.labels)
        elif self.normalizer(classifier) is None and (table.values > IMPOSSIBLE).any(axis=1).all():
            source = ScoreSource.of_array(
                table.labels, np.ascontiguousarray(table.values), table.rows or {}, table.row_of
            )
        self.sources[classifier] = source
        return source

    def _scorer(self, classifier: Scorer) -> Callable[[Any, Row | None], Row]:
        if (table := self._tables.get(classifier)) is None:
            return super()._scorer(classifier)
        if self._is_blank:
            return lambda item, raw: classifier.finished((table.labels, [0.0] * len(table.labels)), item, None)
        normalizer = None if (chosen := self.normalizer(classifier)) is None else classifier.on_lists(chosen)

        def score(item: Any, raw: Row | None) -> Row:
            scores = table.values[table.row_of(item)].tolist()
            if not classifier.is_multi and max(scores) == IMPOSSIBLE:
                raise ConstraintError(f"The scores of {classifier.name} leave no label possible for {brief(item)}.")
            return classifier.finished((table.labels, scores), item, normalizer)

        return score

    def template(
        self, factor: FactorCore, classifiers: tuple[Scorer, ...], labels: tuple[Labels, ...]
    ) -> FactorTemplate:
        if factor not in self._tables:
            return super().template(factor, classifiers, labels)
        template = _GivenTemplate(self, factor, classifiers, labels)
        template.take(self._tables[factor], self._is_blank)
        return template
