"""The vectors of words in their sentences."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._encoders.texts import BATCH
from lbj._errors import FeatureError, brief
from lbj._storage.migrations import EncoderMethod
from lbj.data._words import composed

Words: TypeAlias = tuple[str, ...]

_WORD_COLUMNS = ("form", "word", "token", "text")
# A longer sentence is read in blocks of so many words, each with a margin on both sides. So the work for one token,
# such as finding its vector in a store, has a bound.
_BLOCK, _MARGIN = 512, 32


def context_of(token: Any, method: EncoderMethod) -> tuple[Words, int]:
    """The words that a token's vector depends on, and its place among them."""
    if (column := next((name for name in _WORD_COLUMNS if hasattr(token, name)), None)) is None:
        raise FeatureError(f"Embedding finds no word in {brief(token)}. Name the column of words `form`.")
    tokens, start = token.sentence.tokens, 0
    if not method.cuts_long_input and len(tokens) > _BLOCK:
        first = token.index - token.index % _BLOCK
        start = max(first - _MARGIN, 0)
        tokens = tokens[start : first + _BLOCK + _MARGIN]
    words = tuple(map(operator.attrgetter(column), tokens))
    return _composed(words) if method.composes_text else words, token.index - start


def _composed(words: Words) -> Words:
    try:
        return words if "".join(words).isascii() else tuple(map(composed, words))
    except TypeError:
        # The encoder says which word is not a string.
        return words


def static_vectors(model: Any, sentences: Sequence[Words]) -> list[NDArray[np.float32]]:
    """A static encoder gives a word one vector in every sentence."""
    rows = model.encode([word for words in sentences for word in words], prompt="", show_progress_bar=False)
    return np.split(rows, np.cumsum([*map(len, sentences)])[:-1])


def contextual_vectors(model: Any, sentences: Sequence[Words]) -> list[NDArray[np.float32]]:
    """Each word has the mean of its pieces. A long sentence is read in windows that overlap by a quarter."""
    import torch

    tokenizer, network, most = model.tokenizer, model[0].auto_model, model.max_seq_length
    # From running text, so that each tokenizer marks the starts of words in its own way.
    windows = tokenizer(
        [" ".join(words) for words in sentences],
        truncation=True,
        max_length=most,
        stride=most // 4,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    sums = [np.zeros((len(words), network.config.hidden_size), np.float32) for words in sentences]
    counts = [np.zeros((len(words), 1), np.float32) for words in sentences]
    ends = [np.cumsum([len(word) + 1 for word in words]) for words in sentences]
    order = sorted(range(len(windows["input_ids"])), key=lambda window: len(windows["input_ids"][window]))
    for batch in (order[at : at + BATCH] for at in range(0, len(order), BATCH)):
        ids = [torch.tensor(windows["input_ids"][window]) for window in batch]
        padded = torch.nn.utils.rnn.pad_sequence(ids, True, tokenizer.pad_token_id or 0)
        mask = torch.nn.utils.rnn.pad_sequence([*map(torch.ones_like, ids)], True)
        with torch.inference_mode():
            states = network(input_ids=padded, attention_mask=mask).last_hidden_state.float().numpy()
        for window, pieces in zip(batch, states, strict=True):
            own, offsets = windows["overflow_to_sample_mapping"][window], np.array(windows["offset_mapping"][window])
            places = np.flatnonzero(offsets[:, 1] > 0)
            # A piece that is only the space before a word is that word's.
            words = np.searchsorted(ends[own], offsets[places, 1], "right").clip(max=len(ends[own]) - 1)
            np.add.at(sums[own], words, pieces[places])
            np.add.at(counts[own], words, 1)
    return [(total / np.maximum(count, 1)).astype(np.float32) for total, count in zip(sums, counts, strict=True)]
