"""Finding an encoder's files, on the hub or in a folder."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from lbj._encoders.encoder import Encoder
from lbj._encoders.libraries import is_installed, require
from lbj._errors import FeatureError, ModelError, brief
from lbj._storage.migrations import EncoderMethod

# The version of the way that lbjc runs encoders. Raise it when the same files would give other vectors.
METHOD = 2
# Not the other frameworks' copies of the weights, and no code.
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
# A model's own ONNX graph. With one, only the later modules' weights are needed.
_GRAPHS = ["onnx/model.onnx", "model.onnx"]
_GRAPH_FILES = ["*.json", "*.txt", "*_Dense/*.safetensors", *_GRAPHS, *(f"{each}[._]data" for each in _GRAPHS)]
_VOCABULARIES = ["tokenizer.json", "*vocab*", "*.model"]
# What each kind of module is loaded from. For some of these files, the libraries silently use a default instead.
_BY_MODULE = {
    "Transformer": ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"],
    "StaticEmbedding": ["model.safetensors", "tokenizer.json"],
    "Pooling": ["config.json"],
    "Dense": ["config.json", "model.safetensors"],
}
# E5 needs a prefix that its files do not declare. Its instructed models take another, which depends on the task.
_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)
_NAME_ON_CARD = re.compile(r"^(?:- name:|base_model:) *(\S+)", re.MULTILINE)


class EncoderFiles(NamedTuple):
    name: str
    # What a package records: a commit of the hub's or a digest of a folder, with the method's number.
    version: str
    folder: str
    is_e5: bool

    def load(self) -> Encoder:
        from lbj._encoders.pytorch import PyTorchEncoder

        return PyTorchEncoder(self.name, self.folder, method_of(self.version), self.is_e5)


def graph_in(folder: Path) -> Path | None:
    has_tokenizer = (folder / "tokenizer.json").is_file()
    return next((folder / name for name in _GRAPHS if has_tokenizer and (folder / name).is_file()), None)


def method_of(version: str | None) -> EncoderMethod:
    """The method that an encoder's version records, or the latest if there is no version."""
    return EncoderMethod(METHOD) if version is None else EncoderMethod.in_version(version)


def located(
    model: object, version: str | None = None, method: EncoderMethod | None = None, *, takes_graph: bool = False
) -> EncoderFiles:
    """Find an encoder's files. Without a version, take the revision on this machine, or else the latest.

    For a caller that `takes_graph`, a model's ONNX file serves in place of its weights.
    """
    if not takes_graph:
        require("sentence_transformers", "embeddings")
    revision, method = version and version.partition("/")[0], method or method_of(version)
    if isinstance(model, PurePath):
        folder = Path(model)
        if not (takes_graph and graph_in(folder)) and (lack := _missing_part(folder)):
            raise ModelError(
                f"{folder} holds no encoder: it has no {lack}. Save one there: SentenceTransformer(name).save(folder)."
            )
        name, is_e5 = folder.name, method.chooses_prompt and any(map(_E5.search, _names_of(folder)))
        found = _digest(folder, is_e5, _FILES + _GRAPH_FILES * takes_graph)
        if revision not in (None, found):
            raise ModelError(f"The encoder in {folder} has changed since the package was built. Build it again.")
    elif isinstance(model, str):
        folder = (_snapshot_with_graph(model) if takes_graph else None) or _snapshot(model, revision)
        name, found, is_e5 = model, folder.name, method.chooses_prompt and bool(_E5.search(model))
    else:
        raise FeatureError(f"Embedding takes a model's name on the hub, or the Path of its folder, not {brief(model)}.")
    return EncoderFiles(name, method.version(found), str(folder), is_e5)


def _missing_part(folder: Path) -> str | None:
    if not any(folder.rglob("*.safetensors")):
        return "weights in safetensors"
    # With no vocabulary, transformers would make an empty tokenizer, to which all words are alike.
    return None if any(path for pattern in _VOCABULARIES for path in folder.rglob(pattern)) else "tokenizer"


def _names_of(folder: Path) -> list[str]:
    """The folder's name, and the names of the model and the base model on its sentence-transformers card."""
    card = folder / "README.md"
    return [folder.name, *_NAME_ON_CARD.findall(card.read_text("utf-8", "replace") if card.is_file() else "")]


def _digest(folder: Path, is_e5: bool, patterns: list[str]) -> str:
    digest = hashlib.sha256(b"E5" * is_e5)
    for path in sorted({path for pattern in patterns for path in folder.rglob(pattern) if path.is_file()}):
        with path.open("rb") as file:
            digest.update(path.relative_to(folder).as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _snapshot_with_graph(model: str) -> Path | None:
    """The model's folder, with its ONNX file. None if it has no such file, or this machine can make one."""
    from huggingface_hub import snapshot_download

    def is_whole(folder: Path) -> bool:
        return graph_in(folder) is not None and {*_unfetched(model, folder)} <= {"model.safetensors"}

    revision = None
    # The hub's errors have no common base class. `_snapshot` reports them.
    with contextlib.suppress(Exception):
        folder = Path(snapshot_download(model, allow_patterns=[], local_files_only=True))
        revision = folder.name
        if is_whole(folder):
            return folder
        if is_installed("sentence_transformers") and not _unfetched(model, folder) and not _missing_part(folder):
            return None
    with contextlib.suppress(Exception):
        if is_whole(folder := Path(snapshot_download(model, revision=revision, allow_patterns=_GRAPH_FILES))):
            return folder
    return None


def _snapshot(model: str, revision: str | None) -> Path:
    """The hub's cache is shared, and another program may have fetched only the files that it needed."""
    from huggingface_hub import snapshot_download

    # The hub's errors have no common base class.
    with contextlib.suppress(Exception):
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=[], local_files_only=True))
        revision = folder.name
        if not _unfetched(model, folder) and not _missing_part(folder):
            return folder
    try:
        # If the hub cannot be reached, this may return the cached part.
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=_FILES))
        if unfetched := _unfetched(model, folder):
            reason = f"This machine has only a part of it, without {', '.join(unfetched)}."
        elif lack := _missing_part(folder):
            reason = f"It has no {lack}."
        else:
            return folder
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
    raise ModelError(
        f"The encoder {model!r}{f', revision {revision},' if revision else ''} cannot be fetched: {reason}\n"
        "Check its name at huggingface.co, and that this machine can reach that. A string is always a name there: "
        'for a folder, write `resource MODEL = "folder"`, or give the param a default that is a Path.'
    )


def _unfetched(model: str, folder: Path) -> list[str]:
    """The files that loading would read, and that are neither here nor known to be absent from the revision."""
    from huggingface_hub import get_cached_repo_tree, try_to_load_from_cache
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    # The cache notes each file that was asked for in vain, and keeps the list of files of a download in bulk.
    unknown = [
        name for name in _files_to_load(folder) if try_to_load_from_cache(model, name, revision=folder.name) is None
    ]
    try:
        listed = {each.path for each in get_cached_repo_tree(model, revision=folder.name)}
    except CachedRepoTreeNotFoundError:
        return unknown
    return [name for name in unknown if name in listed]


def _files_to_load(folder: Path) -> Iterator[str]:
    """The files that decide an encoder's vectors, if it has them."""
    yield "modules.json"
    modules = [{"path": "", "type": "Transformer"}]
    if (folder / "modules.json").is_file():
        modules = json.loads((folder / "modules.json").read_bytes())
        yield "config_sentence_transformers.json"
    for module in modules:
        own, kind = PurePosixPath(module["path"]), module["type"].rpartition(".")[2]
        names = [*_BY_MODULE.get(kind, ())]
        if kind == "Transformer" and (folder / "modules.json").is_file():
            names.append("sentence_bert_config.json")
        if (index := folder / own / "model.safetensors.index.json").is_file():
            names += sorted({*json.loads(index.read_bytes())["weight_map"].values()})
        yield from (str(own / name) for name in names)
