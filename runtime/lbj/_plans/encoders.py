"""`Embedding`, held to the encoder that its package was built with."""

from __future__ import annotations

import functools
import sys
import traceback
import weakref
from pathlib import PurePath

from lbj._blame import PACKAGE
from lbj._encoders.encoder import argument_of, encoded
from lbj._encoders.sources import EncoderFiles, located, method_of
from lbj._packages.package import Package
from lbj._plans.vectors import Vector, Vectors
from lbj._storage.migrations import EncoderMethod, unrecorded_encoder_method

# So many are sorted by length together.
_READ_AHEAD = 2048


def embedding(package: Package, spelled: str, model: object) -> Vectors:
    """What `Embedding(..., MODEL)` senses with. Nothing is fetched or loaded until a vector is needed."""
    _, version = package.encoders.get(spelled, (None, None))

    @functools.cache
    def source() -> EncoderFiles:
        return located(model, version)

    return Vectors(
        f"Embedding[{spelled}]",
        lambda arguments: encoded(source(), arguments),
        lambda: _READ_AHEAD,
        lambda: package.vector_store("Embedding", source().version),
        functools.partial(argument_of, method_of(version)),
    )


@functools.lru_cache(maxsize=8)
def _located_once(caller: object, model: object, version: str | None, method: EncoderMethod | None) -> EncoderFiles:
    """Once for each calling package, so that a later build in this process sees a folder's changes."""
    return located(model, version, method)


def vector_of(item: object, model: object) -> Vector:
    """`Embedding` as a plain function. Under a package's code, it uses the encoder as that package's build did."""
    callers = (frame.f_globals.get(PACKAGE) for frame, _ in traceback.walk_stack(sys._getframe()))
    version = method = None
    if (package := next(filter(None, callers), None)) is not None:
        name = model.name if isinstance(model, PurePath) else model
        versions = {each for known, each in package.encoders.values() if known == name}
        version = versions.pop() if len(versions) == 1 else None
        method = unrecorded_encoder_method(package.format) if version is None else None
    source = _located_once(package and weakref.ref(package), model, version, method)
    return encoded(source, [argument_of(method_of(source.version), item)])[0].copy()
