"""The libraries that only encoders need."""

import importlib
import importlib.util
from typing import Any

from lbj._errors import FeatureError

_PACKAGES = {"onnx": "onnxruntime tokenizers onnx", "embeddings": "sentence-transformers onnxruntime onnxscript"}


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require(module: str, extra: str, purpose: str = "Embedding") -> None:
    if not is_installed(module):
        raise FeatureError(f"{purpose} needs the `{extra}` extra. Install it: pip install {_PACKAGES[extra]}")


def library(module: str) -> Any:
    """Import a module of the `onnx` extra, or say how to install it."""
    require(module.partition(".")[0], "onnx", 'Embedding with "onnx", "int8" or "static"')
    return importlib.import_module(module)
