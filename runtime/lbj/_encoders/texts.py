"""Reading a whole text with an encoder that has a limit: its prompt, and its windows."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

_SPACE = re.compile(r"\s")
# A cut moves up to so many characters to fall between words.
_LONGEST_WORD = 40


def prompt_of(prompts: Mapping[str, str], default: str | None, is_e5: bool) -> str:
    """What a text should start with, to be classified."""
    declared = {name.lower(): prompt for name, prompt in prompts.items()}
    choices = declared.get("classification"), prompts.get(default or ""), declared.get("query")
    return next(filter(None, choices), "query: " if is_e5 else "")


def in_windows(
    texts: list[str],
    lengths: Callable[[list[str]], list[int]],
    most: int,
    encode: Callable[[list[str]], Iterable[NDArray[np.float32]]],
) -> list[NDArray[np.float32]]:
    """A text that is too long for the model has the mean of its windows' vectors, weighted by their word pieces.

    `lengths` counts the pieces that the model would read for each text, and `most` is its limit.
    """

    def split(text: str, length: int) -> list[tuple[str, int]]:
        if length <= most or len(text) < 2:
            return [(text, max(length - overhead, 1))]
        parts = _cut(text, max(math.ceil((length - overhead) / max(most - overhead, 1)), 2))
        return [window for each in map(split, parts, lengths(parts)) for window in each]

    overhead, *whole = lengths(["", *texts])
    windows = [*map(split, texts, whole)]
    rows = iter(encode([part for each in windows for part, _ in each]))
    return [
        next(rows) if len(each) == 1 else _mean(np.array([next(rows) for _ in each]), [size for _, size in each])
        for each in windows
    ]


def _mean(rows: NDArray[np.float32], weights: list[int]) -> NDArray[np.float32]:
    """The weighted mean, scaled to the rows' mean norm. A plain mean would shrink as texts grow."""
    mean, norm = np.average(rows, 0, weights), np.average(np.linalg.norm(rows, axis=1), 0, weights)
    return np.asarray(mean * (norm / (np.linalg.norm(mean) or 1)), np.float32)


def _cut(text: str, count: int) -> list[str]:
    """Cut a text into parts of about equal length, at spaces where the script has them."""
    step = max(len(text) // count, 1)
    reach, cuts = min(_LONGEST_WORD, step // 2), [0]
    for place in range(step, min(step * count, len(text)), step):
        space = _SPACE.search(text, place, place + reach)
        cuts.append(space.start() if space else place)
    parts = [text[start:stop].strip() for start, stop in itertools.pairwise([*cuts, len(text)])]
    return [*filter(None, parts)] or [""]
