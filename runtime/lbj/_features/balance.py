"""How much a vector counts beside the sparse features of the same rows."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lbj._features import matrices
from lbj._features.examples import Examples, Rows
from lbj._features.lexicon import Lexicon

# Learners treat a vector as if its squared length were this many times a row's number of other features, and no less
# than the floor.
SHARE, FLOOR = 2, 50


def vector_rates(rows: Rows, lexicon: Lexicon, others: NDArray[np.float32] | None = None) -> NDArray[np.float32] | None:
    """What to multiply each feature's updates by. That is the same as scaling its strengths by the square root.

    Features that are no vector's keep their rates in `others`, which is the result if there are no vectors.
    """
    if rows.strengths is None or not (vectors := lexicon.vectors()):
        return others
    width = len(lexicon)
    rates = np.ones(width, np.float32) if others is None else others.copy()
    counts, squares = np.zeros(width, np.float32), np.zeros(width)
    matrices.track_scales(rows, counts, squares, np.ones(width, np.float32))
    present, _ = matrices.column_totals(rows, width)
    sparse = (len(rows.ids) - sum(present[ids].sum() for ids in vectors.values())) / len(rows)
    for ids in vectors.values():
        if (total := (counts[ids] * squares[ids]).sum()) > 0:
            rates[ids] = min(max(SHARE * sparse, FLOOR) * present[ids].max() / total, 1e30)
    return rates


def rates_of(examples: Examples, others: NDArray[np.float32] | None = None) -> NDArray[np.float32] | None:
    return vector_rates(examples.features, examples.vocabulary.lexicon, others)
