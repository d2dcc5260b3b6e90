"""A model's file as a wheel holds it: by default without its features' names, which quote the training data."""

from collections.abc import Collection

from lbj._errors import ModelError
from lbj._features.lexicon import Lexicon
from lbj._learners.outside.custom import may_use_names
from lbj._storage import file

_ORIGIN = "The model"


def shipped_model(content: bytes, origin: str, parts: Collection[str], *, feature_names: bool) -> bytes:
    """`parts` are the labels of the features' parts whose digests may be shipped."""
    header, arrays = file.unpack(content, origin)
    # Only the build reads this digest of a learner's code, and it covers the spec's top-level values too.
    header.pop("code", None)
    if "features" in header:
        header["features"] = {label: each for label, each in header["features"].items() if label in parts}
    content = file.pack(header, arrays)
    return content if feature_names else without_feature_names(content)


def without_feature_names(content: bytes) -> bytes:
    """The same model, with a digest in place of each feature's name. One that has no names is returned as it is.

    A user's own learner that has read its features' names is refused with a ModelError. It could not work without
    them, and its state may hold them.
    """
    header, stored = file.unpack(content, _ORIGIN)
    # An inference has a lexicon for each table, whose arrays start with the table's number.
    prefixes = [name.removesuffix("keys") for name in stored if name.rpartition(" ")[2] == "keys"]
    if header["kind"] not in ("classifier", "inference") or not prefixes:
        return content
    if header["kind"] == "classifier" and may_use_names(stored):
        raise ModelError(
            f"{header['name']} cannot be shipped without its features' names, since its learner, "
            f"{header['learner']['name']}, reads them. Have it use only each feature's .id and .strength, "
            "or ship the names, which quote the training data, with --feature-names."
        )
    arrays = dict(stored)
    with file.damage_reported(_ORIGIN):
        for prefix in prefixes:
            named = {"keys": arrays.pop(f"{prefix}keys"), "key_sizes": arrays[f"{prefix}key_sizes"]}
            digested = Lexicon.from_arrays(named).without_names().arrays()
            arrays |= {prefix + name: array for name, array in digested.items()}
    return file.pack(header, arrays)
