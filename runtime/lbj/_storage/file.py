"""The model file.

    8 bytes    b"LBJMODEL"
    4 bytes    the format version, little-endian
    32 bytes   the SHA-256 of the version and the rest
    the rest   safetensors, whose array "header" is JSON in UTF-8

The header's "features" has a digest for each part of the features that the model was trained with. Formats 1 and 2
lack it.

Nothing in it is code, and equal models give equal bytes.
"""

import hashlib
import json
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from lbj._errors import ModelError
from lbj._grids import Point, stored_point
from lbj._storage import migrations

Arrays: TypeAlias = "Mapping[str, NDArray[Any]]"

FORMAT = 3
SUFFIX = ".lbjmodel"

_MAGIC = b"LBJMODEL"
_PREAMBLE = struct.Struct("<8sI32s")


def pack_unchecked(header: dict[str, Any], arrays: Arrays) -> bytes:
    encoded = np.frombuffer(json.dumps(header, sort_keys=True).encode(), np.uint8)
    return safetensors.numpy.save({"header": encoded, **arrays})


def _checksum(version: int, payload: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(migrations.checksummed_version(version))
    digest.update(payload)
    return digest.digest()


def pack(header: dict[str, Any], arrays: Arrays) -> bytes:
    payload = pack_unchecked(header, arrays)
    return _PREAMBLE.pack(_MAGIC, FORMAT, _checksum(FORMAT, payload)) + payload


def check(content: bytes, origin: str) -> None:
    """Refuse a file that is not whole. `origin` names it in errors."""
    if not _MAGIC.startswith(content[: len(_MAGIC)]):
        raise ModelError(f"{origin} is not an lbj model.")
    if len(content) < _PREAMBLE.size:
        raise ModelError(f"{origin} is cut short.")
    _, version, checksum = _PREAMBLE.unpack_from(content)
    if version > FORMAT:
        raise ModelError(f"{origin} has model format {version}, and this lbjc reads up to {FORMAT}. Upgrade it.")
    if version < 1 or _checksum(version, memoryview(content)[_PREAMBLE.size :]) != checksum:
        raise ModelError(f"{origin} is cut short or altered: its checksum does not match.")


def unpack(content: bytes, origin: str) -> tuple[Any, Arrays]:
    """The header and the arrays."""
    check(content, origin)
    with damage_reported(origin):
        arrays = safetensors.numpy.load(content[_PREAMBLE.size :])
        return json.loads(arrays.pop("header").tobytes()), arrays


def with_features(content: bytes, features: Mapping[str, str]) -> bytes:
    if not features:
        return content
    header, arrays = unpack(content, "The model")
    return pack({**header, "features": dict(features)}, arrays)


def features_in(content: bytes, origin: str) -> dict[str, str]:
    header, _ = unpack(content, origin)
    with damage_reported(origin):
        return dict(header.get("features", {}))


@contextmanager
def damage_reported(origin: str) -> Iterator[None]:
    """A checksum can be forged, so a file may hold anything, and reading it may fail in any way."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"{origin} is damaged: {error!r}") from error


def point_in(header: Any) -> Point:
    point = stored_point(header["point"])
    # An index is checked against its set only by way of its text.
    if not all(text for _, text in point.values()):
        raise ValueError("a tuned value is missing")
    return point
