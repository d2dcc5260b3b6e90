"""Calibrating a jointly trained model through pilots, as `_classifiers/pilots.py` does for a classifier."""

from __future__ import annotations

import contextlib
from array import array
from collections import Counter
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.pilots import pilots_for, transferred
from lbj._classifiers.temperatures import Judge, fitted
from lbj._errors import TrainingError
from lbj._joint import rounds
from lbj._joint.corpus import LATENT
from lbj._joint.learners import JointAlgorithm, JointRun, WorkingWeights
from lbj._joint.model import JointModel
from lbj._learners.base import ignore_progress
from lbj._logic.problem import GroundProblem
from lbj._metrics.reliability import Judged
from lbj._solving import exact, planning, rewriting
from lbj._solving.elimination import ordering
from lbj._solving.elimination.graph import Graph
from lbj._solving.summing.distribution import Distribution, Untrusted, sharpened
from lbj._storage.calibration import Estimate, Temperature

# Each held-out head is summed over some fifteen times.
_MOST_HEADS, _MOST_VARIABLES = 150, 1500
# A held-out problem, with its best answer and its gold values.
_HeldOutProblem: TypeAlias = "tuple[GroundProblem, array[int], NDArray[np.int32]]"


def estimated(learner: JointAlgorithm, run: JointRun, count: int, model: JointModel) -> Estimate | None:
    """`model` is what `count` rounds of the run gave."""
    heads = run.corpus.heads
    starts, sizes = heads.gold_starts, run.corpus.sizes()
    most = min(_MOST_VARIABLES, int(_MOST_HEADS * sizes[run.heads].mean()))
    trials, spreads = list[_HeldOutProblem](), np.zeros(2)
    for pilot in pilots_for(sizes[run.heads], count if learner.takes_rounds else None, most):
        own = replace(run, heads=run.heads[pilot.train_on], methods=Counter())
        try:
            trained = next(learner.train(own, [pilot.rounds], ignore_progress))
        except TrainingError:
            return None
        held_out = replace(run, heads=run.heads[pilot.held_out])
        for head, *pair in zip(held_out.heads, _problems(held_out, trained), _problems(held_out, model), strict=True):
            if (relaxed := _summable(pair[0])) is not None:
                trials.append((*relaxed, heads.golds[starts[head] : starts[head] + sizes[head]]))
                spreads += [*map(_spread, pair)]
    if not any((gold != LATENT).any() for _, _, gold in trials):
        return None
    estimate = Estimate(*fitted(_judge(trials), needs_evidence=True))
    return None if estimate == Estimate() else transferred(estimate, *spreads)


def width_ratio(run: JointRun, model: JointModel) -> float:
    """By how much the spread of the scores has grown since the weights that the run started from."""
    sample = replace(run, heads=run.heads[:: len(run.heads) // _MOST_HEADS + 1])
    old, new = (sum(map(_spread, _problems(sample, each))) for each in (None, model))
    return 1 / transferred(Estimate(), old, new).sharpness


def _problems(run: JointRun, model: JointModel | None) -> list[GroundProblem]:
    """The run's heads, with the scores of this model, or else of the weights that it started from."""
    working = WorkingWeights(run, from_start=True, model=model)
    return [*map(rounds.Rounds(run.corpus.heads, *working.parts, None, None, 0, 0, False, False).scored, run.heads)]


def _spread(problem: GroundProblem) -> float:
    gaps = rewriting.score_gaps(problem.formulas)
    return float(gaps[np.isfinite(gaps)].sum())


def _summable(problem: GroundProblem) -> tuple[GroundProblem, array[int]] | None:
    """The problem without the rules that are costly to sum over, and its best answer.

    Those few rules say little of the scores' scale.
    """
    # A global constraint stays, because the scores were trained to be right only under it.
    if (found := planning.for_estimate(problem)) is not None and found.is_alone:
        with contextlib.suppress(Untrusted):
            if not Distribution(problem, approximate=True).is_empty and (best := exact.solve(problem).assignment):
                return problem, best
        return None
    problem = problem.with_rules(problem.rules.without(Graph(*problem[:3]).wide))
    plan = ordering.plan_for(Graph(*problem[:3]))
    return None if plan is None or (answer := plan.solve()) is None else (problem, answer)


def _marginals(problem: GroundProblem, best: array[int]) -> NDArray[np.float64]:
    """The marginals. If they cannot be estimated, the scores are so sharp that the best answer gets all the mass."""
    try:
        return Distribution(problem, approximate=True).marginals()
    except Untrusted:
        starts = np.cumsum([0, *problem.formulas.sizes()])
        return np.bincount(starts[:-1] + best, minlength=starts[-1]).astype(np.float64)


def _judge(trials: list[_HeldOutProblem]) -> Judge:
    found, given = np.concatenate([each[1] for each in trials]), np.concatenate([each[2] for each in trials])
    starts = np.cumsum([0, *(size for each in trials for size in each[0].formulas.sizes())])[:-1]
    answers, golds = ((starts + each)[given != LATENT] for each in (found, given))

    def judge(temperature: Temperature) -> dict[str, Judged]:
        found = np.concatenate(
            [_marginals(sharpened(problem, temperature.sharpness), best) for problem, best, _ in trials]
        )
        return {"": Judged(found[golds], found[answers], golds == answers)}

    return Judge(judge)
