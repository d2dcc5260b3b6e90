"""Making an encoder's export, once for all the projects of a machine."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lbj._encoders import modules
from lbj._encoders.distilling import distilled
from lbj._encoders.exports import INT8, ONNX, STATIC, Export, checked_form
from lbj._encoders.libraries import library
from lbj._encoders.modules import Unsupported
from lbj._encoders.networks import INPUTS, OnnxEncoder
from lbj._encoders.pieces import without_limits
from lbj._encoders.quantising import quantised
from lbj._encoders.sources import EncoderFiles, graph_in, located, method_of
from lbj._encoders.tracing import PROBES, traced
from lbj._errors import LbjError, ModelError
from lbj._files import write_atomically
from lbj._storage import file

# Takes a title, and gives a function to be told what share of the work is done.
Working: TypeAlias = Callable[[str], AbstractContextManager[Callable[[float], None]]]
_Parts: TypeAlias = tuple[dict[str, Any], dict[str, Any]]

# Raise it when the same model would give another export.
_VERSION = 1
# The least cosine that an export may have to the model's own vectors, and a quantised export to the plain one's.
_LEAST_COSINE, _LEAST_QUANTISED_COSINE = 0.9999, 0.95


def _no_progress(title: str) -> AbstractContextManager[Callable[[float], None]]:
    return contextlib.nullcontext(lambda share: None)


def exported(model: object, form: object, working: Working = _no_progress) -> tuple[Export, Path]:
    """The model's export and the path of its file. A file that is missing or damaged is made again."""
    form = checked_form(form)
    library("tokenizers")
    source = located(model, takes_graph=True)
    content, path = _cached_export(source, form, working)
    version = method_of(None).version(hashlib.sha256(content).hexdigest()[:16])
    return Export(source.name, form, version, lambda: (_cached_export(source, form, _no_progress)[0], str(path))), path


def _cached_export(source: EncoderFiles, form: str, working: Working) -> tuple[bytes, Path]:
    made_from = f"{source.version} {source.is_e5} {graph_in(Path(source.folder)) is None} {_VERSION}"
    home = Path(library("huggingface_hub.constants").HF_ASSETS_CACHE, "lbjc")
    path = home / f"{hashlib.sha256(made_from.encode()).hexdigest()[:24]}-{form}{file.SUFFIX}"
    with contextlib.suppress(OSError, ModelError):
        file.check(content := path.read_bytes(), str(path))
        return content, path
    try:
        settings, arrays = _new_export(source, form, working)
        content = file.pack({**settings, "kind": "encoder"}, arrays)
    except (LbjError, MemoryError):
        raise
    # A model can make the libraries raise almost any error.
    except Exception as error:
        reason = str(error) if isinstance(error, Unsupported) else _first_cause(error)
        raise ModelError(
            f'The encoder {source.name!r} cannot be exported as "{form}": {reason}. Leave out the third argument of '
            "Embedding to run it on PyTorch, or use another model, such as sentence-transformers/all-MiniLM-L6-v2."
        ) from error
    try:
        home.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise ModelError(
            f"The export of {source.name!r} cannot be written in {home}: {error.strerror}. "
            "Set HF_ASSETS_CACHE to a folder that has room, and that you may write to."
        ) from None
    return content, path


def _first_cause(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"[:300].rstrip(".")


def _new_export(source: EncoderFiles, form: str, working: Working) -> _Parts:
    kind, home = modules.modules_in(Path(source.folder))[0]
    title = f'{source.name}: export as "{form}"'
    if kind == "StaticEmbedding" and form == STATIC:
        settings, arrays = modules.static_table_in(Path(source.folder))
        return settings, {**arrays, "tokenizer": _array(without_limits((home / "tokenizer.json").read_bytes()))}
    if kind == "StaticEmbedding":
        raise ModelError(f'{source.name!r} is a static model, with no network to run. Write "static" for "{form}".')
    if kind != "Transformer":
        raise Unsupported(f"it has a {kind} module")
    if form == ONNX:
        with working(title):
            return _network(source, home)
    # Each form is made of the one before it.
    content, path = _cached_export(source, ONNX if form == INT8 else INT8, working)
    settings, stored = file.unpack(content, str(path))
    encoder, arrays = OnnxEncoder(settings, stored), dict(stored)
    with working(title) as progress:
        if form == STATIC:
            table = distilled(encoder, arrays["tokenizer"].tobytes().decode(), os.cpu_count() or 1, progress)
            return {"lower": settings["lower"], "normalizes": True}, {**table, "tokenizer": arrays["tokenizer"]}
        arrays = {**arrays, "graph": _array(quantised(arrays["graph"].tobytes()))}
        _check((settings, arrays), encoder.of_texts(PROBES, 1), _LEAST_QUANTISED_COSINE)
        return settings, arrays


def _network(source: EncoderFiles, home: Path) -> _Parts:
    onnx, _ = library("onnx"), library("onnxruntime")
    settings, arrays = modules.settings_in(Path(source.folder), source.is_e5)
    if (own := graph_in(Path(source.folder))) is None:
        graph, tokenizer, settings["most"], vectors = traced(source.name, source.folder, settings["prompt"])
        model = onnx.load_from_string(graph)
    else:
        model, tokenizer, vectors = onnx.load(own), (home / "tokenizer.json").read_text("utf-8"), None
    weights = {each.name for each in model.graph.initializer}
    if others := [each.name for each in model.graph.input if each.name not in {*INPUTS, *weights}]:
        raise Unsupported(f"its graph takes an input called {others[0]}")
    if any(each.op_type.startswith("DynamicQuantize") for each in model.graph.node):
        raise Unsupported("its graph is already quantised, in a way that makes a vector depend on its batch")
    if not (states := [each.name for each in model.graph.output if len(each.type.tensor_type.shape.dim) == 3]):
        raise Unsupported("its graph gives no state for each word piece")
    arrays |= {
        "graph": _array(model.SerializeToString(deterministic=True)),
        "tokenizer": _array(without_limits(tokenizer)),
    }
    settings["output"] = "last_hidden_state" if "last_hidden_state" in states else states[0]
    if settings["output"] == "logits":
        raise Unsupported("its graph gives a task's scores, and not the states of the word pieces")
    _check((settings, arrays), vectors, _LEAST_COSINE)
    return settings, arrays


def _check(parts: _Parts, expected: Any, least: float) -> None:
    """Refuse an export whose vectors are unlike the `expected` ones. With none, check only that it runs."""
    found = np.array(OnnxEncoder(*parts).of_texts(PROBES, 1))
    expected = found if expected is None else np.array(expected)
    if found.shape != expected.shape:
        raise Unsupported(f"its export gives {found.shape[1]} numbers, and not {expected.shape[1]}")
    cosines = (found * expected).sum(1) / np.maximum((found**2).sum(1), (expected**2).sum(1))
    if not cosines.min() >= least:
        raise Unsupported(f"its export gives other vectors, with a likeness of only {cosines.min():.3f}")


def _array(content: bytes | str) -> Any:
    return np.frombuffer(content.encode() if isinstance(content, str) else content, np.uint8)
