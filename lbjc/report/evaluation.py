"""From a run's pairs to its metrics and its confusion matrix."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from lbj import LabelScore, Report
from lbj._tools import (
    Task,
    Tested,
    Value,
    sort_key,
    text_of,
)
from lbjc.inspection.wording import NONE, label_text, labels_in
from lbjc.report.findings import Confidence, Confusion, Evaluation, Figure, LabelRow, Missing, Mistakes, Scatter
from lbjc.report.runs import Run
from lbjc.report.spans import relations, spans

# Gold and predicted labels, by their text. None is for no label.
_Cell: TypeAlias = tuple[str | None, str | None]

_MOST_IN_MATRIX = 100
_MOST_CONFUSIONS = 10
_MOST_POINTS = 1500
_NO_LABEL: set[str | None] = {None}
_UNMET = LabelScore(0, 0, 0)


def evaluation(run: Run, mistakes: Mistakes | Missing, confidence: Confidence | Missing | None) -> Evaluation:
    report, before = run.report(run.tested), run.report(run.without) if run.without else None
    figures = [Figure(name, value, before.metrics[name] if before else None) for name, value in report.metrics.items()]
    scores, scores_before = _by_text(report), _by_text(before) if before else {}
    labels = sorted({*report.labels, *(before.labels if before else ())}, key=sort_key)
    # A constrained classifier may spell a label as text where its gold value is a number.
    names = {text_of(label): label_text(label) for label in labels}
    rows = _rows(names, scores, scores_before if before else None)
    types = _rows({kind: label_text(kind) for kind in report.spans}, report.spans, before.spans if before else None)
    kinds = _rows(
        {kind: label_text(kind) for kind in report.relations}, report.relations, before.relations if before else None
    )

    def compared(tested: Tested) -> Confusion | Scatter:
        task = Task(run.classifier.returns)
        return _scatter(tested) if task is Task.NUMBER else _confusion(tested, names, task is Task.LABEL_SET)

    return Evaluation(
        run.data,
        report.count,
        report.unlabelled,
        figures,
        rows,
        compared(run.tested),
        compared(run.without) if run.without else None,
        mistakes,
        confidence,
        spans(run.tested, types) if types else None,
        relations(run.tested, kinds) if kinds else None,
    )


def _rows(
    names: Mapping[str, str], scores: Mapping[str, LabelScore], before: Mapping[str, LabelScore] | None
) -> list[LabelRow]:
    return [
        LabelRow(name, scores.get(text, _UNMET), None if before is None else before.get(text, _UNMET))
        for text, name in names.items()
    ]


def _by_text(report: Report) -> dict[str, LabelScore]:
    return {text_of(label): score for label, score in report.labels.items()}


def _scatter(tested: Tested) -> Scatter:
    pairs = [(float(gold), float(guess or 0)) for gold, guess in zip(tested.gold, tested.predicted, strict=True)]
    return Scatter(pairs[:: math.ceil(len(pairs) / _MOST_POINTS)])


def _confusion(tested: Tested, names: Mapping[str, str], is_multi: bool) -> Confusion:
    cells = Counter[_Cell]()
    predicted = map(frozenset, map(labels_in, tested.predicted)) if is_multi else tested.predicted
    for (gold, guess), count in Counter(zip(tested.gold, predicted, strict=True)).items():
        # The label of `abstain` is not among the report's, and counts as none.
        for cell in _cells(labels_in(gold), [each for each in labels_in(guess) if text_of(each) in names]):
            cells[cell] += count
    all_names: dict[str | None, str] = dict(names.items())
    if any(None in cell for cell in cells):
        all_names[None] = NONE
    order = {text: place for place, text in enumerate(all_names)}
    wrong = sorted(
        (cell for cell in cells if cell[0] != cell[1]), key=lambda cell: (-cells[cell], order[cell[0]], order[cell[1]])
    )
    commonest = [(all_names[gold], all_names[guess], cells[gold, guess]) for gold, guess in wrong[:_MOST_CONFUSIONS]]
    shown = list(all_names)
    if len(shown) > _MOST_IN_MATRIX:
        involved = Counter[str | None]()
        for cell in wrong:
            involved.update(dict.fromkeys(cell, cells[cell]))
        shown = sorted(sorted(shown, key=lambda text: -involved[text])[: _MOST_IN_MATRIX - 1], key=order.__getitem__)
    places, merged = {text: place for place, text in enumerate(shown)}, len(all_names) - len(shown)
    counts = Counter[tuple[int, int]]()
    for (gold, guess), count in cells.items():
        counts[places.get(gold, len(shown)), places.get(guess, len(shown))] += count
    labels = [all_names[text] for text in shown] + [f"({merged:,} others)"] * (merged > 0)
    return Confusion(labels, dict(sorted(counts.items())), commonest, merged, is_multi)


def _cells(gold: list[Value], predicted: list[Value]) -> Iterator[_Cell]:
    """Each label that was missed is set against each that was wrongly given. With one label, that is the usual cell."""
    truths, guesses = {*map(text_of, gold)}, {*map(text_of, predicted)}
    yield from ((text, text) for text in truths & guesses)
    if truths != guesses:
        yield from itertools.product(truths - guesses or _NO_LABEL, guesses - truths or _NO_LABEL)
