"""What an encoder's folder says of it, in the layout of sentence-transformers. Reading it needs no PyTorch."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from lbj._encoders.pooling import LAYERS, POOLINGS
from lbj._encoders.texts import prompt_of

# Earlier versions of the library saved a flag for each way of pooling.
_FLAGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}


class Unsupported(Exception):
    """An encoder cannot be exported. The message says which part of it is the reason."""


def json_in(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def modules_in(folder: Path) -> list[tuple[str, Path]]:
    """The kind and the folder of each module. A bare transformer counts as one module."""
    listed = json_in(folder / "modules.json") or [{"path": "", "type": "Transformer"}]
    # A class from the model's own code keeps its full name, so it is never mistaken for one of the library's.
    return [(re.sub(r"^sentence_transformers\.(.*\.)?", "", each["type"]), folder / each["path"]) for each in listed]


def settings_in(folder: Path, is_e5: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """For a transformer: all that `OnnxEncoder` needs but its graph and its tokenizer, with the layers' weights."""
    (_, home), *rest = (each for each in modules_in(folder) if each[0] != "Dropout")
    if rest and rest[0][0] != "Pooling":
        raise Unsupported(f"it has a {rest[0][0]} module")
    pooling = json_in(rest[0][1] / "config.json") if rest else {"pooling_mode": "mean"}
    modes = pooling.get("pooling_mode") or [
        mode for mode, flag in _FLAGS.items() if pooling.get(f"pooling_mode_{flag}")
    ]
    modes, arrays, layers = [modes] if isinstance(modes, str) else modes or ["mean"], {}, []
    for place, (kind, own) in enumerate(rest[1:]):
        if kind == "Dense":
            kind = json_in(own / "config.json").get("activation_function", "Tanh").rpartition(".")[2]
            weights = safetensors.numpy.load_file(own / "model.safetensors")
            arrays[f"weight{place}"] = weights.pop("linear.weight").astype(np.float32)
            arrays[f"bias{place}"] = weights.pop("linear.bias", np.zeros(1)).astype(np.float32)
        layers.append(kind)
    if unknown := [*(each for each in modes if each not in POOLINGS), *(each for each in layers if each not in LAYERS)]:
        raise Unsupported(f"it has a {unknown[0]} module")
    whole, own = json_in(folder / "config_sentence_transformers.json"), json_in(home / "sentence_bert_config.json")
    limits = (
        json_in(home / "config.json").get("max_position_embeddings"),
        json_in(home / "tokenizer_config.json").get("model_max_length"),
    )
    settings = {
        "pooling": modes,
        "layers": layers,
        "pools_prompt": pooling.get("include_prompt", True),
        "prompt": prompt_of(whole.get("prompts") or {}, whole.get("default_prompt_name"), is_e5),
        "lower": bool(own.get("do_lower_case")),
        "most": own.get("max_seq_length") or min([each for each in limits if each and 0 < each < 1e6], default=512),
    }
    return settings, arrays


def static_table_in(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """For a static model: all that `StaticEncoder` needs but its tokenizer."""
    (_, home), *rest = modules_in(folder)
    if others := [kind for kind, _ in rest if kind != "Normalize"]:
        raise Unsupported(f"it has a {others[0]} module")
    tensors = safetensors.numpy.load_file(home / "model.safetensors")
    # Model2Vec has its own name for the table, and may share its rows among pieces and weigh them.
    table = tensors["embedding.weight" if "embedding.weight" in tensors else "embeddings"]
    table = table[tensors["mapping"]] if "mapping" in tensors else table
    scales = tensors.get("weights", np.ones(len(table)))
    return {"lower": False, "normalizes": bool(rest)}, {
        "table": np.ascontiguousarray(table, np.float32),
        "scales": scales.astype(np.float32),
    }
