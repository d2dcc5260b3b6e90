"""Arrays and some JSON as one run of bytes, for the build's cache and its workers.

They are read where they lie, with no copy and no check. Equal contents give equal bytes.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np


def pack(header: object, arrays: Mapping[str, Any]) -> bytes:
    """An array that is None is left out."""
    # Widest items first, so that each array is aligned.
    kept = sorted(
        ((name, each) for name, each in arrays.items() if each is not None), key=lambda pair: -pair[1].itemsize
    )
    layout = [(name, each.dtype.str, each.shape) for name, each in kept]
    contents = (np.ascontiguousarray(each).reshape(-1).data for _, each in kept)
    return b"".join([*contents, b"\n", json.dumps([header, layout]).encode()])


def unpack(content: bytes) -> tuple[Any, dict[str, Any]]:
    header, layout = json.loads(content[content.rindex(b"\n") :])
    arrays: dict[str, Any] = {}
    start = 0
    for name, kind, shape in layout:
        arrays[name] = np.ndarray(shape, kind, content, start)
        start += arrays[name].nbytes
    return header, arrays
