"""A loaded encoder."""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lbj._encoders.modes import plain_torch
from lbj._encoders.sources import EncoderFiles, method_of
from lbj._encoders.texts import BATCH, prompt_of, text_vectors
from lbj._encoders.tokens import Words, context_of, contextual_vectors, static_vectors
from lbj._errors import FeatureError, ModelError, brief
from lbj._locks import ForkSafeLock
from lbj._storage.migrations import EncoderMethod
from lbj.data._words import composed

# A text, or a sentence's words and a place among them.
Argument: TypeAlias = str | tuple[Words, int]

_SENTENCES_KEPT = 8
_loading = ForkSafeLock()


def argument_of(method: EncoderMethod, item: Any) -> Argument:
    if isinstance(item, str):
        return composed(item) if method.composes_text else item
    if not hasattr(item, "sentence"):
        advice = " Convert it with str()." * isinstance(item, int | float)
        raise FeatureError(f"Embedding takes a string or a token, not the {type(item).__name__} {brief(item)}.{advice}")
    return context_of(item, method)


class _Encoder:
    def __init__(self, source: EncoderFiles) -> None:
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.modules import StaticEmbedding
        from transformers.utils import logging

        was_shown = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            self._model = SentenceTransformer(source.folder, device="cpu", trust_remote_code=False).eval()
        except MemoryError:
            raise
        # A missing or damaged file can make the libraries raise almost any error.
        except Exception as error:
            raise ModelError(f"The encoder {source.name!r} cannot be loaded: {error}") from error
        finally:
            if was_shown:
                logging.enable_progress_bar()
        self._name, self._method = source.name, method_of(source.version)
        self._prompt = prompt_of(self._model, source.is_e5)
        self._is_static = isinstance(self._model[0], StaticEmbedding)
        if self._is_static and not self._method.cuts_long_input:
            # Its tokenizer may keep the limit of the transformer that it was made for.
            self._model.tokenizer.no_truncation()
        # A token's sentence is likely to be asked for again at once.
        self._sentences: dict[Words, NDArray[np.float32]] = {}
        # Its tokenizer changes its own settings for each call.
        self._lock = ForkSafeLock()

    def __call__(self, arguments: list[Argument]) -> list[NDArray[np.float32]]:
        texts = [each for each in arguments if isinstance(each, str)]
        wanted = list(dict.fromkeys(each[0] for each in arguments if not isinstance(each, str)))
        with self._lock:
            rows = iter(self._of_texts(texts) if texts else ())
            new = [each for each in wanted if each not in self._sentences]
            tables = {**self._sentences, **dict(zip(new, self._of_words(new) if new else (), strict=True))}
            self._sentences = dict(list(tables.items())[-_SENTENCES_KEPT:])
        return [next(rows) if isinstance(each, str) else tables[each[0]][each[1]] for each in arguments]

    def _of_texts(self, texts: list[str]) -> list[NDArray[np.float32]]:
        with plain_torch():
            if self._method.cuts_long_input:
                return list(self._model.encode(texts, batch_size=BATCH, show_progress_bar=False))
            return text_vectors(self._model, texts, self._prompt)

    def _of_words(self, sentences: list[Words]) -> list[NDArray[np.float32]]:
        if others := [word for words in sentences for word in words if not isinstance(word, str)]:
            raise FeatureError(f"Embedding needs each word of a sentence to be a string, not {brief(others[0])}.")
        first = self._model[0]
        if not (self._is_static or (hasattr(first, "auto_model") and getattr(first.tokenizer, "is_fast", False))):
            raise FeatureError(f"The encoder {self._name!r} has no vectors for tokens. Give it text: `t.form`.")
        with plain_torch():
            return (static_vectors if self._is_static else contextual_vectors)(self._model, sentences)


@functools.lru_cache(maxsize=4)
def _loaded(source: EncoderFiles) -> _Encoder:
    with plain_torch():
        return _Encoder(source)


def encoded(source: EncoderFiles, arguments: list[Argument]) -> list[NDArray[np.float32]]:
    with _loading:
        encoder = _loaded(source)
    return encoder(arguments)
