"""`table`: a mapping that the build computes, and the package carries."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from lbj._errors import LbjError, ModelError, brief
from lbj._packages.declaration import Declaration
from lbj._packages.package import Package
from lbj._packages.store import Store
from lbj._storage import file, states


@dataclass(frozen=True)
class Contents:
    name: str
    entries: dict[Any, Any]

    def to_bytes(self) -> bytes:
        return file.pack({"kind": "table", "name": self.name}, states.pack(f"The table {self.name}", self.entries))


class TableCore(Declaration):
    store: Store[Contents]

    def __init__(self, public: object, package: Package, name: str, compute: Callable[[], object]) -> None:
        super().__init__(public, package, name)
        self._compute, self.store = compute, Store(package, name, self._from_bytes, None)

    def computed(self) -> Contents:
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


def _spelling(item: object) -> str:
    if isinstance(item, frozenset | tuple):
        parts = [*map(_spelling, item)]
        return repr(parts if isinstance(item, tuple) else sorted(parts))
    return repr(item)
