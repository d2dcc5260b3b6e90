"""The return types of feature expressions."""

from collections.abc import Iterable

from lbjc.analysis.program import AllOf, Applied, Features, Shifted, Text, Use
from lbjc.syntax.nodes import Kind, ReturnType, Shape


def type_of(features: Features) -> ReturnType:
    if isinstance(features, Use | Text):
        return features.returns
    if isinstance(features, Applied):
        return features.use.returns
    if isinstance(features, Shifted):
        return ReturnType(type_of(features.operand).kind, Shape.NAMED)
    parts = [type_of(part) for part in features.parts]
    kinds = {part.kind for part in parts}
    if isinstance(features, AllOf):
        return ReturnType(common_kind(kinds), Shape.NAMED)
    # One real side makes every pairing real.
    kind = Kind.REAL if Kind.REAL in kinds else common_kind(kinds)
    return ReturnType(kind, Shape.ONE if all(part.shape is Shape.ONE for part in parts) else Shape.NAMED)


def common_kind(kinds: Iterable[Kind]) -> Kind:
    first, *others = {*kinds} or {Kind.DISCRETE}
    return Kind.MIXED if others else first


def fits(actual: ReturnType, declared: ReturnType) -> bool:
    """Whether `actual` is at least as specific as `declared`."""
    return declared.kind in (actual.kind, Kind.MIXED) and declared.shape in (actual.shape, Shape.NAMED)
