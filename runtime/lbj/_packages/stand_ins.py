"""Entries of `sys.modules` that do not keep their modules alive."""

import contextlib
import sys
import weakref
from types import ModuleType
from typing import Any

_FREED = ModuleType("freed")
_freed_names: list[str] = []


def register(name: str, module: ModuleType) -> None:
    """The entry outlasts the module, until the next call.

    The collector may run while any library goes through `sys.modules`, so it must neither change that nor leave an
    entry that raises.
    """
    alive = weakref.ref(module)

    class StandIn:
        def __getattribute__(self, attribute: str) -> Any:
            return getattr(alive() or _FREED, attribute)

        def __setattr__(self, attribute: str, value: object) -> None:
            setattr(alive() or ModuleType(name), attribute, value)

    with contextlib.suppress(IndexError):
        while True:
            sys.modules.pop(_freed_names.pop(), None)
    sys.modules[name] = StandIn()  # type: ignore[assignment]
    weakref.finalize(module, _freed_names.append, name)
