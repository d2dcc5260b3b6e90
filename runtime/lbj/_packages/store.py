"""The life of a trained state: loaded at its first use, changed, saved, and sent to other processes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, Protocol, TypeAlias, TypeVar

from lbj._errors import ModelError, TrainingError
from lbj._files import write_atomically
from lbj._locks import ForkSafeLock
from lbj._packages.package import Package
from lbj._storage import file


class Storable(Protocol):
    def to_bytes(self) -> bytes: ...


State = TypeVar("State", bound=Storable)
# A revision, and its bytes unless the state was dropped.
Change: TypeAlias = tuple[bytes, bytes | None]


class Store(Generic[State]):
    def __init__(
        self, package: Package, name: str, decode: Callable[[bytes, str], State], untrained: Callable[[], State] | None
    ) -> None:
        """`decode` takes bytes and their origin. `untrained` gives the state if the build makes none."""
        self._package, self._name, self.decode, self.untrained = package, name, decode, untrained
        # None until the model is first used.
        self.state: State | None = None
        # Names the state once it differs from the package's file.
        self.revision: bytes | None = None
        # Those who change the state take turns, which may be long. Predictions wait only for the second lock, which
        # is held to read the package's file, to swap the state, or to change it in place.
        self.training, self._lock = ForkSafeLock(), ForkSafeLock()
        self._is_withheld = False

    def load(self) -> State:
        if (state := self.state) is not None:
            return state
        with self._lock:
            if self._is_withheld:
                raise self._package.unbuilt(self._name)
            if self.state is None:
                self.state = self.untrained() if self.untrained else self._read()
            return self.state

    def _read(self) -> State:
        content, origin = self._package.read_model(self._name)
        self._package.provenance.check_built(self._name)
        try:
            return self.decode(content, origin)
        except ModelError as error:
            raise ModelError(f"The model of {self._name} is unusable. {error} {self._package.how_to_build}") from None

    def replace(self, state: State | None, revision: bytes | None = None) -> None:
        with self._lock:
            self.state, self.revision = state, revision or os.urandom(16)
        self._package.origin.instance.changed()

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """For an application's change that is made in place."""
        self.check_may_change()
        with self.training, self._lock:
            yield

    def check_may_change(self, replacement: State | None = None) -> None:
        self._package.declarations[self._name].check_may_change(replacement)

    def check_unchanged(self, revision: bytes | None) -> None:
        if revision != self.revision:
            raise TrainingError(f"{self._name} was changed by its own data or features while train() read them.")

    @contextlib.contextmanager
    def standing_in(self, state: State | None) -> Iterator[None]:
        """Have another state for a while. With None, using it raises Unbuilt."""
        usual, revision = self.state, self.revision
        try:
            self._is_withheld = state is None
            self.replace(state)
            yield
        finally:
            self.replace(usual)
            self.revision, self._is_withheld = revision, False

    def change(self) -> Change | None:
        """What another process needs to bring its copy up to date, if anything."""
        with self._lock:
            return (
                None
                if self.revision is None
                else (self.revision, None if self.state is None else self.state.to_bytes())
            )

    def save(self, path: str | os.PathLike[str], prepare: Callable[[State], State] = lambda state: state) -> None:
        with self._lock:
            content = prepare(self.load()).to_bytes()
        try:
            content = file.with_features(content, self._package.provenance.present(self._name))
            self.decode(content, "The model")
        except ModelError as error:
            raise ModelError(f"{self._name} was not saved, since it could not be loaded again. {error}") from error
        try:
            write_atomically(Path(path), content)
        except OSError as error:
            raise ModelError(f"The model of {self._name} cannot be saved to {path}: {error.strerror}.") from error

    def restore(
        self, path: str | os.PathLike[str], adapt: Callable[[State, str], State] = lambda state, origin: state
    ) -> None:
        """A saved model may come from another version of the spec, and so need adapting."""
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            raise ModelError(f"The model of {self._name} cannot be read from {path}: {error.strerror}.") from error
        with self.training:
            state = adapt(self.decode(content, str(path)), str(path))
            self._package.provenance.check_saved(self._name, file.features_in(content, str(path)), str(path))
            self.check_may_change(state)
            self.replace(state)
