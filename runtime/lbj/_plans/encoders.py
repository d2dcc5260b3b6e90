"""Pretrained encoders, through sentence-transformers. No other module imports that, or PyTorch."""

from __future__ import annotations

import functools
import hashlib
import importlib.util
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lbj._errors import FeatureError, ModelError, brief
from lbj._locks import ForkSafeLock
from lbj._packages.package import Package
from lbj._plans.vectors import Vector, Vectors

# A text, or a sentence's words and a place among them.
Argument: TypeAlias = str | tuple[tuple[str, ...], int]

# Raise it when the same encoder would give other vectors, so that builds drop those that they have stored.
_VERSION = 1
# So many are sorted by length together, and then encoded so many at a time.
_READ_AHEAD, _BATCH = 2048, 32
_SENTENCES_KEPT = 8
# Not the other frameworks' copies of the weights, and no code.
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_loading = ForkSafeLock()


class Source(NamedTuple):
    """Where an encoder's files are, and which they are: a commit of the hub's, or a digest of a folder."""

    name: str
    revision: str
    folder: str


def located(model: object, revision: str | None = None) -> Source:
    """Without a revision, the one on this machine if there is one, and else the latest."""
    if importlib.util.find_spec("sentence_transformers") is None:
        raise FeatureError("Embedding needs the `embeddings` extra. Install it: pip install sentence-transformers")
    if isinstance(model, PurePath):
        return _in_folder(Path(model), revision)
    if not isinstance(model, str):
        raise FeatureError(f"Embedding takes a model's name on the hub, or the Path of its folder, not {brief(model)}.")
    from huggingface_hub import snapshot_download

    for is_local in (True, False):
        try:
            folder = snapshot_download(model, revision=revision, allow_patterns=_FILES, local_files_only=is_local)
        except Exception as error:  # Its errors have no common base.
            reason = str(error).strip().partition("\n")[0]
        else:
            if any(Path(folder).glob("*.safetensors")):
                return Source(model, Path(folder).name, folder)
            reason = "It has no weights in safetensors."
    raise ModelError(
        f"The encoder {model!r}{f', revision {revision},' if revision else ''} cannot be fetched: {reason}\n"
        "Check its name at huggingface.co, and that this machine can reach that. A string is always a name there: "
        'for a folder, write `resource MODEL = "folder"`, or give the param a default that is a Path.'
    )


latest = functools.lru_cache(maxsize=4)(located)


def _in_folder(folder: Path, revision: str | None) -> Source:
    if not any(folder.glob("*.safetensors")):
        raise ModelError(f"{folder} holds no encoder. Save one there: SentenceTransformer(name).save(folder).")
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _FILES for path in folder.rglob(pattern) if path.is_file()}):
        with path.open("rb") as file:
            digest.update(path.relative_to(folder).as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    if revision not in (None, digest.hexdigest()):
        raise ModelError(f"The encoder in {folder} has changed since the package was built. Build it again.")
    return Source(folder.name, digest.hexdigest(), str(folder))


def argument_of(item: Any) -> Argument:
    if isinstance(item, str):
        return item
    if not hasattr(item, "sentence"):
        advice = " Convert it with str()." * isinstance(item, int | float)
        raise FeatureError(f"Embedding takes a string or a token, not the {type(item).__name__} {brief(item)}.{advice}")
    return tuple([each.form for each in item.sentence.tokens]), item.index


class _Encoder:
    def __init__(self, source: Source) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        was_shown = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            self._model = SentenceTransformer(source.folder, device="cpu", trust_remote_code=False).eval()
        except (OSError, ValueError) as error:
            raise ModelError(f"The encoder {source.name!r} cannot be loaded: {error}") from error
        finally:
            if was_shown:
                logging.enable_progress_bar()
        # A token's sentence is likely to be asked for again at once.
        self._sentences: dict[tuple[str, ...], Vector] = {}
        # Its tokenizer changes its own settings for each call.
        self._lock = ForkSafeLock()

    def __call__(self, arguments: list[Argument]) -> list[Vector]:
        texts = [each for each in arguments if isinstance(each, str)]
        wanted = list(dict.fromkeys(each[0] for each in arguments if not isinstance(each, str)))
        with self._lock:
            rows = iter(self._model.encode(texts, batch_size=_BATCH, show_progress_bar=False) if texts else ())
            new = [each for each in wanted if each not in self._sentences]
            tables = {**self._sentences, **dict(zip(new, self._of_words(new) if new else (), strict=True))}
            self._sentences = dict(list(tables.items())[-_SENTENCES_KEPT:])
        return [next(rows) if isinstance(each, str) else tables[each[0]][each[1]] for each in arguments]

    def _of_words(self, sentences: Sequence[tuple[str, ...]]) -> list[Vector]:
        """Each word has the mean of its pieces. A long sentence is read in windows that overlap by a quarter."""
        import torch

        tokenizer, network, most = self._model.tokenizer, self._model[0].auto_model, self._model.max_seq_length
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
        order = sorted(range(len(windows["input_ids"])), key=lambda window: len(windows["input_ids"][window]))
        for batch in (order[at : at + _BATCH] for at in range(0, len(order), _BATCH)):
            ids = [torch.tensor(windows["input_ids"][window]) for window in batch]
            padded = torch.nn.utils.rnn.pad_sequence(ids, True, tokenizer.pad_token_id or 0)
            mask = torch.nn.utils.rnn.pad_sequence([*map(torch.ones_like, ids)], True)
            with torch.inference_mode():
                states = network(input_ids=padded, attention_mask=mask).last_hidden_state.float().numpy()
            for window, pieces in zip(batch, states, strict=True):
                own, offsets = (
                    windows["overflow_to_sample_mapping"][window],
                    np.array(windows["offset_mapping"][window]),
                )
                places = np.flatnonzero(offsets[:, 1] > 0)
                ends = np.cumsum([len(word) + 1 for word in sentences[own]])
                # A piece that is only the space before a word is that word's.
                words = np.searchsorted(ends, offsets[places, 1], "right").clip(max=len(ends) - 1)
                np.add.at(sums[own], words, pieces[places])
                np.add.at(counts[own], words, 1)
        return [(total / np.maximum(count, 1)).astype(np.float32) for total, count in zip(sums, counts, strict=True)]


_loaded = functools.lru_cache(maxsize=4)(_Encoder)


def encoded(source: Source, arguments: list[Argument]) -> list[Vector]:
    with _loading:
        encoder = _loaded(source)
    return encoder(arguments)


def embedding(package: Package, spelled: str, model: object) -> Vectors:
    """What `Embedding(..., MODEL)` senses with. Nothing is fetched or loaded until a vector is needed."""

    @functools.cache
    def source() -> Source:
        return located(model, package.encoders.get(spelled, (None, None))[1])

    return Vectors(
        f"Embedding[{spelled}]",
        lambda arguments: encoded(source(), arguments),
        lambda: _READ_AHEAD,
        lambda: package.vector_store("Embedding", f"{_VERSION} {source().revision}"),
        argument_of,
    )
