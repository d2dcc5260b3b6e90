"""A fixed vector for each word piece, from an encoder that reads each piece alone."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._encoders.networks import OnnxEncoder
from lbj._encoders.quantising import in_bytes

_PIECES_AT_A_TIME = 2048
# A piece that is this share of all text has half the weight of a rare one (Arora, Liang and Ma, 2017).
_COMMON = 1e-4


def distilled(encoder: OnnxEncoder, tokenizer: str, threads: int, progress: Callable[[float], None]) -> dict[str, Any]:
    count, parts = encoder.pieces.count(), []
    for start in range(0, count, _PIECES_AT_A_TIME):
        ids = range(start, min(start + _PIECES_AT_A_TIME, count))
        parts.append(np.array(encoder.of_pieces([[each] for each in ids], threads)))
        progress(ids.stop / count)
    vectors = np.concatenate(parts)
    vectors -= vectors.mean(0)
    table, scales = in_bytes(vectors, 1)
    weights = _COMMON / (_COMMON + _frequencies(json.loads(tokenizer), count))
    return {"table": table, "scales": (scales[:, 0] * weights).astype(np.float32)}


def _frequencies(tokenizer: Any, count: int) -> NDArray[np.float64]:
    """Estimate each piece's frequency from its rank, by Zipf's law.

    A vocabulary lists its most frequent pieces first, unless it has scores to rank them by.
    """
    ranks = np.arange(count)
    if tokenizer["model"].get("type") == "Unigram":
        scores = np.array([score for _, score in tokenizer["model"]["vocab"]])
        ranks[: len(scores)] = np.argsort(np.argsort(-scores, kind="stable"))
    shares = 1 / (ranks + 2)
    return np.asarray(shares / shares.sum())
