"""How far a run's probabilities can be trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from lbj._tools import calibration_error, precisions, reliability, text_of
from lbjc.report.findings import Confidence
from lbjc.report.runs import Run

_POINTS = 50


def confidence(run: Run) -> Confidence | None:
    judged = run.judged and run.judged()
    if not judged or not len(judged.confidence):
        return None
    clauses = (run.inference or run.classifier).clauses
    threshold, others = 0.0, np.ones(len(judged.confidence), bool)
    if clauses.abstain is not None and any(judged.answers):
        label = clauses.abstain()[0]
        # To predict the label that it abstains with is no answer.
        others = np.array([label is None or each != text_of(label) for each in judged.answers])
        scorer: Any = getattr(run.classifier, "unconstrained", run.classifier)
        owner = run.inference.objective.model if run.inference else scorer
        threshold = owner.calibration.thresholds.get(scorer.name, 0)
    levels, counts, shares = precisions(judged.confidence[others], judged.is_right[others])
    points = [(float(n / len(others)), float(p), float(t)) for n, p, t in zip(counts, shares, levels, strict=True)]
    places = np.searchsorted(counts, np.linspace(0, others.sum(), _POINTS + 1)[1:]).tolist()
    answered = [each for each in points if each[2] >= threshold]
    return Confidence(
        list(reliability(judged)),
        calibration_error(judged),
        [points[place] for place in dict.fromkeys(places) if points],
        (*answered[-1][:2], threshold) if threshold and answered else None,
        clauses.calibrate_on is not None,
    )
