"""An encoder as one file, which runs with no PyTorch and no network. Builds make these, and packages carry them.

It is a model file. Its header has the encoder's settings, and its arrays have the tokenizer and a graph or a table.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field

from lbj._encoders.encoder import Encoder
from lbj._encoders.libraries import library
from lbj._errors import FeatureError, brief, did_you_mean
from lbj._records import record
from lbj._storage import file

ONNX, INT8, STATIC = FORMS = ("onnx", "int8", "static")


def checked_form(form: object) -> str:
    if not isinstance(form, str) or form not in FORMS:
        advice = did_you_mean(str(form), FORMS)
        raise FeatureError(f'Embedding\'s third argument is "onnx", "int8" or "static", not {brief(form)}.{advice}')
    return form


@record
class Export:
    name: str = field(compare=False)
    form: str
    # A digest of the file, with the number of the method that reads it.
    version: str
    # Gives the file's bytes, and where they were.
    read: Callable[[], tuple[bytes, str]] = field(compare=False)

    def load(self) -> Encoder:
        for module in ("tokenizers", *["onnxruntime"] * (self.form != STATIC)):
            library(module)
        content, origin = self.read()
        settings, arrays = file.unpack(content, origin)
        del content
        with file.damage_reported(origin):
            if self.form == STATIC:
                from lbj._encoders.static import StaticEncoder

                return StaticEncoder(settings, arrays)
            from lbj._encoders.networks import OnnxEncoder

            return OnnxEncoder(settings, arrays)
