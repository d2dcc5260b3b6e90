"""An inference's weights, as a vector to read and write."""

from __future__ import annotations

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Protocol, Self

import numpy as np

from lbj._classifiers.learned import LearnedCore
from lbj._classifiers.scoring import Scorer
from lbj._errors import LbjError, MissingKey, NotTrained, brief, did_you_mean
from lbj._features.labels import Labels
from lbj._features.values import as_real, text_of
from lbj._inference.inference import InferenceCore
from lbj._inference.invocables import VIOLATED
from lbj._inference.objective import Objective
from lbj._inference.solution import scorer_of
from lbj._joint.model import LARGEST_DEFAULT, JointModel
from lbj._joint.tables import UNKNOWN, WeightTable
from lbj._joint.vectors import FIXED, Cell, Key, Vector, cell_of, cells_of, vector_of
from lbj._learners.linear.fit import BIAS_ID


class _Draft(Protocol):
    objective: Objective

    def changing(self) -> contextlib.AbstractContextManager[None]: ...

    def replace(self, model: JointModel) -> None: ...


class InferenceWeights(Vector):
    """The weights that an inference has now. The first write gives it its own copy of its classifiers'."""

    def __init__(self, inference: InferenceCore, draft: _Draft | None = None) -> None:
        """With a `draft`, these are the draft's weights, and the inference's own model is left alone."""
        self._inference, self._draft, self._holder = inference, draft, draft or inference.store

    @property
    def _objective(self) -> Objective:
        return (self._draft or self._inference).objective

    @property
    def _cells(self) -> dict[Cell, float]:  # type: ignore[override]
        for table in self._objective.tables().values():
            if len(table.lexicon):
                table.lexicon.check_has_names()
        return self._stored_cells()

    def _stored_cells(self) -> dict[Cell, float]:
        """A feature may be a digest here, which only its own table knows."""
        objective = self._objective
        cells: dict[Cell, float] = {
            (objective.penalty_name(key), (), None): weight for key, weight in objective.learned_penalties().items()
        }
        for name, table in objective.tables().items():
            sizes, columns, _ = table.weights.arrays()
            if table.weights.shared is not None:
                # Smoothing gives every feature a weight for every label.
                sizes = np.full(len(table.lexicon) + 1, table.weights.label_count, np.int32)
                columns = np.tile(np.arange(table.weights.label_count, dtype=np.int32), len(sizes))
            features = np.repeat(np.arange(len(sizes)) + BIAS_ID, sizes).tolist()
            places = (
                zip(*(axis.tolist() for axis in np.unravel_index(columns, [*map(len, table.labels)])), strict=True)
                if len(columns)
                else ()
            )
            for feature, column, indexes in zip(features, columns.tolist(), places, strict=True):
                labels = tuple(each.values[index] for each, index in zip(table.labels, indexes, strict=True))
                key = None if feature == BIAS_ID else table.lexicon.stored_key(feature)
                cells[name, labels, key] = objective.model.default + table.weights.get(feature, column)
        return cells

    def __len__(self) -> int:
        return len(self._stored_cells())

    def __contains__(self, key: Any) -> bool:
        name, labels, feature = self._named(key)
        if feature is not None and (table := self._objective.tables().get(name)) is not None:
            feature = table.lexicon.stored_as(feature)
        return (name, labels, feature) in self._stored_cells()

    def __repr__(self) -> str:
        return f"<the weights of {self._inference.name}>"

    def _named(self, key: Key) -> Cell:
        owner, labels, feature = cell_of(key)
        return owner if isinstance(owner, str) else self._objective.name_of(scorer_of(owner)), labels, feature

    def __getitem__(self, key: Key) -> float:
        """A weight that was never set has the default value."""
        return self._reader()(self._checked(self._named(key)))

    def _checked(self, cell: Cell) -> Cell:
        name, labels, _ = cell
        arities = {FIXED[0]: 0, **self._objective.arities()}
        if (arity := arities.get(name, arities.get(name.partition("(")[0]))) is None:
            raise MissingKey(f"{self._inference.name} has no weights for {name}.{did_you_mean(name, arities)}")
        if name.partition("(")[0] in self._objective.generic_factors() and (
            not name.endswith(")") or name.count(", ") + 1 != arity
        ):
            example = f"{name.partition('(')[0]}({', '.join(['Tag'] * arity)})"
            raise MissingKey(f'The weights of {name} go by the classifier of each variable, as in "{example}".')
        if labels != VIOLATED.values and any(each.name == name for each in self._inference.featured.values()):
            raise MissingKey(f'{name} has features, so its weights are named ["{name}", "violated", feature].')
        if arity != len(labels) or None in labels:
            raise MissingKey(f"A weight of {name} takes {arity} label{'s' * (arity != 1)}, not {brief(labels)}.")
        return cell

    def _reader(self) -> Callable[[Cell], float]:
        objective = self._objective
        tables, penalties, default = objective.tables(), objective.learned_penalties(), objective.model.default

        def read(cell: Cell) -> float:
            name, labels, key = cell
            if not labels:
                return 1.0 if cell == FIXED else penalties[objective.penalty_key(name)]
            if (table := tables.get(name)) is None or (column := _column(table, labels)) == UNKNOWN:
                return default
            feature = BIAS_ID if key is None else table.lexicon.find(key)
            return default if feature is None else default + table.weights.get(feature, column)

        return read

    def __setitem__(self, key: Key, weight: float) -> None:
        cell = self._checked(self._named(key))
        self._check_labels(cell)
        self._write({cell: self._number(weight)}, adds=False)

    def _check_labels(self, cell: Cell) -> None:
        """A mistyped label would otherwise become a new one."""
        (name, labels, _), objective = cell, self._objective
        table = objective.tables().get(name)
        for place, label in enumerate(labels):
            if table is not None and table.labels[place].find(label) is not None:
                continue
            known = [*map(self._labels_of, self._classifiers_at(name, place))]
            if known and None not in known:
                allowed = Labels().extended({value for each in known if each for value in each.values})
                if allowed.find(label) is None:
                    raise MissingKey(
                        f"{brief(label)} is not among the labels of {name}: {brief(list(allowed.values))}."
                        f"{did_you_mean(text_of(label), allowed.by_text)}"
                    )

    def _classifiers_at(self, name: str, place: int) -> list[Scorer]:
        """The classifiers that this variable of a classifier or a factor may belong to."""
        inference, name_of = self._inference, self._objective.name_of
        if factor := next((each for each in inference.own if name_of(each) == name), None):
            return factor.classifiers
        own = name.partition("(")[2].removesuffix(")").split(", ")[place] or name
        return [each for each in inference.classifiers if name_of(each) == own]

    def _labels_of(self, classifier: Scorer) -> Labels | None:
        """None unless a declaration or training has settled them."""
        if classifier.declared is not None or not isinstance(classifier, LearnedCore):
            return classifier.declared
        objective = self._objective
        owned = objective.plain.labels(classifier)
        if owned is not None and (self._inference.clauses.learner or objective.holders(classifier)):
            return owned
        with contextlib.suppress(NotTrained):
            model = classifier.store.load()
            if not model.predictor.is_open:
                return model.labels.extended(owned.values if owned else ())
        return None

    def __iadd__(self, change: Vector) -> Self:
        if not isinstance(change, Vector):
            raise LbjError(f"Only a vector, such as p.features(a), can be added to weights, not {brief(change)}.")
        self._write({cell: self._number(value) for cell, value in cells_of(change).items() if cell != FIXED}, adds=True)
        return self

    def __isub__(self, change: Vector) -> Self:
        return self.__iadd__(-change)

    def __rmatmul__(self, other: Vector) -> float:
        return self @ other

    def copy(self) -> Vector:
        return vector_of(self._cells)

    def __copy__(self) -> Vector:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Vector:
        return self.copy()

    @property
    def default(self) -> float:
        """The weight of every feature and combination that has none of its own."""
        return self._objective.model.default

    @default.setter
    def default(self, weight: float) -> None:
        with self._holder.changing():
            model, weight = self._owned(), self._number(weight)
            if abs(weight) > LARGEST_DEFAULT:
                raise LbjError(
                    f"The default weight must be within {LARGEST_DEFAULT:,} of 0, or the others would lose their "
                    "precision. To forbid something, use a rule or `allowed`."
                )
            tables = {name: table.shifted(model.default - weight) for name, table in model.tables.items()}
            self._holder.replace(dataclasses.replace(model, tables=tables, default=weight))

    def _number(self, weight: object) -> float:
        return as_real(f"A change to {self._inference.name}.weights", weight) or 0.0

    def _owned(self) -> JointModel:
        objective = self._objective
        model = objective.model
        copies = {
            name: each.extended(name, each.labels)
            for name, each in objective.tables().items()
            if name not in model.tables
        }
        for classifier in (each for name, each in objective.weighted().items() if name in copies):
            model = dataclasses.replace(model, conventions=objective.conventions_with(classifier, model.conventions))
        return dataclasses.replace(model, tables=model.tables | copies, penalties=dict(model.penalties))

    def _write(self, cells: Mapping[Cell, float], *, adds: bool) -> None:
        by_owner: defaultdict[str, list[Cell]] = defaultdict(list)
        for cell in cells:
            by_owner[cell[0]].append(cell)
        by_owner.pop(FIXED[0], None)
        with self._holder.changing():
            model, objective, read = self._owned(), self._objective, self._reader()
            # All are checked before any is written.
            for name, own in by_owner.items():
                if self._checked(own[0])[1]:
                    model.tables[name] = self._table_for(model, name, {cell[1] for cell in own})
                for cell in own:
                    self._number(cells[cell] + read(cell) if adds else cells[cell])
            for name, own in by_owner.items():
                if not own[0][1]:
                    model.penalties[objective.penalty_key(name)] = cells[own[0]] + (read(own[0]) if adds else 0)
                    continue
                table = model.tables[name]
                for cell in own:
                    feature, column = (
                        BIAS_ID if cell[2] is None else table.lexicon.add(cell[2]),
                        _column(table, cell[1]),
                    )
                    table.weights.set(
                        feature, column, cells[cell] + (table.weights.get(feature, column) if adds else -model.default)
                    )
            self._holder.replace(model)

    def _table_for(self, model: JointModel, name: str, combinations: set[tuple[Any, ...]]) -> WeightTable:
        labels = [Labels().extended({*column}) for column in zip(*combinations, strict=True)]
        classifier = self._objective.weighted().get(name)
        if isinstance(classifier, LearnedCore) and classifier.declared is not None:
            for label in labels[0].values:
                classifier.declared.index(name, label)
        if (table := model.tables.get(name)) is None:
            return WeightTable.blank(name, labels)
        is_known = all(new.by_text.keys() <= own.by_text.keys() for own, new in zip(table.labels, labels, strict=True))
        return table if is_known else table.extended(name, labels)


def assign(weights: InferenceWeights, vector: Vector) -> None:
    """`inference.weights = vector`."""
    if not isinstance(vector, Vector):
        raise LbjError(f"Weights can be set only to a vector, not to {brief(vector)}.")
    # `+=` has already done its work.
    if getattr(vector, "_holder", None) is not weights._holder:  # noqa: SLF001
        defaults = dict.fromkeys(weights._stored_cells(), weights.default)  # noqa: SLF001
        weights._write(defaults | cells_of(vector), adds=False)  # noqa: SLF001


def _column(table: WeightTable, labels: tuple[Any, ...]) -> int:
    column = 0
    for own, label in zip(table.labels, labels, strict=True):
        if (index := own.find(label)) is None:
            return UNKNOWN
        column = column * len(own) + index
    return column
