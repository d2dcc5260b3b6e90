"""An instance: a package together with those that it imports, whose caches depend on each other's models."""

from __future__ import annotations

import weakref

from lbj._locks import ForkSafeLock
from lbj._packages.memo import Memos
from lbj._packages.modes import APPLICATION, current

_lock = ForkSafeLock()
_instances: weakref.WeakSet[Instance] = weakref.WeakSet()


class Instance:
    def __init__(self) -> None:
        # Whether one call has used both this and another instance. Either's caches may then hold the other's answers.
        self.is_entangled = False
        self.renew()
        with _lock:
            _instances.add(self)

    def renew(self) -> None:
        # Stands for the present state of its models. Read it before anything that is derived from them.
        self.version = version = object()
        self.application = Memos(version)

    def memos(self) -> Memos:
        """The instance's caches for the current mode."""
        mode = current.mode
        if mode is APPLICATION:
            return self.application
        found = mode.memos.get(self)
        if found is None or found.version is not self.version:
            found = mode.memos[self] = Memos(self.version)
        return found

    def changed(self) -> None:
        """Drop the caches that a change to one of this instance's models outdates.

        Through the user's modules, any instance may call the imported one, and be called.
        """
        with _lock:
            for each in list(_instances):
                if each is self or IMPORTED in (self, each):
                    each.renew()
                elif self.is_entangled and each.is_entangled:
                    each.application = Memos(each.version)


# All the packages that `import` has made are one instance.
IMPORTED = Instance()


def clear_caches() -> None:
    """Forget every cached value and solution. Call it after changing a global that a feature or a rule reads."""
    IMPORTED.changed()
