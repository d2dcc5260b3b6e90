"""An encoder on PyTorch, through sentence-transformers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbj._encoders.pytorch_modes import plain_torch
from lbj._encoders.texts import in_windows, prompt_of
from lbj._encoders.tokens import Words
from lbj._errors import FeatureError, ModelError
from lbj._locks import ForkSafeLock
from lbj._storage.migrations import EncoderMethod

_BATCH = 32


def sentence_transformer(name: str, folder: str, **settings: Any) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    was_shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        return SentenceTransformer(folder, device="cpu", trust_remote_code=False, **settings).eval()
    except MemoryError:
        raise
    # A missing or damaged file can make the libraries raise almost any error.
    except Exception as error:
        raise ModelError(f"The encoder {name!r} cannot be loaded: {error}") from error
    finally:
        if was_shown:
            logging.enable_progress_bar()


class PyTorchEncoder:
    """PyTorch chooses its own number of threads."""

    def __init__(self, name: str, folder: str, method: EncoderMethod, is_e5: bool) -> None:
        with plain_torch():
            from sentence_transformers.sentence_transformer.modules import StaticEmbedding

            self._model = model = sentence_transformer(name, folder)
        self._name, self._method = name, method
        self._prompt = prompt_of(model.prompts, model.default_prompt_name, is_e5)
        self._is_static = isinstance(model[0], StaticEmbedding)
        if self._is_static and not method.cuts_long_input:
            # Its tokenizer may keep the limit of the transformer that it was made for.
            model.tokenizer.no_truncation()
        # The tokenizer changes its own settings on each call, so calls must not overlap.
        self._lock = ForkSafeLock()

    def of_texts(self, texts: list[str], threads: int) -> list[NDArray[np.float32]]:
        from transformers import PreTrainedTokenizerBase

        model, prompt, tokenizer = self._model, self._prompt, getattr(self._model[0], "tokenizer", None)

        def encode(parts: list[str]) -> list[NDArray[np.float32]]:
            return list(model.encode(parts, prompt=prompt or None, batch_size=_BATCH, show_progress_bar=False))

        def lengths(parts: list[str]) -> list[int]:
            return [*map(len, model.tokenizer([prompt + each for each in parts], verbose=False)["input_ids"])]

        with self._lock, plain_torch():
            if self._method.cuts_long_input:
                return list(model.encode(texts, batch_size=_BATCH, show_progress_bar=False))
            texts = [text.removeprefix(prompt) for text in texts]
            # Only a transformer has a limit.
            has_limit = isinstance(tokenizer, PreTrainedTokenizerBase)
            return in_windows(texts, lengths, model.max_seq_length, encode) if has_limit else encode(texts)

    def of_sentences(self, sentences: list[Words], threads: int) -> list[NDArray[np.float32]]:
        first = self._model[0]
        if not (self._is_static or (hasattr(first, "auto_model") and getattr(first.tokenizer, "is_fast", False))):
            raise FeatureError(f"The encoder {self._name!r} has no vectors for tokens. Give it text: `t.form`.")
        with self._lock, plain_torch():
            return (_static_vectors if self._is_static else _contextual_vectors)(self._model, sentences)


def _static_vectors(model: Any, sentences: Sequence[Words]) -> list[NDArray[np.float32]]:
    """A static encoder gives a word one vector in every sentence."""
    rows = model.encode([word for words in sentences for word in words], prompt="", show_progress_bar=False)
    return np.split(rows, np.cumsum([*map(len, sentences)])[:-1])


def _contextual_vectors(model: Any, sentences: Sequence[Words]) -> list[NDArray[np.float32]]:
    """Each word has the mean of its pieces. A long sentence is read in windows that overlap by a quarter."""
    import torch

    tokenizer, network, most = model.tokenizer, model[0].auto_model, model.max_seq_length
    # The words are joined into text, so that each tokenizer marks the starts of words in its own way.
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
    for batch in (order[at : at + _BATCH] for at in range(0, len(order), _BATCH)):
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
