"""lbjc's own packages, and the name of the one that a spec generates, found without parsing it."""

import contextlib
import importlib.util
import re
import unicodedata
from pathlib import Path

OWN_PACKAGES = ("lbj", "lbjc", "lbjc_templates")
# Far more than a spec that compiles, so that a huge file beside one costs little.
_MOST_READ = 2**25


def default_package(spec: Path) -> str:
    stem = "".join(char if f"a{char}".isidentifier() else "_" for char in unicodedata.normalize("NFKC", spec.stem))
    return f"{stem}_lbj" if f"{stem}_lbj".isidentifier() else f"_{stem}_lbj"


def named_package(text: str) -> str | None:
    """The name on a line that holds only `package name`."""
    if "package" not in text:
        return None
    from lbjc.syntax.scanner import COMMENT, STRING, WORD  # Late, to spare most builds that change nothing.

    # Comments and strings, closed or not, are matched only to be passed over.
    line = rf"(?m)^[ \t]*+package[ \t]++(?P<name>{WORD})[ \t]*+(?=[;#/]|$)|{COMMENT}|/\*[\s\S]*|{STRING}|[\"'].*"
    names = (match["name"] for match in re.finditer(line, text))
    return unicodedata.normalize("NFKC", next(filter(None, names), "")) or None


def package_of(spec: Path) -> str:
    with contextlib.suppress(OSError), spec.open(encoding="utf-8-sig", errors="replace") as file:
        return named_package(file.read(_MOST_READ)) or default_package(spec)
    return default_package(spec)


def own_folders() -> list[str]:
    specs = map(importlib.util.find_spec, OWN_PACKAGES)
    return [folder for spec in specs for folder in getattr(spec, "submodule_search_locations", ())]
