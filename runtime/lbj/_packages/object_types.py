"""The class of a declaration's objects, as its spec names it."""

from __future__ import annotations

import ast
import functools

from lbj._packages.declaration import Declaration


def object_type(declared: Declaration) -> object:
    """It is read from the generated annotation, as in `Tag: Learned[Token, str]`. None if that names no class."""
    names = declared.package.namespace
    annotation = ast.parse(names.get("__annotations__", {}).get(declared.name, "None"), mode="eval").body
    if not isinstance(annotation, ast.Subscript):
        return None
    first = annotation.slice.elts[0] if isinstance(annotation.slice, ast.Tuple) else annotation.slice
    root, *attributes = ast.unparse(first).split(".")
    return functools.reduce(lambda found, name: getattr(found, name, None), attributes, names.get(root))
