"""All that the compiler's tools use of the runtime, beyond its public names. It may change with any release.

The stub beside this file lists the names, with their types. Each is imported at its first use.
"""

import importlib
import re
from pathlib import Path

# lazy_loader reads such stubs only for a package, whose namespace it would fill.
_IMPORTS = re.findall(r"from (\S+) import (\([^)]*|.*)", Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
_MODULES = {name: module for module, names in _IMPORTS for name in re.findall(r"\w+", names)}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], "lbj"), name)
