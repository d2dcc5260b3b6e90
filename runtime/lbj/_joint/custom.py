"""Users' own joint learners. They work on problems and weights, and so need the heads themselves."""

from __future__ import annotations

import copy
import inspect
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._errors import TrainingError, brief
from lbj._joint.learners import Draft, JointAlgorithm, JointRun
from lbj._joint.model import JointModel
from lbj._joint.vectors import Vector
from lbj._learners.base import Algorithm, Progress, Shuffling
from lbj._learners.linear.weights import Weights
from lbj._learners.outside.custom import Learner, UsersObject, fresh_copy
from lbj._parameters import spelled
from lbj._solving.solvers import Solver


class JointLearner(UsersObject):
    """The base of your own joint learners. The object in a `with` clause is copied, and the copies are trained."""

    @abstractmethod
    def learn(self, problem: Any, weights: Any) -> Vector | None:
        """Take in one head's problem. Change the weights in place, as `weights += ...` does, or return new ones."""

    def finish(self, weights: Any) -> Vector | None:
        """Called when training ends. It may change the weights too."""
        return None


class _Function(JointLearner):
    def __init__(self, step: Callable[[Any, Any], Vector | None]) -> None:
        self.step = step

    def learn(self, problem: Any, weights: Any) -> Vector | None:
        return self.step(problem, weights)

    def _spelled(self) -> str:
        return spelled(self.step)


class UsersJointAlgorithm(JointAlgorithm):
    """Stands for a `JointLearner`, whose attributes are the user's to choose."""

    def __init__(self, learner: JointLearner) -> None:
        self.given = learner

    @property
    def name(self) -> str:
        return self._spelled().partition("(")[0]

    def _spelled(self) -> str:
        return spelled(self.given)

    def train(self, run: JointRun, counts: Sequence[int], progress: Progress) -> Iterator[JointModel]:
        new_draft, learner = run.new_draft, fresh_copy(self.given, JointLearner)
        assert new_draft is not None
        draft = new_draft(_first_model(run))

        def take_steps(order: NDArray[np.int64]) -> None:
            for head in run.heads[order].tolist():
                self._take(draft, learner.learn(draft.problem(head), draft.weights))

        for is_last in _Order(shuffle=learner.shuffle, seed=learner.seed).run_rounds(
            take_steps, len(run.heads), counts, progress
        ):
            finished = new_draft(_copied(draft.model))
            if type(learner).finish is not JointLearner.finish:
                # Tuning takes a model after several numbers of rounds, and training must go on as if it had not.
                self._take(finished, (learner if is_last else copy.deepcopy(learner)).finish(finished.weights))
            if is_last and not (draft.has_changed or finished.has_changed):
                warnings.warn(
                    f"{self.name} never changed the weights. Write `weights += ...`, or return the new ones.",
                    stacklevel=1,
                )
            yield self._checked(run, finished.model)

    def _take(self, draft: Draft, returned: object) -> None:
        if isinstance(returned, Vector):
            draft.assign(returned)
        elif returned is not None:
            raise TrainingError(f"{self.name} must return None or the new weights, not {brief(returned)}.")

    def _checked(self, run: JointRun, model: JointModel) -> JointModel:
        for each in run.corpus.trainees:
            if [*map(len, model.tables[each.name].labels)] != [*map(len, each.table.labels)]:
                raise TrainingError(
                    f"{self.name} gave {each.name} a weight for a label that its variables do not have."
                )
        return model


class _Order(Shuffling):
    # Users' steps are slow, so progress is shown often.
    _steps_at_a_time = 16


def _first_model(run: JointRun) -> JointModel:
    corpus = run.corpus
    tables = {
        each.name: each.table if run.continues else replace(each.table, weights=Weights(each.table.weights.label_count))
        for each in corpus.trainees
    }
    penalties, default = run.penalties(from_start=run.continues), corpus.default if run.continues else 0.0
    return _copied(JointModel(corpus.name, penalties, tables, default, conventions=corpus.conventions))


def _copied(model: JointModel) -> JointModel:
    tables = {name: each.copied_onto(each.labels, each.lexicon) for name, each in model.tables.items()}
    return replace(model, penalties=dict(model.penalties), tables=tables)


def joint_algorithm(inference: str, given: Any) -> JointAlgorithm:
    """What the `with` clause of an inference's `learn` stands for."""
    if isinstance(given, type) and issubclass(given, JointAlgorithm | JointLearner):
        given = given()
    if isinstance(given, JointAlgorithm):
        return given
    is_function = callable(given) and not isinstance(given, type) and _takes_two(given)
    if is_function or isinstance(given, JointLearner):
        learner = given if isinstance(given, JointLearner) else _Function(given)
        if not _takes_two(learner.learn):
            raise TrainingError(f"The method of {type(given).__name__} must be `learn(self, problem, weights)`.")
        return UsersJointAlgorithm(learner)
    kind = given if isinstance(given, type) else type(given)
    if issubclass(kind, Solver):
        advice = "A solver goes outside `learn ... end`."
    elif issubclass(kind, Algorithm | Learner):
        advice = "That one trains a classifier alone, in the classifier's own `learn`."
    else:
        advice = "Subclass lbj.JointLearner and write `learn(self, problem, weights)`, or give a function of those two."
    raise TrainingError(
        f"The `learn` of {inference} takes CRF(), StructuredPerceptron(), LocalPerceptron(), HiddenMarkov() or a "
        f"joint learner of your own, not {brief(given)}. {advice}"
    )


def _takes_two(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):
        return False
    return True
