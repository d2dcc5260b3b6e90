"""lbjc's own packages, and the name of the one that a spec generates, found without parsing it."""

import contextlib
import importlib.util
import re
import unicodedata
from pathlib import Path

OWN_PACKAGES = ("lbj", "lbjc", "lbjc_templates")

_PACKAGE_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*package[ \t]+([\w\x80-\xff]+)[ \t]*(?:[;#/\r]|$)", re.MULTILINE)


def default_package(spec: Path) -> str:
    stem = re.sub(r"\W", "_", unicodedata.normalize("NFKC", spec.stem))
    return f"{stem}_lbj" if f"{stem}_lbj".isidentifier() else f"_{stem}_lbj"


def package_of(spec: Path) -> str:
    with contextlib.suppress(OSError):
        if named := _PACKAGE_LINE.search(spec.read_bytes()):
            return named[1].decode(errors="replace")
    return default_package(spec)


def own_folders() -> list[str]:
    specs = map(importlib.util.find_spec, OWN_PACKAGES)
    return [folder for spec in specs for folder in getattr(spec, "submodule_search_locations", ())]
