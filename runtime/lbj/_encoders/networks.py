"""An encoder on ONNX Runtime.

Only inputs of one length share a batch, so nothing is padded, and a vector has the same bits in any company.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from lbj._encoders.libraries import library
from lbj._encoders.pieces import Pieces
from lbj._encoders.pooling import Floats, pooled
from lbj._encoders.texts import in_windows
from lbj._encoders.tokens import Words

# A batch has about so many word pieces, so that its states stay in the processor's cache.
_PIECES_IN_A_BATCH = 512
# What a graph may take beside its ids, for a batch that has no padding.
INPUTS: dict[str, Callable[[Any], Any]] = {
    "input_ids": np.asarray,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.ones_like(ids).cumsum(1) - 1,
}


class OnnxEncoder:
    def __init__(self, settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        runtime = library("onnxruntime")
        options = runtime.SessionOptions()
        # Each batch runs on one thread, so results do not depend on the number of threads and a fork loses no pool.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = runtime.InferenceSession(
            arrays["graph"].tobytes(),
            options,
            ["CPUExecutionProvider"],
            # The fused kernel is not vectorised, and takes five times as long as its parts.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._settings, self._layers = settings, {name: each for name, each in arrays.items() if each.dtype.kind == "f"}
        self.pieces = Pieces(arrays["tokenizer"].tobytes().decode(), lower=settings["lower"])
        self._before, self._after = self.pieces.marks()
        self._room = max(settings["most"] - len(self._before) - len(self._after), 1)

    def of_texts(self, texts: list[str], threads: int) -> list[Floats]:
        prompt = self._settings["prompt"]
        pieces_of = functools.cache(lambda text: self.pieces.of_text(prompt + text))
        skipped = len(self._before) + len(pieces_of("")) if prompt and not self._settings["pools_prompt"] else 0
        return in_windows(
            [text.removeprefix(prompt) for text in texts],
            lambda parts: [len(pieces_of(each)) for each in parts],
            self._room,
            lambda parts: self.of_pieces([pieces_of(each)[: self._room] for each in parts], threads, skipped),
        )

    def of_pieces(self, texts: Sequence[list[int]], threads: int, skipped: int = 0) -> list[Floats]:
        return self._each(texts, threads, lambda states: pooled(states, skipped, self._settings, self._layers))

    def of_sentences(self, sentences: list[Words], threads: int) -> list[Floats]:
        """Each word has the mean of its pieces. A long sentence is read in windows that overlap by a quarter."""
        of_word, room = functools.cache(self.pieces.of_word), self._room
        owners, windows, places = list[Any](), list[list[int]](), list[tuple[int, int]]()
        for number, words in enumerate(sentences):
            pieces = [self.pieces.of_text(words[0]), *map(of_word, words[1:])]
            ids, overlap = [each for own in pieces for each in own], min(self._settings["most"] // 4, room - 1)
            owners.append(np.repeat(np.arange(len(words)), [*map(len, pieces)]))
            for start in range(0, max(len(ids) - overlap, 1), room - overlap):
                windows.append(ids[start : start + room])
                places.append((number, start))
        found = self._each(windows, threads, lambda states: states[:, len(self._before) :])
        sums = [np.zeros((len(words), found[0].shape[1]), np.float32) for words in sentences]
        counts = [np.zeros((len(words), 1), np.float32) for words in sentences]
        for (number, start), states in zip(places, found, strict=True):
            own = owners[number][start : start + room]
            np.add.at(sums[number], own, states[: len(own)])
            np.add.at(counts[number], own, 1)
        return [(total / np.maximum(count, 1)).astype(np.float32) for total, count in zip(sums, counts, strict=True)]

    def _each(self, inputs: Sequence[list[int]], threads: int, finish: Callable[[Floats], Floats]) -> list[Floats]:
        by_length: defaultdict[int, list[int]] = defaultdict(list)
        for place, ids in enumerate(inputs):
            by_length[len(ids)].append(place)
        sizes = {length: max(_PIECES_IN_A_BATCH // (length + 2), 1) for length in by_length}
        batches = [own[at : at + sizes[n]] for n, own in by_length.items() for at in range(0, len(own), sizes[n])]

        def run(batch: list[int]) -> Floats:
            # An empty text needs one piece, even if the model adds no special tokens.
            ids = np.array([self._before + inputs[each] + self._after or [0] for each in batch], np.int64)
            feed = {name: INPUTS[name](ids) for name in self._inputs}
            return finish(self._session.run([self._settings["output"]], feed)[0])

        if threads > 1 and len(batches) > 1:
            with ThreadPoolExecutor(min(threads, len(batches))) as pool:
                results = list(pool.map(run, batches))
        else:
            results = [*map(run, batches)]
        found = {
            place: row for own, rows in zip(batches, results, strict=True) for place, row in zip(own, rows, strict=True)
        }
        return [found[place] for place in range(len(inputs))]
