"""The tasks that train an inference."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._errors import TrainingError
from lbj._grids import Point
from lbj._joint import learners
from lbj._joint.corpus import Corpus
from lbj._joint.learners import JointLearner, JointRun
from lbj._learners.base import Progress
from lbj._solving.solvers import Solver

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class JointTrial:
    learner: JointLearner | None
    solver: Solver
    tuned: Mapping[str, float]
    rounds: Sequence[int]
    is_held_out: NDArray[np.bool_] | None = None

    def run(self, content: bytes) -> JointRun:
        corpus = Corpus.from_bytes(content)
        heads = np.arange(len(corpus)) if self.is_held_out is None else np.flatnonzero(~self.is_held_out)
        return JointRun(corpus, heads, self.solver, self.tuned)

    def __call__(self, content: bytes, progress: Progress) -> list[Any]:
        """For each number of rounds, the model; or if training failed, the error."""
        results: list[Any] = []
        try:
            for model in learners.models(self.learner, self.run(content), self.rounds, progress):
                results.append(model.to_bytes())
        except TrainingError as error:
            results += [TrainingError(str(error))] * (len(self.rounds) - len(results))
        return results


@dataclass(frozen=True)
class JointTraining:
    trial: JointTrial
    point: Point

    def __call__(self, content: bytes, progress: Progress) -> tuple[bytes, list[str], list[str]]:
        trial, run = self.trial, self.trial.run(content)
        (model,) = learners.models(trial.learner, run, trial.rounds, progress)
        remarks = [f"solved by {' and '.join(sorted(run.methods))}"] if run.methods else []
        remarks += [
            f"{key.partition('.')[2]} = {weight:.3g}"
            for key, weight in model.penalties.items()
            if key not in trial.tuned
        ]
        return dataclasses.replace(model, point=self.point).to_bytes(), remarks, []
