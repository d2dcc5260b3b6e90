"""The runtime of packages that `lbjc build` generates.

The public names are those in `__all__` here, and in `lbj.data`, `lbj.linkage`, `lbj.rules`, `lbj.sklearn`,
`lbj.text` and `lbj.torch`. The stub beside this file lists them. Each is imported at its first use, so a program loads
only what it needs.
"""

import importlib as _importlib

import lazy_loader as _lazy_loader

_public, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # These are not in `__all__`, or `from lbj import *` would need PyTorch and scikit-learn.
    is_module = name in ("data", "linkage", "rules", "sklearn", "text", "torch")
    return _importlib.import_module(f"lbj.{name}") if is_module else _public(name)
