"""From the states of a text's word pieces to its vector: the layers that follow a transformer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"


def _weighted_by_place(states: Floats, skipped: int) -> Any:
    return np.average(states, 1, np.arange(1, states.shape[1] + 1) + skipped)


# The keys are sentence-transformers' names. Each function takes states of shape (texts, pieces, dimensions), and the
# number of leading pieces that were skipped.
POOLINGS: dict[str, Callable[[Floats, int], Any]] = {
    "cls": lambda states, _: states[:, 0],
    "max": lambda states, _: states.max(1),
    "mean": lambda states, _: states.mean(1),
    "mean_sqrt_len_tokens": lambda states, _: states.sum(1) / states.shape[1] ** 0.5,
    "weightedmean": _weighted_by_place,
    "lasttoken": lambda states, _: states[:, -1],
}
LAYERS = ("Tanh", "Identity", "Normalize")


def pooled(states: Floats, skipped: int, settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> Floats:
    """A layer is "Normalize", or a dense layer that is named by its activation."""
    kept = states[:, min(skipped, states.shape[1] - 1) :]
    rows = np.concatenate([POOLINGS[mode](kept, skipped) for mode in settings["pooling"]], 1, dtype=np.float32)
    for place, layer in enumerate(settings["layers"]):
        if layer == "Normalize":
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
            continue
        # A product of whole matrices would round each row by its place in the batch.
        rows = np.array([np.einsum("ij,j", arrays[f"weight{place}"], row) for row in rows]) + arrays[f"bias{place}"]
        rows = np.tanh(rows) if layer == "Tanh" else rows
    return rows
