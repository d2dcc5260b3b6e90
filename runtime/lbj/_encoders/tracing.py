"""A transformer as an ONNX graph, by way of PyTorch."""

from __future__ import annotations

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from lbj._encoders.libraries import require
from lbj._encoders.modules import Unsupported
from lbj._encoders.pytorch import sentence_transformer
from lbj._encoders.pytorch_modes import plain_torch

# A graph must give the model's vectors for these. They have other lengths than the input that it was traced with.
PROBES = ["Hi", "My card hasn't arrived.", "Where is the café, 猫?", "The Committee met on MONDAY at 10:45. " * 3]


class Traced(NamedTuple):
    graph: bytes
    tokenizer: str
    most: int
    # The model's own vectors for PROBES.
    vectors: Any


def traced(name: str, folder: str, prompt: str) -> Traced:
    for module in ("sentence_transformers", "onnxscript"):
        require(module, "embeddings", f"{name} has no ONNX file. To make one, this machine")
    with plain_torch():
        import torch

        # Other kinds of attention choose their kernels by the input.
        model = sentence_transformer(name, folder, model_kwargs={"attn_implementation": "eager"}).float()
        if not getattr(model.tokenizer, "is_fast", False):
            raise Unsupported("its tokenizer is written in Python")

        class States(torch.nn.Module):  # type: ignore[misc]
            def __init__(self) -> None:
                super().__init__()
                self.network = model[0].auto_model

            def forward(self, input_ids: Any) -> Any:
                return self.network(input_ids=input_ids).last_hidden_state

        vectors = model.encode(PROBES, prompt=prompt, show_progress_bar=False)
        sizes = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
        ids = torch.tensor([model.tokenizer("a b c d e")["input_ids"]] * 3)
        with _silenced():
            program = torch.onnx.export(
                States().eval(), (ids,), input_names=["input_ids"], dynamic_shapes=[sizes], dynamo=True, verbose=False
            )
    graph = program.model_proto
    # Metadata and doc strings quote the paths of this machine's libraries, so they are cleared.
    for part in (
        graph,
        graph.graph,
        *graph.graph.node,
        *graph.graph.initializer,
        *graph.graph.input,
        *graph.graph.output,
    ):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.graph.ClearField("value_info")
    tokenizer = model.tokenizer.backend_tokenizer.to_str()
    return Traced(graph.SerializeToString(deterministic=True), tokenizer, model.max_seq_length, vectors)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Hide the exporter's messages, which are about PyTorch and not about the model."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
