"""Everything that one inference has learned."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lbj._errors import ModelError
from lbj._grids import Point
from lbj._joint.tables import WeightTable
from lbj._storage import file
from lbj._storage.calibration import Calibration
from lbj._storage.conventions import Conventions

# Weights are stored as 32-bit differences from the default weight, so a large default would cost precision.
LARGEST_DEFAULT = 1000
# This bound leaves room to add up a problem's penalties without overflow.
_LARGEST_PENALTY = 1e300


@dataclass
class JointModel:
    name: str
    # For each statement's key, its weight.
    penalties: dict[str, float] = field(default_factory=dict)
    # A table for each classifier and factor whose weights the inference owns.
    tables: dict[str, WeightTable] = field(default_factory=dict)
    default: float = 0.0
    point: Point = field(default_factory=dict)
    # For each key, its statement as it read when the model was saved.
    statements: dict[str, str] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=Calibration)
    conventions: Conventions = field(default_factory=Conventions)

    def compacted(self) -> JointModel:
        """With only the features that have weights."""
        return replace(self, tables={name: table.compacted() for name, table in self.tables.items()})

    def with_statements(self, texts: Mapping[str, str], origin: str) -> JointModel:
        """Keys hold a package's name and a position, so each weight goes to the statement that reads as its own did."""
        free, penalties = dict(texts), {}
        # In order of position, so that statements which read alike keep their order.
        for key, weight in sorted(self.penalties.items(), key=lambda pair: (len(pair[0]), pair[0])):
            text = self.statements.get(key)
            matches = (each for each in free if (each == key if text is None else _alike(free[each], text)))
            if (found := next(matches, None)) is None:
                raise ModelError(f"{origin} has a weight for `{text or key}`, which {self.name} does not have.")
            penalties[found] = weight
            del free[found]
        return replace(self, penalties=penalties, statements={})

    def to_bytes(self) -> bytes:
        packed = {name: self.tables[name].packed(str(number)) for number, name in enumerate(sorted(self.tables))}
        header = {
            "kind": "inference",
            "name": self.name,
            "penalties": {key: "hard" if weight == math.inf else weight for key, weight in self.penalties.items()},
            "tables": [[name, labels] for name, (labels, _) in packed.items()],
            "default": self.default,
            "point": self.point,
            "statements": self.statements,
            **self.calibration.header(),
            **self.conventions.header(),
        }
        return file.pack(header, {name: array for _, arrays in packed.values() for name, array in arrays.items()})

    @staticmethod
    def from_bytes(content: bytes, name: str, origin: str) -> JointModel:
        header, arrays = file.unpack(content, origin)
        with file.damage_reported(origin):
            if (header["kind"], header["name"]) != ("inference", name):
                raise ModelError(f"{origin} is the model of {header['name']}, not of {name}.")
            return JointModel(
                name,
                {key: math.inf if weight == "hard" else _finite(weight) for key, weight in header["penalties"].items()},
                {
                    str(owner): WeightTable.unpacked(str(number), labels, arrays)
                    for number, (owner, labels) in enumerate(header["tables"])
                },
                _finite(header["default"], LARGEST_DEFAULT),
                file.point_in(header),
                {key: str(text) for key, text in header["statements"].items()},
                Calibration.in_header(header),
                Conventions.in_header(header),
            )


def _alike(first: str, second: str) -> bool:
    return first.replace(" ", "") == second.replace(" ", "")


def _finite(number: Any, largest: float = _LARGEST_PENALTY) -> float:
    if not abs(number) <= largest:
        raise ValueError("a weight is out of range")
    return float(number)
