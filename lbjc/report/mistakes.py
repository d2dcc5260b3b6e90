"""The mistakes that a classifier was surest of."""

from __future__ import annotations

import math
from typing import Any

from lbj._tools import (
    Row,
    Task,
    text_of,
)
from lbjc.inspection.wording import answer_text, in_context, labels_in
from lbjc.report.findings import Mistake, Mistakes
from lbjc.report.runs import Run

_MOST_SHOWN = 12
_ROWS_AT_A_TIME = 4096


def mistakes(run: Run) -> Mistakes:
    tested, task = run.tested, Task(run.classifier.returns)
    pairs = list(zip(tested.gold, tested.predicted, strict=True))
    if task is Task.NUMBER:
        errors = (abs(gold - (guess or 0.0)) for gold, guess in pairs)
        confidences = {place: error for place, error in enumerate(errors) if error}
        wrong = list(confidences)
    else:
        wrong = [place for place, (gold, guess) in enumerate(pairs) if gold != guess and _texts(gold) != _texts(guess)]
        confidences = _leads(run, wrong, task is Task.LABEL_SET)
    worst = [
        Mistake(
            in_context(tested.objects[place]),
            answer_text(tested.gold[place]),
            answer_text(tested.predicted[place]),
            answer_text(run.without.predicted[place]) if run.without else None,
            confidences.get(place),
        )
        for place in sorted(wrong, key=lambda place: -confidences.get(place, -math.inf))[:_MOST_SHOWN]
    ]
    return Mistakes(len(wrong), worst, None if not confidences else "error" if task is Task.NUMBER else "lead")


def _texts(answer: Any) -> set[str]:
    return {*map(text_of, labels_in(answer))}


def _leads(run: Run, wrong: list[int], is_multi: bool) -> dict[int, float]:
    """By place. An answer that had no rival has no lead, since nothing was chosen."""
    tested, leads = run.tested, {}
    for start in range(0, len(wrong), _ROWS_AT_A_TIME):
        places = wrong[start : start + _ROWS_AT_A_TIME]
        for place, row in zip(places, run.rows([tested.objects[place] for place in places]) or (), strict=False):
            gold, guess = _texts(tested.gold[place]), _texts(tested.predicted[place])
            lead = _lead_of_set(row, gold, guess) if is_multi else _lead_of_label(row, next(iter(guess), None))
            if math.isfinite(lead):
                leads[place] = lead
    return leads


def _lead_of_label(row: Row, guess: str | None) -> float:
    labels, scores = row
    if guess is None or (place := labels.by_text.get(guess)) is None:
        return math.nan
    return scores[place] - max([*scores[:place], *scores[place + 1 :]], default=-math.inf)


def _lead_of_set(row: Row, gold: set[str], guess: set[str]) -> float:
    """That of its surest wrong choice, to give a label or to leave one out."""
    labels, scores = row
    leads = (
        (scores[2 * place + 1] - scores[2 * place]) * (1 if text in guess else -1)
        for text in gold ^ guess
        if (place := labels.by_text.get(text)) is not None
    )
    return max(filter(math.isfinite, leads), default=math.nan)
