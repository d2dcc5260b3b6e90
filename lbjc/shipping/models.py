"""A model's file as a wheel holds it."""

from __future__ import annotations

from collections.abc import Collection

from lbj._tools import pack, unpack, without_feature_names


def shipped_model(content: bytes, origin: str, parts: Collection[str], *, feature_names: bool) -> bytes:
    """`parts` are the labels of the features' parts whose digests may be shipped."""
    header, arrays = unpack(content, origin)
    # Only the build reads this digest of a learner's code, and it covers the spec's top-level values too.
    header.pop("code", None)
    if "features" in header:
        header["features"] = {label: each for label, each in header["features"].items() if label in parts}
    content = pack(header, arrays)
    return content if feature_names else without_feature_names(content)
