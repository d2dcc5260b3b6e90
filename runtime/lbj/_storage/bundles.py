"""Arrays and some JSON as one run of bytes, for the build's cache and its workers. A large one is a mapped file.

They are read where they lie, with no copy and no check. Equal contents give equal bytes.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from lbj._features import matrices, scratch
from lbj._features.examples import Rows
from lbj._features.scratch import Content, Mapped

# With fewer entries, to store their ids as runs would save nothing that matters.
_MANY_ENTRIES = 100_000


def pack(header: object, arrays: Mapping[str, Any]) -> Content:
    """An array that is None is left out."""
    # Widest items first, so that each array is aligned.
    kept = sorted(
        ((name, each) for name, each in arrays.items() if each is not None), key=lambda pair: -pair[1].itemsize
    )
    layout = [(name, each.dtype.str, each.shape) for name, each in kept]
    contents = (np.ascontiguousarray(each).reshape(-1).data for _, each in kept)
    return scratch.joined([*contents, b"\n", json.dumps([header, layout]).encode()])


def unpack(content: Content) -> tuple[Any, dict[str, Any]]:
    header, layout = json.loads(content[content.rfind(b"\n") :])
    arrays: dict[str, Any] = {}
    start = 0
    for name, kind, shape in layout:
        arrays[name] = np.ndarray(shape, kind, content, start)
        start += arrays[name].nbytes
    return header, arrays


def arrays_of(rows: Rows, name: str) -> dict[str, Any]:
    """A vector is stored as a dense block: its strengths, and one run of ids."""
    runs = matrices.as_runs(rows.ids) if rows.strengths is not None and len(rows.ids) >= _MANY_ENTRIES else None
    own = vars(rows) | ({} if runs is None else {"ids": None, "runs": runs})
    return {f"{name} {part}": array for part, array in own.items()}


def rows_in(content: Content, arrays: Mapping[str, Any], name: str) -> Rows:
    """`arrays` are those of `content`. A large file keeps the ids that its runs stand for, for its next reader."""
    bounds, ids, strengths, firsts = (arrays.get(f"{name} {part}") for part in ("bounds", "ids", "strengths", "firsts"))
    assert bounds is not None
    if ids is None:
        known = vars(content).setdefault("expanded", {}) if isinstance(content, Mapped) else {}
        ids = known[name] = known[name] if name in known else matrices.from_runs(arrays[f"{name} runs"], bounds[-1])
    return Rows(bounds, ids, strengths, firsts)


def extent_of(arrays: Mapping[str, Any], name: str) -> tuple[int, int, bool]:
    """The rows' number, their entries' number, and whether they have strengths."""
    bounds = arrays[f"{name} bounds"]
    return len(bounds) - 1, int(bounds[-1]), f"{name} strengths" in arrays
