"""What `calibrateOn` has found: how sharp the probabilities are, and below what confidence to abstain."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from lbj._errors import LbjError, ModelError
from lbj._records import record
from lbj._storage import file


@record
class Calibration:
    # Multiplies the scores, and so never changes which answer is best. It is one over the temperature.
    sharpness: float = 1.0
    # By the classifier's name. Above 1, it always abstains.
    thresholds: Mapping[str, float] = field(default_factory=dict)
    # A longer text has wider scores, and is no surer for that. So where the standard deviation of an object's scores
    # passes `spread`, the sharpness falls as this power of the ratio.
    power: float = 0.0
    spread: float = 1.0

    def sharpness_for(self, scores: Sequence[float]) -> float:
        if not self.power:
            return self.sharpness
        return self.sharpness * math.pow(max(spread_of(scores) / self.spread, 1), -self.power)

    def header(self) -> dict[str, Any]:
        """Its part of a model file's."""
        numbers = {name: getattr(self, name) for name in ("sharpness", "power", "spread")}
        return {} if self == Calibration() else {**numbers, "thresholds": dict(self.thresholds)}

    @staticmethod
    def in_header(header: Any) -> Calibration:
        thresholds = {name: float(value) for name, value in header.get("thresholds", {}).items()}
        sharpness, spread = (float(header.get(name, 1)) for name in ("sharpness", "spread"))
        found = Calibration(sharpness, thresholds, float(header.get("power", 0)), spread)
        is_finite = all(map(math.isfinite, [sharpness, spread, *thresholds.values()]))
        if not (is_finite and min(sharpness, spread) > 0 and 0 <= found.power <= 2):
            raise ValueError("its calibration is out of range")
        return found


@record
class CalibrationModel:
    """All that a `scores` classifier has learned."""

    name: str
    calibration: Calibration = field(default_factory=Calibration)

    def to_bytes(self) -> bytes:
        return file.pack({"kind": "calibration", "name": self.name, **self.calibration.header()}, {})

    @staticmethod
    def from_bytes(content: bytes, name: str, origin: str) -> CalibrationModel:
        header, _ = file.unpack(content, origin)
        with file.damage_reported(origin):
            if (header["kind"], header["name"]) != ("calibration", name):
                raise ModelError(f"{origin} is the model of {header['name']}, not of {name}.")
            return CalibrationModel(name, Calibration.in_header(header))


class NoThreshold(LbjError, AttributeError):
    """`hasattr` is then false."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has no threshold. Write `abstain LABEL for precision P`, with `calibrateOn`.")


def spread_of(scores: Sequence[float]) -> float:
    """The standard deviation of the allowed labels' scores."""
    allowed = [score for score in scores if score > -math.inf]
    return math.dist(allowed, [sum(allowed) / len(allowed)] * len(allowed)) / math.sqrt(len(allowed))


def probabilities_of(scores: Sequence[float], is_multi: bool, sharpness: float) -> list[float]:
    """One for each label, from a row that has been `finished`."""
    if is_multi:
        return [probabilities_of(scores[at : at + 2], False, sharpness)[1] for at in range(0, len(scores), 2)]
    top = max(scores)
    weights = [math.exp(sharpness * (score - top)) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]
