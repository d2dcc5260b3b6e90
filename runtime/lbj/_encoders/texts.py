"""The vectors of whole texts."""

from __future__ import annotations

import itertools
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

BATCH = 32
_SPACE = re.compile(r"\s")
# A cut moves up to so many characters to fall between words.
_LONGEST_WORD = 40


def prompt_of(model: Any, is_e5: bool) -> str:
    """What a text should start with, to be classified."""
    declared = {name.lower(): prompt for name, prompt in model.prompts.items()}
    choices = declared.get("classification"), model.prompts.get(model.default_prompt_name), declared.get("query")
    return next(filter(None, choices), "query: " if is_e5 else "")


def text_vectors(model: Any, texts: list[str], prompt: str) -> list[NDArray[np.float32]]:
    """A text that is too long for the model has the mean of its windows' vectors, weighted by their word pieces."""
    windows = _windows(model, [text.removeprefix(prompt) for text in texts], prompt)
    parts = [part for each in windows for part, _ in each]
    rows = iter(model.encode(parts, prompt=prompt or None, batch_size=BATCH, show_progress_bar=False))
    return [
        next(rows) if len(each) == 1 else _mean(np.array([next(rows) for _ in each]), [size for _, size in each])
        for each in windows
    ]


def _mean(rows: NDArray[np.float32], weights: list[int]) -> NDArray[np.float32]:
    """It is scaled to the rows' own norm. A plain mean would shrink as texts grow."""
    mean, norm = np.average(rows, 0, weights), np.average(np.linalg.norm(rows, axis=1), 0, weights)
    return np.asarray(mean * (norm / (np.linalg.norm(mean) or 1)), np.float32)


def _windows(model: Any, texts: list[str], prompt: str) -> list[list[tuple[str, int]]]:
    """For each text, parts that the model can read whole, each with its number of word pieces."""
    from transformers import PreTrainedTokenizerBase

    tokenizer = getattr(model[0], "tokenizer", None)
    # Only a transformer has a limit.
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        return [[(text, 1)] for text in texts]

    def lengths(parts: list[str]) -> list[int]:
        return [*map(len, tokenizer([prompt + each for each in parts], verbose=False)["input_ids"])]

    def split(text: str, length: int) -> list[tuple[str, int]]:
        if length <= model.max_seq_length or len(text) < 2:
            return [(text, max(length - overhead, 1))]
        parts = _cut(text, max(math.ceil((length - overhead) / max(model.max_seq_length - overhead, 1)), 2))
        return [window for each in map(split, parts, lengths(parts)) for window in each]

    overhead, *whole = lengths(["", *texts])
    return [*map(split, texts, whole)]


def _cut(text: str, count: int) -> list[str]:
    """Into parts of about one length, and at spaces where the script has them."""
    step = max(len(text) // count, 1)
    reach, cuts = min(_LONGEST_WORD, step // 2), [0]
    for place in range(step, min(step * count, len(text)), step):
        space = _SPACE.search(text, place, place + reach)
        cuts.append(space.start() if space else place)
    parts = [text[start:stop].strip() for start, stop in itertools.pairwise([*cuts, len(text)])]
    return [*filter(None, parts)] or [""]
