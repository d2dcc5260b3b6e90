"""A user's learner's state as arrays, such that it comes back as it was. Plain JSON would turn keys into text."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from lbj._errors import TrainingError, brief
from lbj._storage import migrations
from lbj._storage.file import Arrays

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def pack(subject: str, state: object) -> Arrays:
    """`subject` names the state in errors."""
    # Arrays of one type are stored end to end, since a file's header has room for only so many.
    arrays: defaultdict[str, list[Any]] = defaultdict(list)

    def encoded(value: Any) -> object:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            _check_not_nan(subject, value)
            arrays[value.dtype.name].append(np.asarray(value).reshape(-1))
            return {"next": [value.dtype.name, value.shape]}
        if isinstance(value, float):
            _check_not_nan(subject, value)
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Mapping):
            return {"dict": [[encoded(key), encoded(each)] for key, each in value.items()]}
        if isinstance(value, list | tuple):
            parts = [encoded(each) for each in value]
            return parts if isinstance(value, list) else {"tuple": parts}
        if isinstance(value, set | frozenset):
            return {"set" if isinstance(value, set) else "frozenset": sorted(map(encoded, value), key=repr)}
        raise TrainingError(
            f"{subject} holds the {type(value).__name__} {brief(value)}. It may hold only numbers, "
            "text, None, lists, tuples, sets, dicts, and NumPy arrays of numbers."
        )

    text = json.dumps(encoded(state), separators=(",", ":"))
    joined = {f"state {kind}": np.concatenate(parts) for kind, parts in arrays.items()}
    return {**joined, "state": np.frombuffer(text.encode(), np.uint8)}


def _check_not_nan(subject: str, value: Any) -> None:
    if np.any(value != value) if isinstance(value, np.ndarray) else value != value:
        raise TrainingError(f"{subject} holds NaN.")


def unpack(arrays: Arrays) -> Any:
    # Each array is taken once, so that a file cannot multiply it.
    unused = dict(arrays)
    decoders = {**_COLLECTIONS, "dict": dict, **migrations.state_decoders(unused)}

    def decoded(tagged: dict[str, Any]) -> object:
        ((kind, content),) = tagged.items()
        if kind == "next":
            name, shape = f"state {content[0]}", content[1]
            taken, unused[name] = unused[name][: math.prod(shape)], unused[name][math.prod(shape) :]
            return taken.reshape([*map(abs, shape)]).copy()
        return decoders[kind](content)

    return json.loads(arrays["state"].tobytes(), object_hook=decoded)
