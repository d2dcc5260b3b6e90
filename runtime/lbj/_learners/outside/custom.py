"""Users' own learners."""

from __future__ import annotations

import copy
import inspect
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from lbj._errors import LbjError, brief
from lbj._features.examples import Examples, Rows, Task, Vocabulary
from lbj._features.names import name_of, parts_of
from lbj._features.values import Value, as_discrete, as_real, text_of
from lbj._learners.base import Algorithm, Fit, Progress, Shuffling
from lbj._parameters import Parameters, spelled
from lbj._storage import states
from lbj._storage.file import Arrays

# Copying a learner before each online step would take quadratic time.
_STEPS_BETWEEN_COPIES = 1000
# A model has this array if its learner has never asked for a feature's name.
_IDS_ONLY = "reads only ids"


class Feature:
    """One feature of an example. `str` gives its readable name; a part that it lacks is None."""

    __slots__ = ("_key_at", "id", "strength")

    def __init__(self, key_at: Callable[[int], bytes], id: int, strength: float) -> None:
        self._key_at, self.id, self.strength = key_at, id, strength

    @property
    def classifier(self) -> str:
        return parts_of(self._key_at(self.id))[0]

    @property
    def name(self) -> str | None:
        return parts_of(self._key_at(self.id))[1]

    @property
    def value(self) -> str | None:
        return parts_of(self._key_at(self.id))[2]

    def __str__(self) -> str:
        return name_of(self._key_at(self.id))

    def __repr__(self) -> str:
        return f"<Feature {self.id}: {self} * {self.strength:g}>"


class Features(Sequence[Feature]):
    """An example's features, by ascending id. `ids` and `strengths` are arrays of them all."""

    __slots__ = ("_key_at", "ids", "strengths")

    def __init__(self, key_at: Callable[[int], bytes], ids: NDArray[np.int32], strengths: NDArray[np.float32]) -> None:
        self._key_at, self.ids, self.strengths = key_at, ids, strengths

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Feature]:
        return (Feature(self._key_at, *each) for each in zip(self.ids.tolist(), self.strengths.tolist(), strict=True))

    @overload
    def __getitem__(self, index: int) -> Feature: ...
    @overload
    def __getitem__(self, index: slice) -> Features: ...
    def __getitem__(self, index: int | slice) -> Feature | Features:
        if isinstance(index, slice):
            return Features(self._key_at, self.ids[index], self.strengths[index])
        return Feature(self._key_at, int(self.ids[index]), float(self.strengths[index]))

    def __repr__(self) -> str:
        return f"Features({list(self)})"


class UsersObject(Parameters, ABC):
    """What users' learners and joint learners have in common."""

    shuffle: bool = True
    seed: int = 0

    _given: dict[str, Any]

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        learner = super().__new__(cls, **named)
        # What it was made from, since it may keep that in any form.
        names = list(inspect.signature(cls.__init__).parameters)[1:]
        vars(learner)["_given"] = dict(zip(names, arguments, strict=False)) | named
        return learner

    def _parameters(self) -> dict[str, Any]:
        return self._given

    def _with(self, settings: dict[str, Any]) -> Any:
        return type(self)(**self._given | settings)


_Users = TypeVar("_Users", bound=UsersObject)


def fresh_copy(given: _Users, base: type) -> _Users:
    """A copy of a user's learner, to be trained. `base` is the library's class that it derives from."""
    pupil, kinds = copy.deepcopy(given), type(given).__mro__
    # A table on the class would be shared by all the folds, and let each see the others' gold values.
    for kind in kinds[: kinds.index(base)]:
        for name, value in vars(kind).items():
            if isinstance(value, dict | list | set | np.ndarray) and not name.startswith("__"):
                vars(pupil).setdefault(name, copy.deepcopy(value))
    return pupil


class Learner(UsersObject):
    """The base of your own learners. The object in a `with` clause is copied, and the copies are trained."""

    @abstractmethod
    def learn(self, features: Features, label: Any) -> None:
        """Take in one example, with its label, its frozenset of labels or its number."""

    def finish(self) -> None:
        """Called when training ends, before any scores are asked for."""

    @abstractmethod
    def scores(self, features: Features) -> Mapping[Any, float] | float:
        """A score for each label that the example may get, or the number."""

    @abstractmethod
    def state(self) -> Any:
        """All that it has learned, as JSON values, tuples, sets and NumPy arrays."""

    @abstractmethod
    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""


class UsersAlgorithm(Algorithm):
    """Stands for a `Learner`, whose attributes are the user's to choose."""

    tasks, is_plain = frozenset(Task), False

    def __init__(self, learner: Learner) -> None:
        self.given = learner
        # Whether any copy of it has asked for a feature's name.
        self.reads_names = False

    @property
    def name(self) -> str:
        return type(self.given).__name__

    def _spelled(self) -> str:
        return spelled(self.given)

    def _pupil(self) -> Learner:
        return fresh_copy(self.given, Learner)

    def new_fit(self, vocabulary: Vocabulary) -> Fit:
        return _Taught(self, self._pupil(), vocabulary)

    def restored_fit(self, vocabulary: Vocabulary, arrays: Arrays) -> Fit:
        pupil = self._pupil()
        pupil.restore(states.unpack(arrays))
        self.reads_names |= may_use_names(arrays)
        return _Taught(self, pupil, vocabulary)

    def features_of(self, rows: Rows, vocabulary: Vocabulary) -> list[Features]:
        def key_at(index: int) -> bytes:
            key = vocabulary.lexicon.key(index)
            self.reads_names = True
            return key

        ids = rows.ids.view()
        strengths = np.ones(len(ids), np.float32) if rows.strengths is None else rows.strengths.view()
        # Later rounds and folds read the same memory.
        ids.flags.writeable = strengths.flags.writeable = False
        bounds = rows.bounds.tolist()
        return [Features(key_at, ids[start:end], strengths[start:end]) for start, end in itertools.pairwise(bounds)]


def may_use_names(arrays: Arrays) -> bool:
    """Whether these are of a user's learner, and it is not known to do without its features' names."""
    # MultiAspect stores a state too, but beside its weights.
    return "state" in arrays and "weights" not in arrays and _IDS_ONLY not in arrays


def _teach(pupil: Learner, examples: list[tuple[Features, Any]]) -> None:
    for features, gold in examples:
        pupil.learn(features, gold)
    pupil.finish()


class _Taught(Fit):
    learner: UsersAlgorithm

    def __init__(self, learner: UsersAlgorithm, pupil: Learner, vocabulary: Vocabulary) -> None:
        super().__init__(learner)
        self._pupil, self._name = pupil, learner.name
        self._vocabulary = vocabulary
        # To undo a step that fails: a copy of the pupil, and the steps that it has taken since.
        self._earlier: Learner | None = None
        self._steps: list[list[tuple[Features, Any]]] = []
        self._places = {text_of(label): place for place, label in enumerate(vocabulary.labels)}

    def shown(self) -> object:
        # The caller may change it.
        self._earlier = None
        return self._pupil

    def trained(self, examples: Examples, rounds: Sequence[int], progress: Progress) -> Iterator[_Taught]:
        learning, golds = copy.deepcopy(self._pupil), examples.golds()
        rows = self.learner.features_of(examples.features, examples.vocabulary)

        def take_steps(order: NDArray[np.int64]) -> None:
            for index in order.tolist():
                learning.learn(rows[index], golds[index])

        shuffling = Shuffling(shuffle=self.learner.given.shuffle, seed=self.learner.given.seed)
        for is_last in shuffling.run_rounds(take_steps, len(examples), rounds, progress, examples.weights):
            pupil = learning if is_last else copy.deepcopy(learning)
            pupil.finish()
            yield _Taught(self.learner, pupil, examples.vocabulary)

    def learn(self, examples: Examples) -> _Taught:
        if self._earlier is None or len(self._steps) >= _STEPS_BETWEEN_COPIES:
            self._earlier, self._steps = copy.deepcopy(self._pupil), []
        step = list(
            zip(self.learner.features_of(examples.features, examples.vocabulary), examples.golds(), strict=True)
        )
        try:
            _teach(self._pupil, step)
        except BaseException:
            pupil, self._earlier = self._earlier, None
            for earlier in self._steps:
                _teach(pupil, earlier)
            self._pupil = pupil
            raise
        self._steps.append(step)
        taught = _Taught(self.learner, self._pupil, examples.vocabulary)
        vars(taught).update(_earlier=self._earlier, _steps=self._steps)
        return taught

    def score_rows(self, rows: Rows) -> NDArray[np.float64]:
        scores = [self._checked(self._pupil.scores(each)) for each in self.learner.features_of(rows, self._vocabulary)]
        return np.array(scores, np.float64).reshape(len(rows), self._vocabulary.outputs)

    def _checked(self, result: Any) -> list[float]:
        owner, task = f"{self._name}.scores", self._vocabulary.task
        if task is Task.NUMBER:
            if (number := as_real(owner, result)) is None:
                raise LbjError(f"{owner} must return a number, not None.")
            return [number]
        if not isinstance(result, Mapping):
            raise LbjError(f"{owner} must return a mapping of label to score, not {brief(result)}.")
        scores = [-math.inf] * len(self._places)
        for label, score in result.items():
            # Most are plain, and need no converting.
            if type(label) is str and type(score) is float and -1e38 < score < 1e38 and label in self._places:
                scores[self._places[label]] = score
                continue
            scores[self._place(owner, as_discrete(owner, label))] = (
                score if score == -math.inf else as_real(owner, score) or 0.0
            )
        has_none = task is Task.LABEL and max(scores, default=0) == -math.inf
        return [0.0] * len(scores) if has_none else scores

    def _place(self, owner: str, label: Value | None) -> int:
        if label is None or text_of(label) not in self._places:
            raise LbjError(f"{owner} gave a score to {label!r}, but the labels are {brief(self._vocabulary.labels)}.")
        return self._places[text_of(label)]

    def arrays(self) -> Arrays:
        arrays = states.pack(f"The state of {self._name}", self._pupil.state())
        return arrays if self.learner.reads_names else {**arrays, _IDS_ONLY: np.ones(1, np.uint8)}
