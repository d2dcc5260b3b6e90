"""What a wheel keeps of the record of its models' features.

A short secret can be found from its digest by trying each value. The record errs toward listing too much, so it may
have a digest of something that the wheel leaves out.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Mapping

from lbj._tools import Part, record
from lbjc.shipping.selection import Name

_FILES = ("file", "later file")


@record
class Withheld:
    # What the wheel leaves out: names in specs, including resources that lose a file; and whole modules and specs.
    names: Collection[Name]
    modules: Collection[str]
    # The strings that the shipped code does hold.
    known: Collection[str]


def strings_in(trees: Iterable[ast.AST]) -> set[str]:
    values = (each.value for tree in trees for each in ast.walk(tree) if isinstance(each, ast.Constant))
    return {each for each in values if isinstance(each, str)}


def shipped_parts(module: str, parts: Mapping[str, Part], withheld: Withheld) -> dict[str, Part]:
    """The feature parts that are safe to ship: those about what the wheel holds, or what its code reads at run time."""
    labels = {
        f"{kind}{name.text}" + f" of {name.module}" * (name.module != module)
        for name in withheld.names
        for kind in ("", "the param ")
    }
    suffixes = tuple(f" of {each}" for each in withheld.modules)

    def is_shipped(label: str, part: Part) -> bool:
        if label in labels or label.endswith(suffixes) or part.owner in withheld.modules:
            return False
        if part.kind in _FILES and part.name:
            # A path that starts at a param or at `__file__` leads nowhere in a wheel. A file that is read at import
            # keeps its part, so that the trial can report it as missing.
            return part.kind == "file" and Name(part.owner, part.name) not in withheld.names
        if part.kind in (*_FILES, "variable"):
            return (part.name or part.detail) in withheld.known
        return True

    return {label: part for label, part in parts.items() if is_shipped(label, part)}
