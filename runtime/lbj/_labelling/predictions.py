"""The probabilities of a head's variables, for ranking them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from lbj._errors import LbjError
from lbj._inference.inference import InferenceCore
from lbj._inference.variables import Variable
from lbj._packages import modes
from lbj._packages.declaration import core_of

_AT_A_TIME = 256

Predicted = list[tuple[Variable, dict[Any, float]]]


def probabilities_in(inference: InferenceCore, heads: Sequence[Any]) -> Iterator[Predicted]:
    """Each head's variables and their probabilities.

    If a head is too hard to sum over, or has no answer, each variable gets its classifier's own probabilities.
    """
    for chunk in (heads[start : start + _AT_A_TIME] for start in range(0, len(heads), _AT_A_TIME)):
        try:
            found = [_listed(each) for each in inference.marginals_all(chunk, False, None, 1)]
        except LbjError:
            found = [_of_one(inference, head) for head in chunk]
        yield from found


def _listed(marginals: Any) -> Predicted:
    return [(each, marginals[each]) for each in core_of(marginals.solution).variables]


def _of_one(inference: InferenceCore, head: Any) -> Predicted:
    variables, objective = inference.grounded(head).grounder.variables, inference.objective
    try:
        return _listed(inference.marginals(head))
    except LbjError:
        with modes.predicting():
            rows = [objective.row(each.scorer, each.item) for each in variables]
    return [(each, each.scorer.by_label(row, objective.sharpness)) for each, row in zip(variables, rows, strict=True)]
