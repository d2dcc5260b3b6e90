"""An explanation, as text or as JSON."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import Any

from lbj._tools import Ruling, brief, place_of, text_of
from lbjc.inspection.answers import as_json
from lbjc.inspection.explanation import Contrast, Explanation

_LABELS_SHOWN = 5


def as_text(explanation: Explanation, most: int) -> Iterator[str]:
    """`most` is how many lines a list may have."""
    yield f"{explanation.name}({explanation.item}) is {_shown(_given(explanation))}"
    if explanation.abstention is not None:
        best, confidence = _shown(explanation.answer), explanation.probabilities[explanation.answer]
        threshold = explanation.abstention[1]
        yield f"It abstains: {best} has a probability of {confidence:.4f}, and the threshold is {threshold:.4f}."
    if explanation.ruling is not None:
        yield from ("", *_ruling(explanation.ruling, explanation.answer, most))
    if explanation.scores:
        title = "Scores before inference" if explanation.ruling else "Scores"
        chances = explanation.probabilities
        yield from ("", title + (", and probabilities" + " under it" * bool(explanation.ruling)) * bool(chances))
        contrasted = [label for each in explanation.contrasts for label in (each.label, each.rival)]
        for rank, (label, score) in enumerate(explanation.scores.items()):
            if rank < _LABELS_SHOWN or label in contrasted:
                yield f"  {score:+10.4f}  {f'{chances[label]:.4f}  ' if chances else ''}{text_of(label)}"
    for contrast in explanation.contrasts:
        yield from _contrast(contrast, most)
    if explanation.features:
        yield from ("", "Features, which have no weights to show")
        yield from _some((f"  {strength:10g}  {name}" for name, strength in explanation.features.items()), most)


def _given(explanation: Explanation) -> Any:
    return explanation.answer if explanation.abstention is None else explanation.abstention[0]


def _shown(value: Any) -> str:
    return repr(as_json(value))


def _some(lines: Iterable[str], most: int) -> list[str]:
    listed = list(lines)
    return listed[:most] + [f"  and {len(listed) - most:,} more"] * (len(listed) > most)


def _ruling(ruling: Ruling, answer: Any, most: int) -> Iterator[str]:
    if not ruling.is_mentioned:
        yield f"No statement of {ruling.inference} mentions it, so it keeps its local choice."
    elif ruling.local == answer:
        yield f"{ruling.inference} kept the local choice."
    else:
        yield f"{ruling.inference} overruled the local choice, {_shown(ruling.local)}."
        verdict = "goes against:" if ruling.statements or ruling.factors else "scores no better."
        yield f"Beside the other answers, that {verdict}"
        lines = []
        for each in ruling.statements:
            cost = "hard" if each.weight == math.inf else f"costs {abs(each.weight):.4g}"
            lines.append(f"  {place_of(each)}, in {each.constraint} ({cost}): {each.text}")
            lines += [f"      {name} = {brief(value)}" for name, value in each.objects.items()]
        yield from _some(lines, 4 * most)
        yield from _some((f"  {factor} (costs {loss:.4g})" for factor, loss in ruling.factors), most)
        if ruling.loss == math.inf:
            yield "No answer that keeps it obeys the hard statements."
        else:
            ending = ", and changes:" if ruling.others else "."
            yield f"The best answer that keeps it scores {ruling.loss:.4g} less{ending}"
            changes = (f"  {variable} from {_shown(now)} to {_shown(then)}" for variable, now, then in ruling.others)
            yield from _some(changes, most)


def _contrast(contrast: Contrast, most: int) -> Iterator[str]:
    label = "the number" if contrast.label is None else text_of(contrast.label)
    rival = None if contrast.rival is None else text_of(contrast.rival)
    columns = [label] if rival is None else [label, rival]
    widths = [max(10, len(each)) for each in columns]
    in_favour = [part for part in contrast.parts.items() if part[1][0] > part[1][1]]
    against = [part for part in reversed(contrast.parts.items()) if part[1][0] < part[1][1]]
    titles = (
        [f"For {label}", f"Against {label}"]
        if rival is None
        else [f"For {label} over {rival}", f"For {rival} over {label}"]
    )
    for title, parts in zip(titles, (in_favour, against), strict=True):
        yield from ("", title if parts else f"{title}: nothing")
        if parts and rival is not None:
            yield "".join(f"  {each:>{width}}" for each, width in zip(columns, widths, strict=True))
        rows = (
            ("".join(f"  {each:+{width}.4f}" for each, width in zip(own, widths, strict=False)), name)
            for name, own in parts
        )
        yield from _some((f"{figures}  {name}" for figures, name in rows), most)


def as_object(explanation: Explanation) -> dict[str, Any]:
    found = {
        "name": explanation.name,
        "object": explanation.item,
        "answer": as_json(_given(explanation)),
        "scores": list(explanation.scores.items()),
        "probabilities": list(explanation.probabilities.items()),
        "contrasts": [dataclasses.asdict(each) for each in explanation.contrasts],
        "features": explanation.features,
    }
    if explanation.abstention is not None:
        found["abstained"] = {"best": explanation.answer, "threshold": explanation.abstention[1]}
    if (ruling := explanation.ruling) is not None:
        found["inference"] = {
            "name": ruling.inference,
            "local": as_json(ruling.local),
            "statements": [
                {
                    **vars(each),
                    "objects": {name: brief(value) for name, value in each.objects.items()},
                    "weight": _finite(each.weight),
                }
                for each in ruling.statements
            ],
            "factors": ruling.factors,
            "loss": _finite(ruling.loss),
            "others": [(variable, as_json(now), as_json(then)) for variable, now, then in ruling.others],
        }
    return found


def _finite(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None
