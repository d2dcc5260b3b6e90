"""`table`: a mapping that the build computes, and the package carries."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

from lbj._errors import LbjError, ModelError, NotTrained, brief
from lbj._packages.declaration import Declared
from lbj._packages.package import Package
from lbj._packages.store import Stored
from lbj._storage import file, states


@dataclass(frozen=True)
class Contents:
    name: str
    entries: dict[Any, Any]

    def to_bytes(self) -> bytes:
        return file.pack({"kind": "table", "name": self.name}, states.pack(f"The table {self.name}", self.entries))


class Table(Declared, Stored[Contents], Mapping[Any, Any]):
    # A declaration is one object, whatever it holds.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, package: Package, name: str, compute: Callable[[], object]) -> None:
        super().__init__(package, name)
        self._compute = compute
        self._start_storage(in_package=True)

    def __repr__(self) -> str:
        return f"<table {self._package.module}.{self.name}>"

    def __getitem__(self, key: Any) -> Any:
        return (self._model or self._load()).entries[key]

    def __contains__(self, key: object) -> bool:
        return key in (self._model or self._load()).entries

    def get(self, key: Any, default: Any = None, /) -> Any:
        return (self._model or self._load()).entries.get(key, default)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._load().entries)

    def __len__(self) -> int:
        return len(self._load().entries)

    def _computed(self) -> Contents:
        value = self._compute()
        if isinstance(value, Set):
            # A set's order differs from one process to the next.
            return Contents(self.name, dict.fromkeys(sorted(value, key=_spelling), True))
        if not isinstance(value, Mapping):
            raise LbjError(f"The table {self.name} must be a mapping or a set, not {brief(value)}.")
        return Contents(self.name, dict(value))

    def _from_bytes(self, content: bytes, origin: str) -> Contents:
        header, arrays = file.unpack(content, origin)
        if header != {"kind": "table", "name": self.name}:
            raise ModelError(f"{origin} is not the table {self.name}.")
        with file.damage_reported(origin):
            return Contents(self.name, dict(states.unpack(arrays)))

    def _untrained(self) -> Contents:
        raise NotTrained(f"{self.name} has not been computed. {self._package.how_to_build}")


def _spelling(item: object) -> str:
    if isinstance(item, frozenset | tuple):
        parts = [*map(_spelling, item)]
        return repr(parts if isinstance(item, tuple) else sorted(parts))
    return repr(item)
