"""The probabilities of a head's variables, for ranking them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._classifiers.scoring import Scorer
from lbj._errors import LbjError, SolverError
from lbj._inference.constrained import ConstrainedCore
from lbj._inference.inference import InferenceCore
from lbj._inference.variables import Variable
from lbj._packages import modes
from lbj._packages.declaration import core_of
from lbj._packages.memo import key_for
from lbj._statements import Infeasible

_AT_A_TIME = 256

Predicted = list[tuple[Variable, dict[Any, float]]]


def probability_table(classifier: Any, items: Sequence[Any]) -> NDArray[np.float64]:
    """As its `probabilities_all` gives them, but with an estimate where a head is too hard to sum over."""
    try:
        table: NDArray[np.float64] = classifier.probabilities_all(items, 1)
    except SolverError:
        if not isinstance(classifier, ConstrainedCore):
            raise
        return _estimated_table(classifier, items)
    return table


def _estimated_table(classifier: ConstrainedCore, items: Sequence[Any]) -> NDArray[np.float64]:
    inference, own, labels = classifier.inference, classifier.unconstrained, classifier.labels()
    table = np.empty((len(items), len(labels)))
    with modes.predicting():
        for head, places in classifier.by_head(items, None):
            predicted = [] if head is None else _of_one(inference, head)
            rows = {key_for(each.item): row for each, row in predicted if each.scorer is own}
            for place in places:
                row = rows.get(key_for(items[place])) or _local(inference, own, items[place])
                table[place] = [row.get(label, 0.0) for label in labels]
    return table


def probabilities_in(inference: InferenceCore, heads: Sequence[Any]) -> Iterator[Predicted]:
    """Each head's variables and their probabilities. They are estimated if the head is too hard to sum over."""
    for chunk in (heads[start : start + _AT_A_TIME] for start in range(0, len(heads), _AT_A_TIME)):
        try:
            found = [_listed(each) for each in inference.marginals_all(chunk, False, None, 1)]
        except LbjError:
            found = [_of_one(inference, head) for head in chunk]
        yield from found


def _listed(marginals: Any) -> Predicted:
    return [(each, marginals[each]) for each in core_of(marginals.solution).variables]


def _of_one(inference: InferenceCore, head: Any) -> Predicted:
    with contextlib.suppress(SolverError, Infeasible):
        return _listed(inference.marginals(head, approximate=True))
    # A classifier that was trained under the rules means little without them, so the answer has the larger share.
    solved, found = core_of(inference.solve(head, on_infeasible="relax")), []
    for each in solved.variables:
        value = each.value_in(solved.assignment)
        chosen = value if each.is_multi else {value}
        local = _local(inference, each.scorer, each.item).items()
        found.append((each, {label: (own + 2 * (label in chosen)) / 3 for label, own in local}))
    return found


def _local(inference: InferenceCore, classifier: Scorer, item: Any) -> dict[Any, float]:
    with modes.predicting():
        return classifier.by_label(inference.objective.row(classifier, item), inference.objective.sharpness)
