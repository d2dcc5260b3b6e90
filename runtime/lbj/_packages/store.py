"""The life of a trained state: loaded at its first use, changed, saved, and sent to other processes."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from lbj._errors import ModelError, NotTrained, TrainingError
from lbj._files import write_atomically
from lbj._locks import ForkSafeLock
from lbj._packages import modes
from lbj._packages.package import Package


class Storable(Protocol):
    def to_bytes(self) -> bytes: ...


State = TypeVar("State", bound=Storable)


class Unbuilt(NotTrained):
    """Tells the builder what to train first."""

    name: str


class Stored(Generic[State], ABC):
    name: str
    _package: Package

    def _start_storage(self, *, in_package: bool) -> None:
        self._model: State | None = None
        self._in_package = in_package
        # Names the state once it differs from the package's file.
        self._revision: bytes | None = None
        # Those who change the state take turns, which may be long. Predictions wait only for the second lock, which
        # is held to read the package's file, to swap the state, or to change it in place.
        self._training, self._lock = ForkSafeLock(), ForkSafeLock()

    @abstractmethod
    def _from_bytes(self, content: bytes, origin: str) -> State: ...

    @abstractmethod
    def _untrained(self) -> State:
        """The state when nothing trains it in the build, if that is usable."""

    def _load(self) -> State:
        if (model := self._model) is not None:
            return model
        with self._lock:
            if self._model is None:
                self._model = self._read() if self._in_package else self._untrained()
            return self._model

    def _read(self) -> State:
        if self.name not in self._package.models:
            error = Unbuilt(f"{self.name} has no model yet. {self._package.how_to_build}")
            error.name = self.name
            raise error
        content, origin = self._package.read_model(self.name)
        try:
            return self._from_bytes(content, origin)
        except ModelError as error:
            raise ModelError(f"The model of {self.name} is unusable. {error} {self._package.how_to_build}") from None

    def _changed(self, model: State | None) -> None:
        with self._lock:
            self._model, self._revision = model, os.urandom(16)
        modes.clear_caches()

    def _check_unchanged(self, revision: bytes | None) -> None:
        if revision != self._revision:
            raise TrainingError(f"{self.name} was changed by its own data or features while train() read them.")

    def _changes(self) -> object:
        """What `_adopt` needs to bring a fresh import up to date, if anything."""
        with self._lock:
            if self._revision is None:
                return None
            return self._revision, None if self._model is None else self._model.to_bytes()

    def _adopt(self, changes: Any) -> None:
        revision, content = changes
        with self._training:
            if revision != self._revision:
                self._in_package = False
                self._changed(content and self._from_bytes(content, "the pickled model"))
                self._revision = revision


class Savable(Stored[State]):
    """One that the application may train, and so may want to keep."""

    def save(self, path: str | os.PathLike[str], /) -> None:
        """Write the model to one file, atomically."""
        with self._lock:
            content = self._to_save(self._load()).to_bytes()
        try:
            self._from_bytes(content, "The model")
        except ModelError as error:
            raise ModelError(f"{self.name} was not saved, since it could not be loaded again. {error}") from error
        try:
            write_atomically(Path(path), content)
        except OSError as error:
            raise ModelError(f"The model of {self.name} cannot be saved to {path}: {error.strerror}.") from error

    def load(self, path: str | os.PathLike[str], /) -> None:
        """Replace the model with one that `save` wrote. No code runs from the file."""
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            raise ModelError(f"The model of {self.name} cannot be read from {path}: {error.strerror}.") from error
        with self._training:
            self._changed(self._fitted(self._from_bytes(content, str(path)), str(path)))

    def _to_save(self, model: State) -> State:
        return model

    def _fitted(self, model: State, origin: str) -> State:
        """A saved model may come from another version of the spec."""
        return model
