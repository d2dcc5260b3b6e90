"""The runtime of packages that `lbjc build` generates.

The public names are those in `__all__` here and in `lbj.data`.
The stub beside this file lists them. Each is imported at its first use, so a program loads only what it needs.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
