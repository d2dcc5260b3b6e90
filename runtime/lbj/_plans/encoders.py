"""`Embedding`, held to the encoder that its package was built with."""

from __future__ import annotations

import functools
import sys
import traceback
import weakref
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from lbj._blame import PACKAGE
from lbj._encoders.encoder import EncoderSource, argument_of, encoded, encoder_at
from lbj._encoders.exports import STATIC, Export, checked_form
from lbj._encoders.sources import located, method_of
from lbj._encoders.static import StaticVectors
from lbj._packages.calls import this_call
from lbj._packages.package import Package
from lbj._plans.vectors import Vector, Vectors
from lbj._storage.migrations import EncoderMethod, unrecorded_encoder_method

# So many are sorted by length together.
_READ_AHEAD = 2048


def embedding(package: Package, spelled: str, model: object) -> Vectors:
    """What `Embedding(..., MODEL)` senses with. Nothing is fetched or loaded until a vector is needed."""
    _, version = package.encoders.get(spelled, (None, None))
    return _vectors(package, spelled, functools.cache(lambda: located(model, version)), method_of(version))


def exported_embedding(
    package: Package, spelled: str, arguments: Callable[[], tuple[Any, Any]]
) -> Vectors | StaticVectors:
    """The same with a third argument. Only a build, whose package has no export yet, asks for the `arguments`."""
    export = _carried(package, spelled) if spelled in package.exports else _made(weakref.ref(package), *arguments())
    if export.form == STATIC:
        return StaticVectors(f"Embedding[{spelled}]", lambda: encoder_at(export))
    return _vectors(package, spelled, lambda: export, method_of(export.version))


def _vectors(package: Package, spelled: str, source: Callable[[], EncoderSource], method: EncoderMethod) -> Vectors:
    return Vectors(
        f"Embedding[{spelled}]",
        lambda arguments: encoded(source(), arguments, max(this_call().threads, package.origin.threads)),
        lambda: _READ_AHEAD,
        lambda: package.vector_store("Embedding", source().version),
        functools.partial(argument_of, method),
    )


def _carried(package: Package, spelled: str) -> Export:
    name, form, version, file = package.exports[spelled]
    # The loaded encoder outlives its package, which it must not keep alive.
    own = weakref.proxy(package)
    return Export(name, form, version, lambda: own.read_file(file, f"The encoder {name!r}"))


@functools.lru_cache(maxsize=8)
def _made(caller: object, model: object, form: object) -> Export:
    """Once for each calling package, so that a later build in this process sees a folder's changes."""
    from lbj._encoders.exporting import exported

    return exported(model, form)[0]


@functools.lru_cache(maxsize=8)
def _located_once(caller: object, model: object, version: str | None, method: EncoderMethod | None) -> EncoderSource:
    """Cached for each calling package, so that a later build in this process sees a folder's changes."""
    return located(model, version, method)


def vector_of(item: object, model: object, form: object) -> Vector:
    """`Embedding` as a plain function. Under a package's code, it uses the encoder as that package's build did."""
    callers = (frame.f_globals.get(PACKAGE) for frame, _ in traceback.walk_stack(sys._getframe()))
    package, name = next(filter(None, callers), None), model.name if isinstance(model, PurePath) else model
    caller = package and weakref.ref(package)
    source: EncoderSource
    if form is not None:
        wanted = name, checked_form(form)
        carried = {each[2]: key for key, each in (package.exports if package else {}).items() if each[:2] == wanted}
        source = _carried(package, *carried.values()) if package and len(carried) == 1 else _made(caller, model, form)
    else:
        versions = {each for known, each in package.encoders.values() if known == name} if package else set()
        version = versions.pop() if len(versions) == 1 else None
        method = unrecorded_encoder_method(package.format) if package and version is None else None
        source = _located_once(caller, model, version, method)
    return encoded(source, [argument_of(method_of(source.version), item)])[0].copy()
