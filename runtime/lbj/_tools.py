"""All that the compiler's tools use of the runtime, beyond its public names. It may change with any release.

The stub beside this file lists the names. Each is imported at its first use, so that `lbjc check` does not load NumPy.
"""

import lazy_loader

import lbj

_imported, __dir__, __all__ = lazy_loader.attach_stub(lbj.__name__, __file__)


def __getattr__(name: str) -> object:
    value = globals()[name] = _imported(name)
    # lazy_loader binds the name in `lbj` too. A spec that used it from there would build, and then fail to import.
    vars(lbj).pop(name, None)
    return value
