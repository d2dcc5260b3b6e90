"""How sharp a model's probabilities are, and below what confidence it abstains."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lbj._errors import LbjError, ModelError
from lbj._records import record
from lbj._storage import file

if TYPE_CHECKING:
    from numpy.typing import NDArray


@record
class Temperature:
    # Multiplies the scores, and so never changes which answer is best. It is one over the temperature.
    sharpness: float = 1.0
    # A longer text has wider scores, and is no surer for that. So where the standard deviation of an object's scores
    # passes `spread`, the sharpness falls as this power of the ratio.
    power: float = 0.0
    spread: float = 1.0

    def sharpness_for(self, scores: Sequence[float]) -> float:
        if not self.power:
            return self.sharpness
        return self.sharpness * math.pow(max(spread_of(scores) / self.spread, 1), -self.power)

    def probabilities(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """For a matrix of finite scores, with a row for each object."""
        ratios = np.maximum(scores.std(1, keepdims=True) / self.spread, 1) if self.power else 1.0
        factors = self.sharpness * ratios**-self.power
        weights: NDArray[np.float64] = np.exp(factors * (scores - scores.max(1, keepdims=True)))
        weights /= weights.sum(1, keepdims=True)
        return weights

    def for_scale(self, scale: float, share: float = 1.0) -> Temperature:
        """For scores that are `scale` times as large. The sharpness makes up for that `share` of it, in logarithms."""
        return Temperature(self.sharpness / scale**share, self.power, self.spread * scale if self.power else 1.0)

    @staticmethod
    def in_header(header: Any) -> Temperature:
        found = Temperature(*(float(header.get(name, usual)) for name, usual in vars(Temperature()).items()))
        if not (0 < found.sharpness < math.inf and 0 < found.spread < math.inf and 0 <= found.power <= 2):
            raise ValueError("its calibration is out of range")
        return found


@record
class Estimate:
    """What training found, for the scores before any normalizer."""

    temperature: Temperature = field(default_factory=Temperature)
    # The best that is the same for all objects, as an inference needs.
    sharpness: float = 1.0

    def for_scale(self, scale: float, share: float = 1.0) -> Estimate:
        return Estimate(self.temperature.for_scale(scale, share), self.sharpness / scale**share)


@record
class Calibration:
    # What `calibrateOn` found, for the scores after any normalizer. It counts in place of the estimate.
    fitted: Temperature | None = None
    # By the classifier's name. Above 1, it always abstains.
    thresholds: Mapping[str, float] = field(default_factory=dict)
    estimate: Estimate | None = None
    # The other declarations whose models the thresholds were found with.
    sources: tuple[str, ...] = ()
    # The confidence below which it hands an object to another classifier.
    defers_below: float | None = None

    def for_scale(self, scale: float) -> Calibration:
        """For a model whose scores have been multiplied."""
        fitted, estimate = (
            self.fitted and self.fitted.for_scale(scale),
            self.estimate and self.estimate.for_scale(scale),
        )
        return replace(self, fitted=fitted, estimate=estimate)

    def header(self) -> dict[str, Any]:
        """The calibration's entries in a model file's header."""
        found = {} if self.fitted is None else {**vars(self.fitted), "thresholds": dict(self.thresholds)}
        found |= {"sources": self.sources} if self.sources else {}
        found |= {} if self.defers_below is None else {"defers_below": self.defers_below}
        if self.estimate is not None:
            found["estimate"] = {**vars(self.estimate.temperature), "for_all": self.estimate.sharpness}
        return found

    @staticmethod
    def in_header(header: Any) -> Calibration:
        thresholds = {name: float(value) for name, value in header.get("thresholds", {}).items()}
        defers_below = float(header["defers_below"]) if "defers_below" in header else None
        if not all(map(math.isfinite, [*thresholds.values(), defers_below or 0])):
            raise ValueError("its calibration is out of range")
        if (own := header.get("estimate")) is not None:
            own = Estimate(Temperature.in_header(own), Temperature.in_header({"sharpness": own["for_all"]}).sharpness)
        fitted = Temperature.in_header(header) if "sharpness" in header else None
        return Calibration(fitted, thresholds, own, tuple(map(str, header.get("sources", ()))), defers_below)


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
