"""What can be trained. A trainer extracts examples once, as bytes, and then makes and scores any number of fits.

A fitting needs only those bytes, and none of the user's objects or files, so it can be sent to a worker.
"""

from __future__ import annotations

import contextlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj import _grids as grids
from lbj._classifiers.learned import DEFAULT_ROUNDS, LearnedCore, check_rounds
from lbj._classifiers.splitting import check_named
from lbj._errors import LbjError, TrainingError
from lbj._features.examples import Rows
from lbj._features.scratch import Content
from lbj._learners.base import Progress
from lbj._metrics.measures import Metric
from lbj._packages import modes
from lbj._packages.calls import outside_call, supplied
from lbj._packages.store import Store
from lbj._parameters import spelled
from lbj._records import record
from lbj._storage.calibration import Calibration
from lbj._storage.conventions import Conventions
from lbj._training.folds import Validation
from lbj._training.recipes import Recipe
from lbj.data._parts import Parts

if TYPE_CHECKING:
    from lbj._inference.inference import InferenceCore

# By the names of a classifier and of its metric.
Scores: TypeAlias = Mapping[tuple[str, str], float]
# Takes the name of a field of `ClauseFunctions`, or "" for the declaration itself.
# Errors inside the context are blamed on that clause.
Blaming: TypeAlias = Callable[[str], AbstractContextManager[None]]
# What each voter did, by the name of the classifier that it votes for.
Voters: TypeAlias = dict[str, list[Any]]
# Counts objects as they pass.
Counting: TypeAlias = Callable[[Iterable[Any]], AbstractContextManager[Iterable[Any]]]


@record
class Extraction:
    content: Content
    summary: str
    # JSON, for the build to warn from.
    facts: dict[str, Any]


@record
class Extent:
    """How many examples or heads there are, where the reader marked folds, and where each sentence starts."""

    count: int
    fold_starts: Sequence[int]
    unit_starts: Sequence[int] = ()


@record
class HeldOut:
    """What fits are scored on."""

    objects: Sequence[Any]
    gold: Sequence[Any] = ()
    # Which of the extracted examples these are, if they are a fold.
    mask: NDArray[np.bool_] | None = None
    # Whether a fitting can predict for them from rows: these, or else the fold's. If not, each model is called.
    by_rows: bool = False
    rows: Rows | None = None
    # If other models have seen this fold: their replacements, by store, and the examples extracted with those.
    stand_ins: Mapping[Store[Any], Any] = field(default_factory=dict)
    content: Content | None = None


@record
class Fitted:
    """A model, or its predictions for the held-out rows, or why training failed."""

    model: bytes = b""
    predictions: list[Any] | None = None
    failure: str | None = None
    remarks: Sequence[str] = ()
    warnings: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Fitting(ABC):
    """One run of training, which gives a result after each of these ascending numbers of rounds."""

    recipe: Recipe
    rounds: Sequence[int]
    left_out: NDArray[np.bool_] | None = None
    # A trial's failure is one of its results. That of the final fitting, whose model is kept, is raised.
    is_final: bool = False
    # A final fitting estimates its model's temperature, unless it is given one.
    calibration: Calibration | None = None

    # Whether it needs the user's objects after all, and so must run in the process that made it.
    needs_objects: ClassVar[bool] = False

    @abstractmethod
    def _fit(self, content: Content, progress: Progress) -> Iterator[Fitted]: ...

    def __call__(self, content: Content, progress: Progress) -> list[Fitted]:
        results: list[Fitted] = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default", UserWarning)
            try:
                results += self._fit(content, progress)
            except TrainingError as error:
                if self.is_final:
                    raise
                results += [Fitted(failure=str(error))] * (len(self.rounds) - len(results))
        # What a library says of its own future is for lbjc to act on.
        told = (each for each in caught if not issubclass(each.category, DeprecationWarning))
        messages = list(dict.fromkeys(" ".join(str(each.message).split()) for each in told))
        return [replace(each, warnings=messages) for each in results]


@dataclass
class Trainer(ABC):
    core: LearnedCore | InferenceCore
    blaming: Blaming = field(default=lambda clause: nullcontext())

    # What progress and summaries count: examples or heads.
    unit: ClassVar[str]

    def grid(self, identity: Callable[[Any], str] = spelled) -> list[Recipe]:
        """The recipe at each point. `identity` is equal for learners that must train alike."""
        with self.blaming("learner"):
            return [replace(recipe, point=point) for point, recipe in grids.grid(lambda: self._present(identity))]

    def recipe_at(self, point: grids.Point) -> Recipe:
        with grids.at(point):
            return replace(self._present(spelled), point=point)

    def _present(self, identity: Callable[[Any], str]) -> Recipe:
        with self.blaming("learner"):
            known_as = identity(learner := self.core.chosen_learner())
        with self.blaming("rounds"):
            rounds = self.core.clauses.rounds() if self.core.clauses.rounds else DEFAULT_ROUNDS
            check_rounds(self.core.name, rounds)
        return self._completed(Recipe({}, learner, known_as, int(rounds) if learner and learner.takes_rounds else 1))

    @abstractmethod
    def _completed(self, recipe: Recipe) -> Recipe:
        """The recipe, with what the other clauses give at the present point of the grid."""

    def check_tokenizer(self, conventions: Conventions | None = None) -> None:
        """Check the declaration's own `tokenizedby`, or with `conventions`, that the examples were split as it says."""
        with self.blaming("tokenizer"):
            if conventions is None:
                _ = self.core.own_tokenizer
            else:
                check_named(self.core.name, self.core.tokenizer(), conventions)

    def validation(self) -> Validation | None:
        with self.blaming("validation"):
            return Validation(**self.core.clauses.validation()) if self.core.clauses.validation else None

    @abstractmethod
    def tuning_metric(self) -> Metric: ...

    @abstractmethod
    def extract(
        self, recipes: Sequence[Recipe], counting: Counting, objects: Iterable[Any] | None = None
    ) -> Extraction:
        """Extract examples that suit all these recipes, from `objects` or else from the `from` clause."""

    def given(self) -> Iterable[Any]:
        """What the `from` clause gives. It stays `Parts` only if the parts can be extracted separately."""
        with self.blaming("train_on"), self._reading():
            given = self.core.given("from")
            return given if isinstance(given, Parts) and not self._has_votes() else supplied(given)

    def objects_of(self, parts: Parts[Any], name: str) -> Iterable[Any]:
        with self.blaming("train_on"), self._reading():
            return supplied(outside_call(lambda: parts.part(name)))

    def _reading(self) -> AbstractContextManager[None]:
        return nullcontext()

    @abstractmethod
    def _has_votes(self) -> bool:
        """Whether any labels come from votes. Those are weighed over all the data, so parts cannot be separate."""

    # Data in parts. Each part gives a shard and some facts. A part whose facts conflict with the others' is extracted
    # again, with demands that make it agree.

    @abstractmethod
    def extract_part(self, recipes: Sequence[Recipe], objects: Iterable[Any], demands: Any) -> Extraction:
        """Extract one part. `demands` is None the first time, and then what the method `demands` gave for it."""

    @abstractmethod
    def demands(self, facts: Sequence[Any]) -> list[Any]:
        """For each part, as JSON: what it must take into account, or None if its shard will do."""

    @abstractmethod
    def summed_up(self, parts: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The summary and the facts of the whole, from the facts of each part by its name."""

    @abstractmethod
    def merged(self, shards: Sequence[Content], facts: Mapping[str, Any]) -> Content:
        """The examples of the whole, which has these facts."""

    @abstractmethod
    def own_objects(self, content: Content) -> list[Any]:
        """The objects whose examples are in `content`, read again."""

    @abstractmethod
    def extent(self, content: Content) -> Extent: ...

    def splits(self, content: Content, recipes: Sequence[Recipe]) -> list[HeldOut]:
        """What tuning scores on: the folds of `cval`, or the objects of `tuneOn`."""
        if (validation := self.validation()) is None:
            with self.blaming("tune_on"):
                return [self.held_out(content, recipes, self.core.read("tuneOn"))]
        extent = self.extent(content)
        with self.blaming("validation"):
            fold_of = validation.assign(extent.count, extent.fold_starts, extent.unit_starts)
        with self.blaming("train_on"):
            whole = self._own_examples(content, recipes)
        return [
            HeldOut(_among(whole.objects, mask), _among(whole.gold, mask), mask, whole.by_rows)
            for mask in (fold_of == fold for fold in range(validation.folds))
        ]

    @abstractmethod
    def _own_examples(self, content: Content, recipes: Sequence[Recipe]) -> HeldOut:
        """All the extracted examples, to be cut into folds. Their objects are read again if they are needed."""

    def held_out(self, content: Content, recipes: Sequence[Recipe], objects: Sequence[Any]) -> HeldOut:
        return HeldOut(objects)

    @abstractmethod
    def fitting(self, held_out: HeldOut | None, **settings: Any) -> Fitting:
        """`settings` are the fields of `Fitting`."""

    @abstractmethod
    def score(self, held_out: HeldOut, metric: Metric | None, predictions: list[Any] | None = None) -> Scores:
        """Score these predictions, or else the present model. Without `metric`, each classifier has its own."""

    def lacks_examples(self) -> bool:
        """Whether it learns only from descriptions or a guide, so that its `from` clause is an empty stand-in."""
        clauses = self.core.clauses
        with modes.entered(modes.Mode()):
            return (
                bool(clauses.descriptions or clauses.unlabelled)
                and clauses.train_on is not None
                and clauses.train_on() == ()
            )

    def score_fit(self, fitted: Fitted, held_out: HeldOut, recipe: Recipe, metric: Metric | None) -> Scores:
        with standing_in_all(held_out.stand_ins), self.standing_in(fitted, recipe):
            return self.score(held_out, metric, fitted.predictions)

    @contextlib.contextmanager
    def standing_in(self, fitted: Fitted, recipe: Recipe) -> Iterator[None]:
        """Let a trial's model answer for the declaration, if the trial gave one."""
        store: Store[Any] = self.core.store
        with self.blaming(""), contextlib.ExitStack() as stack:
            if fitted.predictions is None:
                model = store.decode(fitted.model, "a trial's model")
                # Recipes that differ only in their normalizers share a trial.
                model.point = recipe.point
                stack.enter_context(store.standing_in(model))
            yield


@contextlib.contextmanager
def standing_in_all(models: Mapping[Store[Any], Any]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for store, model in models.items():
            stack.enter_context(store.standing_in(model))
        yield


def _among(values: Sequence[Any], mask: NDArray[np.bool_]) -> list[Any]:
    return [values[index] for index in np.flatnonzero(mask).tolist()] if len(values) else []


def check_same_again(is_same: bool) -> None:
    if not is_same:
        raise LbjError(
            "The `from` clause was read again, to call the model of each fold, and gave other examples. "
            "The reader must give the same ones in the same order: seed any shuffling."
        )
