"""`Embedding`, held to the encoder that its package was built with."""

from __future__ import annotations

import functools

from lbj._encoders.encoder import argument_of, encoded
from lbj._encoders.sources import Source, located, method_of
from lbj._packages.package import Package
from lbj._plans.vectors import Vector, Vectors

__all__ = ["embedding", "located", "vector_of"]

# So many are sorted by length together.
_READ_AHEAD = 2048


def embedding(package: Package, spelled: str, model: object) -> Vectors:
    """What `Embedding(..., MODEL)` senses with. Nothing is fetched or loaded until a vector is needed."""
    _, version = package.encoders.get(spelled, (None, None))

    @functools.cache
    def source() -> Source:
        return located(model, version)

    return Vectors(
        f"Embedding[{spelled}]",
        lambda arguments: encoded(source(), arguments),
        lambda: _READ_AHEAD,
        lambda: package.vector_store("Embedding", source().version),
        functools.partial(argument_of, method_of(version)),
    )


_located_once = functools.lru_cache(maxsize=8)(located)


def vector_of(item: object, model: object) -> Vector:
    source = _located_once(model)
    return encoded(source, [argument_of(method_of(source.version), item)])[0].copy()
